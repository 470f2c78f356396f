"""The arithmetic of the forward passes, in float32.

Unlike BLAS, it gives a row the same bits whatever else is in the batch, so seeded games repeat.
"""

from typing import Any

import numpy as np

from trio_env._native import inlined, kernel
from trio_env._native.dense import SINGLES, STRIP
from trio_env._native.lanes import Row, aligned_zeros, lanes, larger, multiply_add
from trio_env._native.structs import Array


def _in_strips(values: Array) -> Array:
    """The last axis padded with zeros to whole strips, and cut into rows of lanes."""
    *others, width = values.shape
    padded = aligned_zeros((*others, width + -width % STRIP), np.float32)
    padded[..., :width] = values
    return padded.reshape(*others, padded.shape[-1] // SINGLES, SINGLES)


def _as_lanes(values: Array) -> Array:
    *others, width = values.shape
    if width % SINGLES:
        return _in_strips(values)
    return np.ascontiguousarray(values, np.float32).reshape(*others, width // SINGLES, SINGLES)


def _from_lanes(values: Array, width: int) -> Array:
    return values.reshape(*values.shape[:-2], values.shape[-2] * SINGLES)[..., :width]


@inlined
def _four_terms(inputs: Array, weight: Any, at: int, part: int) -> Row:
    first = inputs[at] * weight[at, part] + inputs[at + 1] * weight[at + 1, part]
    return first + (inputs[at + 2] * weight[at + 2, part] + inputs[at + 3] * weight[at + 3, part])


@kernel
def _affine(
    rows: Array, weights: Array, biases: Array, floor: float, live: Array, out: Array
) -> None:
    """Inputs go in fours, and four zeros are skipped. `live` is working memory."""
    weight, bias, count = lanes(weights), lanes(biases), len(weights)
    for row in range(len(rows)):
        inputs, num_live = rows[row], 0
        for at in range(0, count - 3, 4):
            live[num_live] = at
            size = abs(inputs[at]) + abs(inputs[at + 1]) + abs(inputs[at + 2]) + abs(inputs[at + 3])
            num_live += size > 0
        for part in range(0, len(biases), 2):
            left, right = bias[part], bias[part + 1]
            for index in range(num_live):
                left = left + _four_terms(inputs, weight, live[index], part)
                right = right + _four_terms(inputs, weight, live[index], part + 1)
            for at in range(count - count % 4, count):
                left = left + inputs[at] * weight[at, part]
                right = right + inputs[at] * weight[at, part + 1]
            lanes(out)[row, part] = larger(left, floor)
            lanes(out)[row, part + 1] = larger(right, floor)


class Linear:
    """A layer with the `weight` and `bias` of a torch.nn.Linear."""

    def __init__(self, weight: Array, bias: Array) -> None:
        self._given, (self.outputs, self.inputs) = (weight, bias), weight.shape
        self._weight, self._bias = _in_strips(weight.T), _in_strips(bias)

    def __reduce__(self) -> tuple[Any, ...]:
        return Linear, self._given  # a plain copy would not be aligned

    def __call__(self, inputs: Array, rectify: bool) -> Array:
        rows = np.ascontiguousarray(inputs, np.float32).reshape(-1, self.inputs)
        out = np.empty((len(rows), *self._bias.shape), np.float32)
        live = np.empty(self.inputs // 4, np.uint32)
        _affine(rows, self._weight, self._bias, 0.0 if rectify else -np.inf, live, out)
        return _from_lanes(out.reshape(*inputs.shape[:-1], *self._bias.shape), self.outputs)


@kernel
def _pool(members: Array, out: Array) -> None:
    games, count, parts, _ = members.shape
    for game in range(games):
        for part in range(parts):
            total = most = lanes(members)[game, 0, part]
            for member in range(1, count):
                value = lanes(members)[game, member, part]
                total, most = total + value, larger(most, value)
            lanes(out)[0, game, part], lanes(out)[1, game, part] = total / count, most


def mean_and_max(members: Array) -> Array:
    """Of [game, member, unit] over its members, as [2, game, unit]."""
    cut = _as_lanes(members)
    out = np.empty((2, len(cut), *cut.shape[2:]), np.float32)
    _pool(cut, out)
    return _from_lanes(out, members.shape[-1])


@kernel
def _mix(shares: Array, games: Array, members: Array, out: Array) -> None:
    for row, game in enumerate(games):
        for mix in range(shares.shape[1]):
            for part in range(members.shape[2]):
                total = shares[row, mix, 0] * lanes(members)[game, 0, part]
                for member in range(1, members.shape[1]):
                    value = lanes(members)[game, member, part]
                    total = multiply_add(shares[row, mix, member], value, total)
                lanes(out)[row, mix, part] = total


def mixes(shares: Array, games: Array, members: Array) -> Array:
    """`shares @ members[games]`, for [row, mix, member] and [game, member, unit]."""
    cut = _as_lanes(members)
    out = np.empty((*shares.shape[:2], *cut.shape[2:]), np.float32)
    _mix(np.ascontiguousarray(shares, np.float32), np.ascontiguousarray(games), cut, out)
    return _from_lanes(out, members.shape[-1])
