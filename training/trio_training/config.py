"""The settings of a training run, read from TOML."""

import difflib
import importlib.resources
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from trio_env.engine.settings import MAX_TURNS_LIMIT, TABLES, check_choice

MAX_CONFIG_BYTES = 2**20
MAX_ROLLOUT = 2**20  # steps kept in memory at once
SELF, SNAPSHOTS = "self", "snapshots"


def _whole_floats_as_ints(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _names_as_equal_weights(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(map(str, names), 1.0) if isinstance(names, list) else value


Whole = Annotated[int, BeforeValidator(_whole_floats_as_ints)]  # so that 1e6 is a count
Count = Annotated[Whole, Field(ge=1, le=10**15)]
Share = Annotated[float, Field(ge=0, le=1)]
Mix = Annotated[
    dict[str, Annotated[float, Field(gt=0, le=1e9)]],
    BeforeValidator(_names_as_equal_weights),
    Field(min_length=1),
]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise ValueError(f"unknown key {key!r}{hint}; use {', '.join(cls.model_fields)}")
        return values


class NetworkConfig(Section):
    kind: Literal["scorer", "mlp", "recurrent", "memoryless"] = "scorer"
    observation: Literal["table", "recall", "belief"] = "belief"
    width: Whole = Field(default=64, ge=4, le=4096)
    critic_sees_state: bool = False
    temperature: float = Field(
        default=0.25, ge=0, le=100
    )  # of the saved policy; training samples at 1

    @pydantic.model_validator(mode="after")
    def _check_level(self) -> Self:
        from trio_env.policies.kinds import inputs_of

        inputs_of(self.kind, self.observation)
        return self


class PPOConfig(Section):
    games: Count = 512
    rollout_steps: Count = 32
    batch_size: Whole = Field(default=1024, ge=2)
    epochs: Count = 2
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip_range: float = Field(default=0.2, gt=0)
    # Each keeps its first value for this share of the run, then moves linearly to its final one.
    decays_from: float = Field(default=0.0, ge=0, lt=1)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    final_learning_rate: Share = 0.0
    entropy: float = Field(default=0.02, ge=0)
    final_entropy: float = Field(default=0.002, ge=0)

    @pydantic.model_validator(mode="after")
    def _check_sizes(self) -> Self:
        rollout = self.games * self.rollout_steps
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"games × rollout_steps is past the limit of {MAX_ROLLOUT:,}")
        if rollout % self.batch_size:
            raise ValueError(f"batch_size must divide games × rollout_steps, which is {rollout}")
        return self


class ShapingConfig(Section):
    per_trio: float = Field(default=0.0, ge=0)
    fades_by: float = Field(default=0.5, gt=0, le=1)  # the share of the run after which it is 0


class LeagueConfig(Section):
    snapshot_every: Count = 500_000
    pool_size: Whole = Field(default=6, ge=1, le=64)


class EvaluationConfig(Section):
    every: Count = 250_000
    against: str = "bayes"
    deals: Count = 500  # in all, shared among the tables
    final_against: list[str] = Field(default=["random", "forgetful", "memory", "bayes"])
    final_deals: Count = 2000  # on each table


class Config(Section):
    version: Literal[1] = 1
    seed: Whole = Field(default=0, ge=0, lt=2**64)
    steps: Count = 1_000_000
    workers: Whole = Field(default=1, ge=1, le=256)
    threads: Whole = Field(default=2, ge=1, le=256)  # torch's, shared among the workers
    checkpoint_every: Count = 100_000
    tables: Mix = Field(default={"simple-3": 1.0})
    max_turns: Whole = Field(default=300, ge=1, le=MAX_TURNS_LIMIT)
    opponents: Mix = Field(default={"bayes": 1.0})
    partner: str = SELF
    network: NetworkConfig = Field(default_factory=NetworkConfig)
    ppo: PPOConfig = PPOConfig()
    shaping: ShapingConfig = ShapingConfig()
    league: LeagueConfig = LeagueConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @pydantic.model_validator(mode="after")
    def _check_shares(self) -> Self:
        games, batch_size = self.ppo.games, self.ppo.batch_size
        if games % self.workers or batch_size % self.workers or batch_size < 2 * self.workers:
            raise ValueError(
                f"workers must divide ppo.games ({games}) and ppo.batch_size ({batch_size}), "
                "and leave each worker 2 or more of a batch"
            )
        return self

    @pydantic.field_validator("tables")
    @classmethod
    def _check_tables(cls, tables: dict[str, float]) -> dict[str, float]:
        for name in tables:
            check_choice("a table", name, [*TABLES, "all"])
        everywhere = dict.fromkeys(TABLES, tables["all"]) if "all" in tables else {}
        return everywhere | {name: weight for name, weight in tables.items() if name != "all"}


def bundled_configs() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("trio_training.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_config(source: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Config:
    """From a bundled name or a TOML path, and overrides such as "ppo.learning_rate=3e-4"."""
    bundled = bundled_configs()
    path = bundled[source] if source in bundled else Path(source).expanduser()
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
        raise ValueError(f"{source} holds no settings; for the defaults, write version = 1")
    for override in overrides:
        _apply(values, override)
    return checked_config(values, str(source))


def checked_config(values: dict[str, Any], source: str) -> Config:
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise ValueError(f"{source}: {'; '.join(map(_describe, error.errors()))}") from error


def parse_value(text: str) -> Any:
    """A TOML value; anything else is a string, which spares the quotes on a command line."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def _apply(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise ValueError(f"an override looks like ppo.learning_rate=3e-4, not {override!r}")
    *sections, name = key.strip().split(".")
    for section in sections:
        values = values.setdefault(section, {})
        if not isinstance(values, dict):
            raise ValueError(f"cannot set {key!r}: {section!r} is not a section")
    values[name] = parse_value(text)


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        cause += f" (got {problem['input']!r:.60})"
    return f"{key}: {cause}" if key else cause
