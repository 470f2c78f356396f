"""From a bundled name, a TOML file or a dict, and overrides, to a checked config."""

import importlib.resources
import inspect
import numbers
import os
import tomllib
import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pydantic

import trio_env
from trio_env._util.factories import names_a_factory
from trio_env._util.files import user_path
from trio_training.config import SB3_NAMES, Config, Section

MAX_CONFIG_BYTES = 2**20

Source = str | os.PathLike[str] | Mapping[str, Any] | Config
Override = str | tuple[str, Any]  # "ppo.epochs=2" or ("ppo.epochs", 2)

# The defaults with `init` or `imitate`. Those for a fresh network would undo what it has learnt.
_FINE_TUNING = {
    "ppo": {"learning_rate": 3e-4, "entropy": 0.003, "critic_warmup": 65_536},
    "shaping": {"per_trio": 0.0},
}
# What the bundled configs have chosen for a fresh network, and so leave out with each of the two.
_FRESH_PPO = {"ppo": ("learning_rate", "entropy"), "shaping": ("per_trio", "fades_by")}
_LEFT_OUT_WITH = {"init": _FRESH_PPO | {"network": ("width", "temperature")}, "imitate": _FRESH_PPO}


def bundled_configs() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("trio_training.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def as_written(
    source: Source | None, overrides: Sequence[Override]
) -> tuple[dict[str, Any], list[tuple[str, Any]]]:
    """The settings and the changes to them, in plain types. No file that they name is opened."""
    if isinstance(source, Config):
        source = source.model_dump()
    changes = (parse_override(one) if isinstance(one, str) else one for one in overrides)
    values = _read(source) if isinstance(source, str | os.PathLike) else _plain(source or {})
    return values, [(key, _plain(value)) for key, value in changes]


def load_config(source: Source, overrides: Sequence[Override] = ()) -> Config:
    """Raise a ValueError that names the key, if a setting is wrong."""
    values, changes = as_written(source, overrides)
    _refuse_two_names({key for key, _ in changes}, "the overrides")
    name = "the config" if isinstance(source, Mapping | Config) else os.fspath(source)
    is_bundled = isinstance(source, str) and source in bundled_configs()
    brings_init = is_bundled and "init" in values and "init" not in dict(changes)
    for start in _LEFT_OUT_WITH.keys() & dict(changes) if is_bundled else ():
        for section, keys in _LEFT_OUT_WITH[start].items():
            values[section] = {k: v for k, v in values.get(section, {}).items() if k not in keys}
    _rename_sb3_keys(values, name)
    for key, value in changes:
        _apply(values, our_name(key), value)
        _rename_sb3_keys(values, "the overrides")  # the value may be a whole section
    if isinstance(values.get("init"), str):
        _fill_in(values, {"network": _network_of_init(values)})
    if values.get("init") or values.get("imitate"):
        _fill_in(values, _FINE_TUNING)
    try:
        config = Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise ValueError(f"{name}: {'; '.join(map(_describe, error.errors()))}") from error
    return _without_an_init_that_does_not_fit(config) if brings_init else config


def _without_an_init_that_does_not_fit(config: Config) -> Config:
    """So that a bundled config takes any network that the overrides ask for."""
    from trio_training.init import can_start_from_init

    return config if can_start_from_init(config) else config.model_copy(update={"init": None})


def our_name(key: str) -> str:
    return SB3_NAMES.get(key, key)


def _refuse_two_names(keys: Container[str], where: str) -> None:
    for theirs, ours in SB3_NAMES.items():
        if theirs in keys and ours in keys:
            raise ValueError(f"{where}: {theirs} and {ours} are the same setting: give only one")


def _rename_sb3_keys(values: dict[str, Any], where: str) -> None:
    ppo = values["ppo"] if isinstance(values.get("ppo"), dict) else {}
    for section, prefix in ((values, ""), (ppo, "ppo.")):
        keys = {f"{prefix}{key}" for key in section}
        _refuse_two_names(keys, where)
        for theirs in keys & SB3_NAMES.keys():
            ours = SB3_NAMES[theirs].removeprefix(prefix)
            section[ours] = section.pop(theirs.removeprefix(prefix))


def parse_override(override: str) -> tuple[str, Any]:
    """The value is TOML. Anything else is a string, which spares the quotes on a command line."""
    key, equals, text = override.partition("=")
    if not equals:
        raise ValueError(f"an override looks like ppo.learning_rate=3e-4, not {override!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), text.strip()


def overrides_of(settings: Mapping[str, Any]) -> list[Override]:
    """A dict for a section replaces only the keys that it has."""

    def flattened() -> Iterator[Override]:
        for key, value in settings.items():
            default = Config.model_fields[key].annotation if key in Config.model_fields else None
            if default in Section.__subclasses__() and isinstance(value, Mapping):
                yield from ((f"{key}.{name}", one) for name, one in value.items())
            else:
                yield key, value

    return list(flattened())


def _read(source: str | os.PathLike[str]) -> dict[str, Any]:
    bundled = bundled_configs()
    path = bundled[source] if source in bundled else user_path(source)
    if source in bundled and os.path.isfile(source):
        message = f"{source!r} is the bundled config. For the file of that name, write ./{source}"
        warnings.warn(message, stacklevel=1)
    if not os.path.isfile(path):
        raise ValueError(
            f"no config {str(source)!r}: give a TOML file or one of {', '.join(bundled)}"
        )
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ValueError(f"{source} is larger than the limit of 1 MB for a config")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{source} is not UTF-8 text: save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source} is not valid TOML: {error}") from error
    if not values:
        raise ValueError(f"{source} holds no settings; for the defaults, write version = 3")
    return values


def _plain(value: Any) -> Any:
    """A copy in the types that TOML has, so that paths, factories and NumPy's numbers work too."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(one) for one in value]
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, trio_env.Settings):
        if value.max_turns != trio_env.Settings().max_turns:
            raise ValueError("a config's tables share one limit on turns: set max_turns instead")
        return value.name
    if hasattr(value, "act") and isinstance(value, trio_env.Mixture):  # which is slow to import
        from trio_env.registry import mixture_spec

        return mixture_spec([(_plain(member), weight) for member, weight in value.weights.items()])
    if inspect.isfunction(value) or inspect.isclass(value):
        value = _spec_of(value)
    elif hasattr(value, "act") or callable(value):
        raise ValueError(
            f"a run's config is saved as text, so it cannot hold a {type(value).__name__} object: "
            "give the function or class that makes it, or a saved policy's path"
        )
    return os.path.abspath(value) if isinstance(value, os.PathLike) else value


def _spec_of(factory: Any) -> str:
    spec = f"{factory.__module__}:{factory.__qualname__}"
    if not names_a_factory(spec):
        raise ValueError(f"a run could not find {spec} again: define it at the top of a module")
    return spec


def _apply(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise ValueError(f"cannot set {key!r}: {section!r} is not a section")
    values[name] = value


def _network_of_init(values: dict[str, Any]) -> dict[str, Any]:
    """A run's own config leaves nothing out, so it opens even when its `init` is gone."""
    from trio_training.init import load_init, network_settings

    network = values.get("network", {})
    if isinstance(network, dict) and {"kind", "observation", "width", "temperature"} - set(network):
        return network_settings(load_init(values["init"], network.get("kind")))
    return {}


def _fill_in(values: dict[str, Any], defaults: Mapping[str, dict[str, Any]]) -> None:
    for section, settings in defaults.items():
        if isinstance(given := values.get(section, {}), dict):
            values[section] = settings | given


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        cause += f" (got {problem['input']!r:.60})"
    return f"{key}: {cause}" if key else cause
