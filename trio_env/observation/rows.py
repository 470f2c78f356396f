"""Turning one small integer for each number into a row of floats.

The Python functions say what happens. Compiled, each is a few vector instructions, where numba's
own code for such short loops goes value by value. Nothing is checked there: `by_number` must be
13 int8 values and `row` 12 float32 values, both contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trio_env.compiling import compiled_as
from trio_env.engine.state import COPIES, TOP_NUMBER
from trio_env.engine.structs import Array

THIRD = np.float32(1 / COPIES)
_BYTE, _INDEX, _FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()


def write_thirds(row: Array, by_number: Array) -> None:
    row[:] = by_number[1:] * THIRD


def mark_equal(row: Array, by_number: Array, value: int) -> None:
    row[:] = by_number[1:] == value


def mark_copies(rows: Array, by_number: Array) -> None:
    """Whether there are at least 1, 2 and 3 of each number."""
    rows[:] = by_number[1:, None] > np.arange(COPIES)


def _vector(kind: Any, values: Any) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), list(values))


def _thirds(builder: Any, counts: Any) -> Any:
    thirds = _vector(_FLOAT, [float(THIRD)] * TOP_NUMBER)
    return builder.fmul(builder.sitofp(counts, thirds.type), thirds)


def _equal(builder: Any, counts: Any, value: Any) -> Any:
    first = builder.insert_element(counts, builder.trunc(value, _BYTE), _INDEX(0))
    everywhere = builder.shuffle_vector(first, first, _vector(_INDEX, [0] * TOP_NUMBER))
    return _as_floats(builder, builder.icmp_signed("==", counts, everywhere))


def _copies(builder: Any, counts: Any) -> Any:
    numbers, copies = zip(*np.ndindex(TOP_NUMBER, COPIES), strict=True)
    repeated = builder.shuffle_vector(counts, counts, _vector(_INDEX, numbers))
    return _as_floats(builder, builder.icmp_signed(">", repeated, _vector(_BYTE, copies)))


def _as_floats(builder: Any, flags: Any) -> Any:
    return builder.uitofp(flags, ir.VectorType(_FLOAT, flags.type.count))


def _compile_as(function: Callable[..., None], convert: Callable[..., Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds, values = signature.args[0], ir.VectorType(_BYTE, TOP_NUMBER)
        given = [builder.extract_value(arguments[0], index) for index in range(len(kinds))]
        row, by_number = (context.make_array(kinds[i])(context, builder, given[i]) for i in (0, 1))
        first = builder.bitcast(builder.gep(by_number.data, [_INDEX(1)]), values.as_pointer())
        floats = convert(builder, builder.load(first, align=1), *given[2:])
        builder.store(floats, builder.bitcast(row.data, floats.type.as_pointer()), align=4)

    write: Any = intrinsic(lambda _, arguments: (types.void(arguments), generate))
    compiled_as(function)(lambda *arguments: lambda *arguments: write(arguments))


_compile_as(write_thirds, _thirds)
_compile_as(mark_equal, _equal)
_compile_as(mark_copies, _copies)
