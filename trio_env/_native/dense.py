"""Small layers inside compiled code, on float32 arrays of [row, unit].

Rows go in sixes and units in strips of 16, so that all running sums stay in registers.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined
from trio_env._native.counts import lowest, nonzero_of_four
from trio_env._native.lanes import ROW_BYTES, larger, multiply_add, strips
from trio_env._native.structs import Array, Struct, struct

SINGLES = ROW_BYTES // 4  # in a row of lanes
ROWS_AT_ONCE = 6
RECTIFIED, LINEAR = 0.0, -np.inf  # the floor of a layer's outputs


def layer_struct(inputs: int, outputs: int) -> np.dtype[Any]:
    """Its weight is torch's transposed, and its units are padded with zeros to whole strips."""
    padded = outputs + -outputs % SINGLES
    return struct(weight=("f4", (inputs, padded)), bias=("f4", (1, padded)))


@inlined
def add_products(
    out: Array, base: Array, inputs: Array, weight: Array, span: tuple[int, int, int], floor: float
) -> None:
    """With `first, stop, offset = span`, `out` becomes at least `floor`, and otherwise

    `base + inputs[:, first:stop] @ weight[offset + first : offset + stop]`.

    Of a `base` that has fewer rows than `out`, the first row stands for all. The span has 4
    to 64 columns.
    """
    # These types do not name the arrays' shapes, so the work is compiled once for all layers.
    sizes = weight.shape[1] // SINGLES, int(len(base) == len(out))
    _multiply(strips(out), strips(base), inputs[: len(out)], strips(weight), sizes, span, floor)


@inlined
def apply_layer(out: Array, inputs: Array, layer: Struct, floor: float) -> None:
    add_products(out, layer.bias, inputs, layer.weight, (0, len(layer.weight), 0), floor)


@inlined
def _columns_in_use(inputs: Array, row: Any, first: int, stop: int) -> int:
    """A bit for each column from `first` that the six rows use. About half hold only zeros."""
    columns = 0
    for group in range(first, stop, 4):
        start, four = min(group, stop - 4), 0
        for below in range(ROWS_AT_ONCE):
            four |= nonzero_of_four(inputs[np.uint64(row + below)], start)
        columns |= four << (start - first)
    return columns


@compiled
def _multiply(
    out: Any, base: Any, inputs: Array, weight: Any, sizes: Any, span: Any, floor: float
) -> None:
    (parts, step), (first, stop, offset) = sizes, span
    for top in range(0, len(inputs), ROWS_AT_ONCE):
        row = np.uint32(top)  # unsigned, which spares the checks for a negative index
        in_use = _columns_in_use(inputs, row, first, stop)
        for part in range(parts):
            a, b = base[step * row, part], base[step * (row + 1), part]
            c, d = base[step * (row + 2), part], base[step * (row + 3), part]
            e, f = base[step * (row + 4), part], base[step * (row + 5), part]
            left = in_use
            while left:
                signed, left = first + lowest(left), left & (left - 1)
                at, weights = np.uint64(signed), weight[offset + signed, part]
                a = multiply_add(inputs[row, at], weights, a)
                b = multiply_add(inputs[row + 1, at], weights, b)
                c = multiply_add(inputs[row + 2, at], weights, c)
                d = multiply_add(inputs[row + 3, at], weights, d)
                e = multiply_add(inputs[row + 4, at], weights, e)
                f = multiply_add(inputs[row + 5, at], weights, f)
            out[row, part], out[row + 1, part] = larger(a, floor), larger(b, floor)
            out[row + 2, part], out[row + 3, part] = larger(c, floor), larger(d, floor)
            out[row + 4, part], out[row + 5, part] = larger(e, floor), larger(f, floor)
