"""From records of four small counts to floats, each count rotated by some steps.

The Python function says what happens. Compiled, it takes several records in each instruction.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from trio_env._native import built_in
from trio_env._native.structs import Array

_AT_ONCE = 8
_BYTE, _WORD = ir.IntType(8), ir.IntType(32)


def write_rotated(floats: Array, records: Array, count: int, steps: int, periods: int) -> None:
    """Write the bytes of the first `count` records. Both arrays must be contiguous.

    `steps` and `periods` hold a byte for each byte of a record, the first lowest. A value below its
    period goes back by its steps, modulo that period. Other values stay as they are.
    """
    values = np.frombuffer(records[:count].tobytes(), np.uint8).reshape(-1, 4).astype(int)
    back, period = (int(packed) >> 8 * np.arange(4) & 0xFF for packed in (steps, periods))
    rotated = np.where(values < period, values - back + period * (values < back), values)
    floats[: 4 * count] = rotated.ravel()


@built_in(write_rotated)
def _write_rotated(builder: Any, floats: Any, records: Any, count: Any, *packed: Any) -> None:
    whole, middle = count.type, builder.and_(count, count.type(-_AT_ONCE))
    for start, stop, width in ((whole(0), middle, _AT_ONCE), (middle, count, 1)):
        back, period = (_repeated(builder, one, width) for one in packed)
        with cgutils.for_range_slice(builder, start, stop, whole(width)) as (index, _):
            source = builder.bitcast(builder.gep(records, [index]), back.type.as_pointer())
            values = builder.load(source, align=1)
            wraps = builder.icmp_unsigned("<", values, back)
            moved = builder.add(
                builder.sub(values, back), builder.select(wraps, period, period.type(None))
            )
            values = builder.select(builder.icmp_unsigned("<", values, period), moved, values)
            wide = builder.uitofp(values, ir.VectorType(ir.FloatType(), 4 * width))
            target = builder.gep(floats, [builder.mul(index, whole(4))])
            builder.store(wide, builder.bitcast(target, wide.type.as_pointer()), align=4)


def _repeated(builder: Any, packed: Any, times: int) -> Any:
    four = builder.bitcast(builder.trunc(packed, _WORD), ir.VectorType(_BYTE, 4))
    return builder.shuffle_vector(four, four, ir.VectorType(_WORD, 4 * times)([0, 1, 2, 3] * times))
