"""NumPy record types with named fields, which compiled code reads like C structs."""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

Struct: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
_intrinsic: Any = intrinsic  # callers leave out the first parameter, which mypy cannot follow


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


def copy_struct(target: Struct, source: Struct) -> None:
    for name in target.dtype.names:
        target[name] = source[name]


def clear_struct(target: Struct) -> None:
    copy_struct(target, np.zeros((), target.dtype))


# Compiled, the two are one memcpy and one memset. numba's own record assignment goes byte by byte.
@_intrinsic
def _memcpy(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        size = context.get_constant(types.intp, target.size)
        cgutils.raw_memcpy(builder, arguments[0], arguments[1], size, 1)

    return (types.void(target, source), generate) if target == source else None


@_intrinsic
def _memset(_: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], context.get_constant(types.intp, target.size), 0)

    return types.void(target), generate


overload(copy_struct, strict=False)(
    lambda target, source: lambda target, source: _memcpy(target, source)
)
overload(clear_struct, strict=False)(lambda target: lambda target: _memset(target))
