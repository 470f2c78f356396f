"""Arithmetic on a row of floats at once, in one vector register.

`lanes(array)` is an array whose last axis is one register wide: 8 doubles, or 16 singles. Indexed
on all other axes it gives a row, which has `+ - * /`, comparisons, `&` and the functions below. In
Python those rows are NumPy's. Compiled, each operation is one LLVM vector instruction, and every
lane gets exactly the bits that it would get alone. A struct's field may also have a single lane,
for which the same code compiles to plain arithmetic.
"""

import math
import operator
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from trio_env._native.structs import Array

ROW_BYTES = 64
LANES = ROW_BYTES // 8  # of doubles
Row: TypeAlias = Any


def in_lanes(count: int, **shapes: tuple[int, ...]) -> dict[str, Any]:
    """Fields for a struct, with a row of `count` doubles at each index of their shapes."""
    return {name: ("f8", (*shape, count)) for name, shape in shapes.items()}


def aligned_zeros(shape: tuple[int, ...], kind: Any) -> Array:
    """Starts on a cache line: a row that straddles two takes twice as long to load."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    memory = np.zeros(size + ROW_BYTES, np.uint8)
    start = -memory.ctypes.data % ROW_BYTES
    return memory[start : start + size].view(kind).reshape(shape)


class Scratch(threading.local):
    """Working memory: `array` holds one aligned record, at first zeroed, for each thread."""

    def __init__(self, kind: np.dtype[Any]) -> None:
        self.array = aligned_zeros((1,), kind)


def lanes(array: Array) -> Any:
    """`array` must be contiguous, and its indices not negative. With one lane, a whole field."""
    return array


def strips(array: Array) -> Any:
    """`lanes` for a last axis of several registers, which it cuts into rows."""
    return array.reshape(*array.shape[:-1], -1, ROW_BYTES // array.itemsize)


def spread(value: float, like: Row = None) -> Row:
    """A row of doubles that are all `value`: a whole register, or as long as the row `like`."""
    return np.full(LANES if like is None else len(like), float(value))


def where(condition: Row, chosen: Row, otherwise: Row) -> Row:
    return np.where(condition, chosen, otherwise)


def larger(first: Row, second: Row) -> Row:
    return np.where(second > first, second, first)


def multiply_add(factor: Row, row: Row, addend: Row) -> Row:
    """`factor * row + addend` for singles, rounded once, as a fused multiply-add (FMA) does it.

    The product is exact in doubles. Their sum is rounded to odd, which keeps the second rounding,
    to singles, from going the wrong way.
    """
    product = factor * row.astype(np.float64)
    total = product + addend
    share = total - product
    error = (product - (total - share)) + (addend - share)
    odd = (total.view(np.int64) - (error * total < 0)) | (abs(error) > 0)
    return odd.view(np.float64).astype(np.float32)


def first_lane(row: Row) -> float:
    return float(row[0])


def in_any_lane(condition: Row) -> bool:
    return bool(condition.any())


class _Floats(types.Type):
    def __init__(self, element: Any, count: int | None = None) -> None:
        self.element, self.count = element, count or 8 * ROW_BYTES // element.bitwidth
        super().__init__(f"Floats({element}, {self.count})")

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None


class _Flags(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Flags({count})")


class _Rows(types.Type):
    def __init__(self, row: _Floats, ndim: int) -> None:
        self.row, self.ndim = row, ndim
        super().__init__(f"Rows({row}, {ndim})")


@register_model(_Floats)
@register_model(_Flags)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        is_flags = isinstance(kind, _Flags)
        element = ir.IntType(1) if is_flags else manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


@register_model(_Rows)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        shape = types.UniTuple(types.intp, kind.ndim + 1)
        super().__init__(manager, kind, [("data", types.CPointer(kind.row)), ("shape", shape)])


@lower_cast(types.Number, _Floats)
def _spread(context: Any, builder: Any, number: Any, row: _Floats, value: Any) -> Any:
    blank, value = context.get_constant_null(row), context.cast(builder, value, number, row.element)
    first = builder.insert_element(blank, value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, row.count)(None))


def _row_among(*kinds: Any) -> Any:
    """The type of row that these rows and numbers have in common, or None."""
    rows = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return row if len(rows) == 1 and isinstance(row := rows.pop(), _Floats) else None


def _as_rows(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    row, kinds = _row_among(*kinds), map(types.unliteral, kinds)
    return [context.cast(builder, *pair, row) for pair in zip(values, kinds, strict=True)]


def _define(function: Any, build: Callable[..., Any], compares: bool = False) -> None:
    """Define `function` for two rows, and for a row and a number."""

    def result(first: Any, second: Any) -> Any:
        row = _row_among(first, second)
        return _Flags(row.count) if row is not None and compares else row

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *_as_rows(context, builder, signature.args, values))

    type_callable(function)(lambda _: result)
    for kinds in ((_Floats, _Floats), (_Floats, types.Number), (types.Number, _Floats)):
        lower_builtin(function, *kinds)(lower)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, first, second: builder.fcmp_ordered(sign, first, second)


for _name, _instruction in dict(add="fadd", sub="fsub", mul="fmul", truediv="fdiv").items():
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _instruction))
    _define(getattr(operator, f"i{_name}"), getattr(ir.IRBuilder, _instruction))
for _name, _sign in dict(lt="<", le="<=", eq="==", ge=">=", gt=">").items():
    _define(getattr(operator, _name), _comparison(_sign), compares=True)
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))

type_callable(spread)(lambda _: lambda value, like=None: like or _Floats(types.float64))
type_callable(where)(lambda _: lambda condition, chosen, otherwise: _row_among(chosen, otherwise))
type_callable(multiply_add)(lambda _: lambda factor, row, addend: _row_among(factor, row, addend))
type_callable(first_lane)(lambda _: lambda row: row.element)
type_callable(in_any_lane)(lambda _: lambda condition: types.boolean)
type_callable(operator.and_)(lambda _: lambda a, b: a if isinstance(a, _Flags) and a == b else None)


@lower_builtin(spread, types.Number)
@lower_builtin(spread, types.Number, _Floats)
def _lower_spread(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _spread(context, builder, signature.args[0], signature.return_type, values[0])


@lower_builtin(where, _Flags, types.Any, types.Any)
def _lower_where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.select(values[0], *_as_rows(context, builder, signature.args[1:], values[1:]))


@lower_builtin(multiply_add, types.Any, _Floats, types.Any)
def _lower_multiply_add(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    factor, row, addend = _as_rows(context, builder, signature.args, values)
    triple, _, features = context.codegen().magic_tuple()
    if triple.startswith("x86") and "+fma" not in features.split(","):
        return _emulate_fma(builder, factor, row, addend)  # LLVM would call libm for each lane
    kind, name = ir.FunctionType(row.type, [row.type] * 3), f"llvm.fma.v{row.type.count}f32"
    fuse = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(fuse, [factor, row, addend])


def _emulate_fma(builder: Any, *singles: Any) -> Any:
    """`multiply_add`, line by line."""
    count, add, subtract = singles[0].type.count, builder.fadd, builder.fsub
    doubles, bits = ir.VectorType(ir.DoubleType(), count), ir.VectorType(ir.IntType(64), count)
    factor, row, addend = (builder.fpext(value, doubles) for value in singles)
    product = builder.fmul(factor, row)
    total = add(product, addend)
    share = subtract(total, product)
    error = add(subtract(product, subtract(total, share)), subtract(addend, share))
    is_beyond = builder.fcmp_ordered("<", builder.fmul(error, total), doubles(None))
    is_inexact = builder.fcmp_ordered("!=", error, doubles(None))
    truncated = builder.sub(builder.bitcast(total, bits), builder.zext(is_beyond, bits))
    odd = builder.or_(truncated, builder.zext(is_inexact, bits))
    return builder.fptrunc(builder.bitcast(odd, doubles), singles[0].type)


@lower_builtin(first_lane, _Floats)
def _lower_first_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(values[0], cgutils.int32_t(0))


@lower_builtin(in_any_lane, _Flags)
def _lower_in_any_lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    bits = ir.IntType(signature.args[0].count)
    return builder.icmp_unsigned("!=", builder.bitcast(values[0], bits), bits(0))


@lower_builtin(operator.and_, _Flags, _Flags)
def _lower_and(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.and_(*values)


@type_callable(lanes)
def _type_lanes(_: Any) -> Any:
    def rows_of(array: Any) -> Any:
        count = array.shape[-1] if isinstance(array, types.NestedArray) else None
        return _Rows(_Floats(array.dtype, count), array.ndim - 1) if array.is_c_contig else None

    return rows_of


@lower_builtin(lanes, types.Array)
def _lower_lanes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    rows = context.make_helper(builder, signature.return_type)
    rows.data, rows.shape = builder.bitcast(array.data, rows.data.type), array.shape
    return rows._getvalue()


@type_callable(strips)
def _type_strips(_: Any) -> Any:
    return lambda array: _Rows(_Floats(array.dtype), array.ndim) if array.is_c_contig else None


@lower_builtin(strips, types.Array)
def _lower_strips(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    rows = context.make_helper(builder, signature.return_type)
    *others, width = cgutils.unpack_tuple(builder, array.shape)
    count = cgutils.intp_t(signature.return_type.row.count)
    rows.data = builder.bitcast(array.data, rows.data.type)
    rows.shape = cgutils.pack_array(builder, [*others, builder.udiv(width, count), count])
    return rows._getvalue()


def _row_at(rows: Any, index: Any) -> Any:
    length = len(index) if isinstance(index, types.BaseTuple) else 1
    return rows.row if isinstance(rows, _Rows) and length == rows.ndim else None


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    is_tuple = isinstance(kinds[1], types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, values[1]) if is_tuple else [values[1]]
    offset = cgutils.intp_t(0)
    for axis, kind in enumerate(kinds[1] if is_tuple else [kinds[1]]):
        index = context.cast(builder, indices[axis], kind, types.intp)
        length = builder.extract_value(values[0], [1, axis])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, length, axis)
        offset = builder.add(builder.mul(offset, length), index)
    return builder.gep(builder.extract_value(values[0], 0), [offset], inbounds=True)


type_callable(operator.getitem)(lambda _: _row_at)
type_callable(operator.setitem)(
    lambda _: lambda rows, index, value: None if _row_at(rows, index) is None else types.none
)


@lower_builtin(operator.getitem, _Rows, types.Any)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args, values), align=4)


@lower_builtin(operator.setitem, _Rows, types.Any, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows, _, kind = signature.args
    row = context.cast(builder, values[2], types.unliteral(kind), rows.row)
    builder.store(row, _address(context, builder, signature.args, values), align=4)
    return context.get_dummy_value()
