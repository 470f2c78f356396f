"""The files of the fitted models: safetensors with a kind and a version. Loading runs no code."""

import functools
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from trio_env._native.layers import Linear
from trio_env._native.structs import Array
from trio_env._util.files import user_path

_MAX_BYTES = 16 * 2**20
_MAX_WEIGHT = 1e4  # below this no sum overflows
_KEY = "trio_model"

Model = TypeVar("Model")
Layers = Mapping[str, Linear]


def linear_layers(weights: Mapping[str, Array]) -> Layers:
    names = {name.partition(".")[0] for name in weights}
    return {name: Linear(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in names}


class ModelKind(NamedTuple, Generic[Model]):
    """The version stands for the model's facts and layers, so a change to either raises it."""

    name: str
    version: int
    sizes: tuple[tuple[str, int, int], ...]  # each layer's name, inputs and outputs
    build: Callable[[Mapping[str, Array]], Model]  # from checked weights

    @property
    def shipped(self) -> Path:
        return Path(__file__).parent / "weights" / f"{self.name}-v{self.version}.safetensors"

    def to_bytes(self, weights: dict[str, Array], fitted_on: Mapping[str, Any]) -> bytes:
        description = {"model": self.name, "format_version": self.version, "fitted_on": fitted_on}
        return safetensors.numpy.save(weights, {_KEY: json.dumps(description)})

    def from_weights(self, weights: Mapping[str, Array]) -> Model:
        shapes: dict[str, Any] = {
            f"{n}.weight": (outputs, inputs) for n, inputs, outputs in self.sizes
        }
        shapes |= {f"{name}.bias": (outputs,) for name, _, outputs in self.sizes}
        if {name: one.shape for name, one in weights.items() if one.dtype == np.float32} != shapes:
            raise ValueError(f"its weights are not the {self.name} model's float32 layers")
        if not all((np.abs(weight) < _MAX_WEIGHT).all() for weight in weights.values()):
            raise ValueError("some of its weights are huge, or not finite")
        return self.build(weights)

    def load(self, path: str | os.PathLike[str] | None = None) -> Model:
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
def _load(kind: ModelKind[Model], path: Path | None, stamp: object) -> Model:
    with safetensors.safe_open(path or kind.shipped, "numpy") as file:
        _check_description(kind, (file.metadata() or {}).get(_KEY, "null"))
        names = [n for n in file.keys() if file.get_slice(n).get_dtype() == "F32"]  # noqa: SIM118
        return kind.from_weights({name: file.get_tensor(name) for name in names})


def _check_description(kind: ModelKind[Any], text: str) -> None:
    description = json.loads(text)
    if not isinstance(description, dict) or description.get("model") != kind.name:
        raise ValueError(f"it was not made by trio-fit {kind.name}")
    if (version := description.get("format_version")) != kind.version:
        raise ValueError(f"its format is {version!r:.20}, and this trio-env reads {kind.version}")
