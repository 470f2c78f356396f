"""The files of the fitted models: safetensors with a kind and a version. Loading runs no code."""

import functools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from trio_env._native.structs import Array
from trio_env._util.files import user_path
from trio_env.engine.settings import TABLES, Settings
from trio_env.engine.state import table_settings

FORMAT_VERSION = 2  # format 1 did not name the tables, and had no optional layers
_MAX_BYTES = 16 * 2**20
_MAX_WEIGHT = 1e4  # below this no sum overflows
_KEY = "trio_model"
_WEIGHTS = Path(__file__).parent / "weights"

Tables = tuple[str, ...] | None  # None is the 16 standard tables
ANY_TABLE = ("any",)  # for a user who asks to try a model where it was not fitted


class FittedModel:
    """Weights, and the tables on which they were fitted. Anywhere else they would mislead."""

    title = "model"  # in messages

    def __init__(self, weights: Mapping[str, Array], tables: Tables = None) -> None:
        self.weights, self.tables = dict(weights), tables
        self._accepted: set[int] = set()  # the `table` of RULES records

    def fits(self, settings: Settings) -> bool:
        return self.tables == ANY_TABLE or settings.name in (self.tables or TABLES)

    def check_table(self, settings: Settings) -> None:
        if not self.fits(settings):
            fitted_on = ", ".join(self.tables) if self.tables else "the 16 standard tables"
            raise ValueError(
                f"this {self.title} was fitted on {fitted_on}, not on {settings.name}. "
                f"Fit one with trio-fit and --tables {settings.name}"
                + ", or use the shipped one"
                * settings.is_standard
            )

    def check_views(self, views: Array) -> None:
        """`check_table` for VIEW records."""
        for table in {*views["public"]["rules"]["table"].tolist()} - self._accepted:
            self.check_table(table_settings(table))
            self._accepted.add(table)


Model = TypeVar("Model", bound=FittedModel)


class ModelKind(NamedTuple, Generic[Model]):
    name: str
    version: int  # of the newest shipped weights; all earlier ones are shipped too
    sizes: tuple[tuple[str, int, int], ...]  # each layer's name, inputs and outputs
    build: Callable[[Mapping[str, Array], Tables], Model]  # from checked weights
    optional: tuple[str, ...] = ()  # the layers that a model may lack

    @property
    def names(self) -> list[str]:
        """Of the shipped models, with the newest last."""
        return [f"{self.name}-v{version}" for version in range(1, self.version + 1)]

    @property
    def shipped(self) -> Path:
        """The file of the newest."""
        return _WEIGHTS / f"{self.names[-1]}.safetensors"

    def to_bytes(
        self, weights: dict[str, Array], tables: Iterable[str], fitted_on: Mapping[str, Any]
    ) -> bytes:
        description = dict(
            model=self.name, format_version=FORMAT_VERSION, tables=[*tables], fitted_on=fitted_on
        )
        return safetensors.numpy.save(weights, {_KEY: json.dumps(description)})

    def from_weights(self, weights: Mapping[str, Array], tables: Tables = None) -> Model:
        shapes: dict[str, Any] = {}
        for name, inputs, outputs in self.sizes:
            if name not in self.optional or f"{name}.weight" in weights:
                shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
        if {name: one.shape for name, one in weights.items() if one.dtype == np.float32} != shapes:
            raise ValueError(f"its weights are not the {self.name} model's float32 layers")
        if not all((np.abs(weight) < _MAX_WEIGHT).all() for weight in weights.values()):
            raise ValueError("some of its weights are huge, or not finite")
        return self.build(weights, tables)

    def load(self, path: str | os.PathLike[str] | None = None) -> Model:
        """By path or shipped name, or else the newest. A file is read again once it changes."""
        if path is None or path in self.names:
            return _load(self, path or self.names[-1], None)
        try:
            file = user_path(path).absolute()
            status = file.stat()
            if not file.is_file() or status.st_size > _MAX_BYTES:
                raise ValueError(f"it is not a file of at most {_MAX_BYTES >> 20} MiB")
            return _load(self, file, (status.st_ino, status.st_mtime_ns, status.st_size))
        except safetensors.SafetensorError as error:
            cause = f"it is cut off, or not a safetensors file ({error})"
        except (ValueError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if isinstance(error, FileNotFoundError):
                cause += f". Give a file of trio-fit, or one of {', '.join(self.names)}"
        raise ValueError(f"cannot load the {self.name} model {os.fspath(path)!r}: {cause}")


@functools.lru_cache(maxsize=16)
def _load(kind: ModelKind[Model], source: str | Path, stamp: object) -> Model:
    path = source if isinstance(source, Path) else _WEIGHTS / f"{source}.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        tables = _tables_in(kind, (file.metadata() or {}).get(_KEY, "null"))
        names = [n for n in file.keys() if file.get_slice(n).get_dtype() == "F32"]  # noqa: SIM118
        return kind.from_weights({name: file.get_tensor(name) for name in names}, tables)


def _tables_in(kind: ModelKind[Any], text: str) -> Tables:
    """Check a file's description, and return its tables."""
    description = json.loads(text)
    if not isinstance(description, dict) or description.get("model") != kind.name:
        raise ValueError(f"it was not made by trio-fit {kind.name}")
    version, tables = description.get("format_version"), description.get("tables")
    if version not in (1, FORMAT_VERSION):
        raise ValueError(f"its format is {version!r:.20}, and this trio-env reads 1 and 2")
    if version == 1:
        return None
    if not (tables and isinstance(tables, list)):
        raise ValueError(f"its tables are not a list of tables' names: {tables!r:.60}")
    try:
        names = tuple(Settings.from_name(name).name for name in tables)
    except ValueError as error:
        raise ValueError(f"its tables are not a list of tables' names: {error}") from None
    return None if set(names) == set(TABLES) else names
