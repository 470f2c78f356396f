"""Small layers inside compiled code, on float32 arrays of [row, unit].

Rows go in threes and units in strips of 32, so that all running sums stay in registers.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled
from trio_env._native.lanes import ROW_BYTES, larger, multiply_add, strips
from trio_env._native.structs import Array, Struct, struct

SINGLES = ROW_BYTES // 4  # in a row of lanes
STRIP = 2 * SINGLES  # the units that are summed at once


def layer_struct(inputs: int, outputs: int) -> np.dtype[Any]:
    """Its weight is torch's transposed, and its units are padded with zeros to whole strips."""
    padded = outputs + -outputs % STRIP
    return struct(weight=("f4", (inputs, padded)), bias=("f4", padded))


@compiled
def fill_rows(out: Array, values: Array) -> None:
    for row in range(len(out)):
        for part in range(out.shape[1] // SINGLES):
            strips(out)[row, part] = strips(values)[part]


@compiled
def rectify(out: Array) -> None:
    for row in range(len(out)):
        for part in range(out.shape[1] // SINGLES):
            strips(out)[row, part] = larger(strips(out)[row, part], 0.0)


@compiled
def add_products(
    out: Array, inputs: Array, weight: Array, first: int, stop: int, offset: int
) -> None:
    """`out += inputs[:, first:stop] @ weight[offset + first : offset + stop]`."""
    sums, weights = strips(out), strips(weight)
    for a in range(0, len(out), 3):
        b, c = a + 1, a + 2
        for left in range(0, out.shape[1] // SINGLES, 2):
            right = left + 1
            a_left, b_left, c_left = sums[a, left], sums[b, left], sums[c, left]
            a_right, b_right, c_right = sums[a, right], sums[b, right], sums[c, right]
            for signed in range(first, stop):
                at = np.uint64(signed)  # spares the check for a negative index
                lefts, rights = weights[offset + signed, left], weights[offset + signed, right]
                a_left = multiply_add(inputs[a, at], lefts, a_left)
                a_right = multiply_add(inputs[a, at], rights, a_right)
                b_left = multiply_add(inputs[b, at], lefts, b_left)
                b_right = multiply_add(inputs[b, at], rights, b_right)
                c_left = multiply_add(inputs[c, at], lefts, c_left)
                c_right = multiply_add(inputs[c, at], rights, c_right)
            sums[a, left], sums[b, left], sums[c, left] = a_left, b_left, c_left
            sums[a, right], sums[b, right], sums[c, right] = a_right, b_right, c_right


@compiled
def apply_layer(out: Array, inputs: Array, layer: Struct) -> None:
    fill_rows(out, layer.bias)
    add_products(out, inputs, layer.weight, 0, len(layer.weight), 0)
