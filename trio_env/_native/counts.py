"""Work on all of an array by number at once: its sum, sets of numbers as bits, rows of floats.

The Python functions say what happens. Compiled, each is a few vector instructions with no branch,
where numba's own code for such short loops goes value by value. Nothing is checked there: an array
by number must be 13 int8 values, and a row 12 float32 values, both contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from trio_env._native import built_in
from trio_env._native.structs import Array

_NUMBERS, _COPIES = 12, 3  # the sizes that the vector instructions are written for
THIRD = np.float32(1 / _COPIES)
_BYTE, _INDEX, _WHOLE, _FLOAT = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
_COUNTS = ir.VectorType(_BYTE, _NUMBERS)


def total(by_number: Array) -> int:
    return int(by_number[1:].sum())


def numbers_above(by_number: Array, other: Array) -> int:
    """One bit for each number whose count is larger than in `other`."""
    return sum(1 << n for n in range(1, _NUMBERS + 1) if by_number[n] > other[n])


def numbers_held(by_number: Array) -> int:
    return numbers_above(by_number, np.zeros_like(by_number))


def how_many(numbers: int) -> int:
    return int(numbers).bit_count()


def lowest(numbers: int) -> int:
    """0 if there are none."""
    return highest(numbers & -numbers)


def highest(numbers: int) -> int:
    """0 if there are none."""
    return int(numbers | 1).bit_length() - 1


def write_thirds(row: Array, by_number: Array) -> None:
    row[:] = by_number[1:] * THIRD


def mark_equal(row: Array, by_number: Array, value: int) -> None:
    row[:] = by_number[1:] == value


def mark_copies(rows: Array, by_number: Array) -> None:
    """Whether there are at least 1, 2 and 3 of each number."""
    rows[:] = by_number[1:, None] > np.arange(_COPIES)


def nonzero_of_four(floats: Array, start: int) -> int:
    """One bit for each of four float32 values that is not zero."""
    return sum(1 << at for at in range(4) if floats[start + at])


def _vector(kind: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), list(values))


def _load(builder: Any, by_number: Any) -> Any:
    return builder.load(cgutils.pointer_add(builder, by_number, 1, _COUNTS.as_pointer()), align=1)


def _store(builder: Any, floats: Any, row: Any) -> None:
    builder.store(floats, builder.bitcast(row, floats.type.as_pointer()), align=4)


def _store_flags(builder: Any, flags: Any, row: Any) -> None:
    _store(builder, builder.uitofp(flags, ir.VectorType(_FLOAT, flags.type.count)), row)


def _returns_int(function: Callable[..., int]) -> Callable[[Any], Any]:
    return built_in(function, types.int64)


@_returns_int(total)
def _total(builder: Any, by_number: Any) -> Any:
    kind, name = ir.FunctionType(_BYTE, [_COUNTS]), f"llvm.vector.reduce.add.v{_NUMBERS}i8"
    add_up = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.sext(builder.call(add_up, [_load(builder, by_number)]), _WHOLE)


@_returns_int(numbers_above)
@_returns_int(numbers_held)
def _above(builder: Any, by_number: Any, other: Any = None) -> Any:
    limits = _COUNTS(None) if other is None else _load(builder, other)
    flags = builder.icmp_signed(">", _load(builder, by_number), limits)
    bits = builder.zext(builder.bitcast(flags, ir.IntType(_NUMBERS)), _WHOLE)
    return builder.shl(bits, _WHOLE(1))


@_returns_int(how_many)
def _how_many(builder: Any, numbers: Any) -> Any:
    return builder.ctpop(numbers)


@_returns_int(lowest)
def _lowest(builder: Any, numbers: Any) -> Any:
    return builder.and_(builder.cttz(numbers, cgutils.false_bit), _WHOLE(63))


@_returns_int(highest)
def _highest(builder: Any, numbers: Any) -> Any:
    return builder.sub(_WHOLE(63), builder.ctlz(builder.or_(numbers, _WHOLE(1)), cgutils.true_bit))


@_returns_int(nonzero_of_four)
def _nonzero_of_four(builder: Any, floats: Any, start: Any) -> Any:
    four = ir.VectorType(_FLOAT, 4)
    values = builder.load(builder.bitcast(builder.gep(floats, [start]), four.as_pointer()), align=4)
    flags = builder.bitcast(builder.fcmp_unordered("!=", values, four(None)), ir.IntType(4))
    return builder.zext(flags, _WHOLE)


@built_in(write_thirds)
def _thirds(builder: Any, row: Any, by_number: Any) -> None:
    thirds = _vector(_FLOAT, [float(THIRD)] * _NUMBERS)
    _store(
        builder, builder.fmul(builder.sitofp(_load(builder, by_number), thirds.type), thirds), row
    )


@built_in(mark_equal)
def _equal(builder: Any, row: Any, by_number: Any, value: Any) -> None:
    first = builder.insert_element(_COUNTS(None), builder.trunc(value, _BYTE), _INDEX(0))
    everywhere = builder.shuffle_vector(first, first, _vector(_INDEX, [0] * _NUMBERS))
    _store_flags(builder, builder.icmp_signed("==", _load(builder, by_number), everywhere), row)


@built_in(mark_copies)
def _copies(builder: Any, rows: Any, by_number: Any) -> None:
    numbers, copies = zip(*np.ndindex(_NUMBERS, _COPIES), strict=True)
    counts = _load(builder, by_number)
    repeated = builder.shuffle_vector(counts, counts, _vector(_INDEX, numbers))
    _store_flags(builder, builder.icmp_signed(">", repeated, _vector(_BYTE, copies)), rows)
