"""Copying and clearing whole records, which numba would do byte by byte, and prefetching them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from trio_env._native import built_in
from trio_env._native.structs import Struct

_LINE_BYTES = 64


def copy_struct(target: Struct, source: Struct) -> None:
    for name in target.dtype.names:
        target[name] = source[name]


def clear_struct(target: Struct) -> None:
    copy_struct(target, np.zeros((), target.dtype))


def prefetch(target: Struct, part: int = 0, parts: int = 1) -> None:
    """Start to fetch one of `parts` equal parts of `target` into the cache. It changes nothing."""


@built_in(copy_struct)
def _copy(builder: Any, target: Any, source: Any) -> None:
    if target.type.pointee != source.type.pointee:
        raise TypeError("these records differ in size")
    cgutils.raw_memcpy(builder, target, source, cgutils.intp_t(len(target.type.pointee)), 1)


@built_in(clear_struct)
def _clear(builder: Any, target: Any) -> None:
    cgutils.memset(builder, target, cgutils.intp_t(len(target.type.pointee)), 0)


@built_in(prefetch)
def _prefetch(builder: Any, target: Any, part: Any = None, parts: Any = None) -> None:
    whole, word = cgutils.intp_t, cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    size = builder.udiv(whole(len(target.type.pointee)), parts or whole(1))
    start = builder.mul(size, part or whole(0))
    span = start, builder.add(start, size), whole(_LINE_BYTES)
    with cgutils.for_range_slice(builder, *span) as (offset, _):
        line = cgutils.pointer_add(builder, target, offset, cgutils.voidptr_t)
        builder.call(fetch, [line, word(0), word(2), word(1)])  # to read, into level 2, as data
