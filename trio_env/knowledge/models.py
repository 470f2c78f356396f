"""The files of the fitted models: safetensors with a kind and a version. Loading runs no code."""

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from trio_env.engine.layers import Linear
from trio_env.engine.structs import Array
from trio_env.files import user_path

_MAX_BYTES = 16 * 2**20
_MAX_WEIGHT = 1e4  # below this no sum overflows
_KEY = "trio_model"

Layers = Mapping[str, Linear]


class ModelKind(NamedTuple):
    """The version stands for the model's facts and layers, so a change to either raises it."""

    name: str
    version: int
    sizes: tuple[tuple[str, int, int], ...]  # each layer's name, inputs and outputs

    @property
    def shipped(self) -> Path:
        return Path(__file__).parent / "weights" / f"{self.name}-v{self.version}.safetensors"

    def to_bytes(self, weights: dict[str, Array], fitted_on: Mapping[str, Any]) -> bytes:
        description = {"model": self.name, "format_version": self.version, "fitted_on": fitted_on}
        return safetensors.numpy.save(weights, {_KEY: json.dumps(description)})

    def load(self, path: str | os.PathLike[str] | None = None) -> Layers:
        """By default the shipped model. A file is read again only once it has changed."""
        if path is None:
            return _load(self, None, None)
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
        raise ValueError(f"cannot load the {self.name} model {os.fspath(path)!r}: {cause}")


@functools.lru_cache(maxsize=16)
def _load(kind: ModelKind, path: Path | None, stamp: object) -> Layers:
    shapes = {f"{name}.weight": [outputs, inputs] for name, inputs, outputs in kind.sizes}
    shapes |= {f"{name}.bias": [outputs] for name, _, outputs in kind.sizes}
    with safetensors.safe_open(path or kind.shipped, "numpy") as file:
        _check_description(kind, (file.metadata() or {}).get(_KEY, "null"))
        stored = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
        if {n: one.get_shape() for n, one in stored.items() if one.get_dtype() == "F32"} != shapes:
            raise ValueError("its weights are not this model's float32 layers")
        weights = {name: file.get_tensor(name) for name in shapes}
    if not all((np.abs(weight) < _MAX_WEIGHT).all() for weight in weights.values()):
        raise ValueError("some of its weights are huge, or not finite")
    return {n: Linear(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n, *_ in kind.sizes}


def _check_description(kind: ModelKind, text: str) -> None:
    description = json.loads(text)
    if not isinstance(description, dict) or description.get("model") != kind.name:
        raise ValueError(f"it was not made by trio-fit {kind.name}")
    if (version := description.get("format_version")) != kind.version:
        raise ValueError(f"its format is {version!r:.20}, and this trio-env reads {kind.version}")
