"""The arithmetic of the forward passes, in float32.

Unlike BLAS, it gives a row the same bits whatever else is in the batch, so seeded games repeat.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.counts import nonzero_of_four
from trio_env._native.dense import LINEAR, RECTIFIED, SINGLES
from trio_env._native.lanes import Row, aligned_zeros, larger, strips
from trio_env._native.structs import Array

STRIP = 2 * SINGLES  # the units that are summed at once


def padded(width: int) -> int:
    """To whole strips."""
    return width + -width % STRIP


@inlined
def _four_terms(inputs: Array, weight: Any, at: int, half: int) -> Row:
    row = 2 * at + half
    first = inputs[at] * weight[row] + inputs[at + 1] * weight[row + 2]
    return first + (inputs[at + 2] * weight[row + 4] + inputs[at + 3] * weight[row + 6])


@compiled
def affine(out: Array, inputs: Array, layer: Array, floor: float, live: Array) -> None:
    """One row through a `Linear.packed`. `out` and `inputs` may be longer than it needs.

    Inputs go in fours, and four zeros are skipped. `live` is working memory, of uint32.
    """
    count, num_live = layer.shape[1] // STRIP - 1, 0
    for group in range(count // 4):
        live[np.uint32(num_live)] = 4 * group  # unsigned spares the check for a negative index
        num_live += nonzero_of_four(inputs, 4 * group) != 0
    for strip in range(len(layer)):
        weight = strips(layer[strip])
        left, right = weight[2 * count], weight[2 * count + 1]
        for index in range(num_live):
            at = live[np.uint32(index)]
            left = left + _four_terms(inputs, weight, at, 0)
            right = right + _four_terms(inputs, weight, at, 1)
        for rest in range(count - count % 4, count):
            value = inputs[np.uint32(rest)]
            left, right = left + value * weight[2 * rest], right + value * weight[2 * rest + 1]
        strips(out)[2 * strip], strips(out)[2 * strip + 1] = (
            larger(left, floor),
            larger(right, floor),
        )


@kernel
def _affine_rows(out: Array, rows: Array, layer: Array, floor: float, live: Array) -> None:
    for row in range(len(rows)):
        affine(out[row], rows[row], layer, floor, live)


class Linear:
    """A layer with the `weight` and `bias` of a torch.nn.Linear."""

    def __init__(self, weight: Array, bias: Array) -> None:
        self._given, (self.outputs, self.inputs) = (weight, bias), weight.shape
        values = np.pad(np.vstack([weight.T, bias]), [(0, 0), (0, -self.outputs % STRIP)])
        # For each strip of units, their weights for one input after another, and then their bias.
        self.packed = aligned_zeros((values.shape[1] // STRIP, len(values) * STRIP), np.float32)
        for strip, packed in enumerate(self.packed):
            packed[:] = values[:, strip * STRIP : (strip + 1) * STRIP].ravel()

    def __reduce__(self) -> tuple[Any, ...]:
        return Linear, self._given  # a plain copy would not be aligned

    def __call__(self, inputs: Array, rectify: bool) -> Array:
        rows = np.ascontiguousarray(inputs, np.float32).reshape(-1, self.inputs)
        out = np.empty((len(rows), padded(self.outputs)), np.float32)
        live = np.empty(self.inputs // 4, np.uint32)
        _affine_rows(out, rows, self.packed, RECTIFIED if rectify else LINEAR, live)
        return out.reshape(*inputs.shape[:-1], out.shape[1])[..., : self.outputs]


@compiled
def pool(out: Array, members: Array, width: int) -> None:
    """The mean of each of the first `width` units over `members`, and after those the maximum.

    `members` are padded to whole strips, and `out` has room for twice that.
    """
    parts = (width + SINGLES - 1) // SINGLES
    for is_maximum in range(2):
        pooled = strips(out[is_maximum * width : is_maximum * width + parts * SINGLES])
        for part in range(parts):
            total = most = strips(members)[0, part]
            for member in range(1, len(members)):
                value = strips(members)[member, part]
                total, most = total + value, larger(most, value)
            pooled[part] = most if is_maximum else total / len(members)


@kernel
def _pool_games(out: Array, members: Array, width: int) -> None:
    for game in range(len(members)):
        pool(out[game], members[game], width)


def mean_and_max(members: Array) -> Array:
    """Of [game, member, unit] over its members, as [game, 2 * unit]."""
    games, count, width = members.shape
    wide = np.zeros((games, count, padded(width)), np.float32)
    wide[..., :width], out = members, np.empty((games, 2 * padded(width)), np.float32)
    _pool_games(out, wide, width)
    return out[:, : 2 * width]
