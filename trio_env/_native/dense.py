"""Small layers inside compiled code, on float32 arrays of [row, unit].

Rows go in sixes and units in strips of 16, so that all running sums stay in registers.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined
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

    Of a `base` that has fewer rows than `out`, the first row stands for all.
    """
    # These types do not name the arrays' shapes, so the work is compiled once for all layers.
    sizes = weight.shape[1] // SINGLES, int(len(base) == len(out))
    _multiply(strips(out), strips(base), inputs[: len(out)], strips(weight), sizes, span, floor)


@inlined
def apply_layer(out: Array, inputs: Array, layer: Struct, floor: float) -> None:
    add_products(out, layer.bias, inputs, layer.weight, (0, len(layer.weight), 0), floor)


@compiled
def _multiply(
    out: Any, base: Any, inputs: Array, weight: Any, sizes: Any, span: Any, floor: float
) -> None:
    (parts, step), (first, stop, offset) = sizes, span
    for top in range(0, len(inputs), ROWS_AT_ONCE):
        row = np.uint32(top)  # unsigned, which spares the checks for a negative index
        for part in range(parts):
            a, b = base[step * row, part], base[step * (row + 1), part]
            c, d = base[step * (row + 2), part], base[step * (row + 3), part]
            e, f = base[step * (row + 4), part], base[step * (row + 5), part]
            for signed in range(first, stop):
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
