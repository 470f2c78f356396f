"""Copying, clearing and prefetching whole records.

The Python functions say what happens. Compiled, they work in blocks of 32 bytes: numba assigns
records byte by byte, and the C library's routines are slow to start at these sizes.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trio_env.compiling import compiled_as
from trio_env.engine.structs import Struct

_WORD, _SIZE = cgutils.int32_t, cgutils.intp_t
_BLOCK, _BLOCK_BYTES, _LINE_BYTES = ir.VectorType(_WORD, 8), 32, 64
_COPIED_IN_BLOCKS, _CLEARED_IN_BLOCKS = range(_BLOCK_BYTES, 1024), range(1024, 8192)
# Callers leave out an intrinsic's first parameter, which mypy cannot follow.
_intrinsic: Any = intrinsic(prefer_literal=True)


def copy_struct(target: Struct, source: Struct) -> None:
    for name in target.dtype.names:
        target[name] = source[name]


def clear_struct(target: Struct) -> None:
    copy_struct(target, np.zeros((), target.dtype))


def prefetch_struct(target: Struct) -> None:
    """Start to fetch `target` into the cache. Prefetching changes nothing, and cannot fail."""


def prefetch_next(target: Struct, sixth: int) -> None:
    """Prefetch one of the six parts of the record that follows `target` in its array.

    All at once would stall the processor. Spread over the work on `target`, they take little time.
    """


def _block_at(builder: Any, record: Any, offset: int) -> Any:
    return cgutils.pointer_add(builder, record, offset, _BLOCK.as_pointer())


@_intrinsic
def _copy(_: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, records: Any) -> None:
        if target.size not in _COPIED_IN_BLOCKS:
            cgutils.raw_memcpy(builder, records[0], records[1], _SIZE(target.size), 1)
            return
        last = target.size - _BLOCK_BYTES
        for offset in (*range(0, last, _BLOCK_BYTES), last):
            block = builder.load(_block_at(builder, records[1], offset), align=1)
            builder.store(block, _block_at(builder, records[0], offset), align=1)

    return (types.void(target, source), generate) if target == source else None


def _hidden_zeros(builder: Any) -> Any:
    """LLVM would turn stores of zeros that it can see back into a call of memset."""
    zero = builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [_WORD(0)], False)
    first = builder.insert_element(_BLOCK(None), zero, _WORD(0))
    return builder.shuffle_vector(first, first, _BLOCK([0] * _BLOCK.count))


@_intrinsic
def _clear(_: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, records: Any) -> None:
        if target.size not in _CLEARED_IN_BLOCKS:
            cgutils.memset(builder, records[0], _SIZE(target.size), 0)
            return
        # Aligned blocks do the bulk, and three others cover the ends wherever the record lies.
        zeros, last = _hidden_zeros(builder), target.size - _BLOCK_BYTES
        past = builder.and_(builder.ptrtoint(records[0], _SIZE), _SIZE(_BLOCK_BYTES - 1))
        aligned = cgutils.pointer_add(builder, records[0], builder.neg(past))
        for offset in (0, last - _BLOCK_BYTES, last):
            builder.store(zeros, _block_at(builder, records[0], offset), align=1)
        for offset in range(_BLOCK_BYTES, last + 1, _BLOCK_BYTES):
            builder.store(zeros, _block_at(builder, aligned, offset), align=_BLOCK_BYTES)

    return types.void(target), generate


def _prefetch_lines(builder: Any, record: Any, offsets: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in map(int, offsets):
        line = cgutils.pointer_add(builder, record, offset, cgutils.voidptr_t)
        builder.call(prefetch, [line, _WORD(0), _WORD(2), _WORD(1)])  # read, level 2, data


@_intrinsic
def _prefetch(_: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, records: Any) -> None:
        _prefetch_lines(builder, records[0], range(0, target.size + _LINE_BYTES, _LINE_BYTES))

    return types.void(target), generate


@_intrinsic
def _prefetch_next(_: Any, target: Any, sixth: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        offsets = np.arange(target.size, 2 * target.size + _LINE_BYTES, _LINE_BYTES)
        _prefetch_lines(builder, arguments[0], np.array_split(offsets, 6)[sixth.literal_value])

    return types.void(target, sixth), generate


compiled_as(copy_struct)(lambda target, source: lambda target, source: _copy(target, source))
compiled_as(clear_struct)(lambda target: lambda target: _clear(target))
compiled_as(prefetch_struct)(lambda target: lambda target: _prefetch(target))
compiled_as(prefetch_next)(
    lambda target, sixth: lambda target, sixth: _prefetch_next(target, sixth)
)
