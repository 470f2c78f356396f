"""NumPy record types with named fields, which compiled code reads like C structs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Struct: TypeAlias = Any
Array: TypeAlias = NDArray[Any]


def _alignment(kind: np.dtype[Any]) -> int:
    # NumPy reports 1 for any np.record type, whatever it holds.
    base = kind.base
    return _alignment(base[0]) if base.names else base.alignment


def struct(**fields: Any) -> np.dtype[Any]:
    """A record type from `name=dtype` or `name=(dtype, shape)`.

    It has no gaps, so equal values are equal bytes and no stale memory travels with a copy.
    """
    typed = sorted(
        ((name, np.dtype(kind)) for name, kind in fields.items()),
        key=lambda field: -_alignment(field[1]),
    )
    if tail := -sum(kind.itemsize for _, kind in typed) % _alignment(typed[0][1]):
        typed.append(("padding", np.dtype(("u1", tail))))
    return np.dtype((np.record, np.dtype(typed, align=True)))


def union(**fields: Any) -> np.dtype[Any]:
    """A record type whose fields all lie in the same bytes."""
    layout: Any = dict(names=list(fields), formats=list(fields.values()), offsets=[0] * len(fields))
    return np.dtype((np.record, np.dtype(layout, align=True)))


def floats(*names: str) -> dict[str, str]:
    """Fields for a struct of features."""
    return dict.fromkeys(names, "f4")


def zeroed(count: int, kind: np.dtype[Any]) -> Array:
    """`np.zeros(count, kind)`, which spends several microseconds on looking through the fields."""
    return np.ndarray(count, kind, np.zeros(count * kind.itemsize, np.uint8))
