"""The forward pass of the action-scoring networks, in one kernel."""

import functools
from collections.abc import Callable

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.dense import LINEAR, RECTIFIED, SINGLES
from trio_env._native.lanes import Scratch, larger, multiply_add, strips
from trio_env._native.layers import STRIP, Linear, affine, padded, pool
from trio_env._native.structs import Array, struct
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import TOP_NUMBER
from trio_env.observation.features import ROWS, FeatureShape

UNCONSIDERED = -1e4  # the logit of an action that is illegal, or the twin of another


class Scoring:
    """`layer(name, inputs)` gives a layer, after checking that it takes that many inputs."""

    def __init__(self, layer: Callable[[str, int], Linear], shape: FeatureShape) -> None:
        first = layer("number_first", shape.number_features)
        second = layer("number_second", first.outputs)
        context = layer("context", 2 * second.outputs + shape.game_features)
        lean = layer("context_to_action", context.outputs)
        action = layer("action_first", 2 * second.outputs + shape.action_features)
        last = layer("action_second", action.outputs)
        score = layer("score", last.outputs + shape.action_features)
        if lean.outputs != action.outputs or not score.outputs:
            raise ValueError("the layers that score an action do not fit each other")
        self._layers = first, second, context, lean, action, last, score
        self._sizes, self._size = (*shape, second.outputs, last.outputs), shape.size
        self._room = padded(max(max(one.inputs, one.outputs) for one in self._layers)) + 2 * STRIP

    def __call__(self, rows: Array) -> Array:
        """The logits of flat rows of the shape's features."""
        rows = np.ascontiguousarray(rows, np.float32).reshape(len(rows), self._size)
        logits = np.empty((len(rows), NUM_ACTIONS), np.float32)
        layers, work = tuple([one.packed for one in self._layers]), _work(self._room).array
        _score(rows, layers, self._sizes, work["rows"][0], work["live"][0], logits)
        return logits


@functools.cache
def _work(room: int) -> Scratch:
    return Scratch(struct(rows=("f4", (TOP_NUMBER + 3, room)), live=("u4", room)))


@compiled
def _copy(out: Array, start: int, values: Array, first: int, count: int) -> None:
    for index in range(count):
        out[np.uint64(start + index)] = values[np.uint64(first + index)]


@compiled
def _mix(out: Array, shares: Array, embedded: Array, width: int) -> None:
    """`shares @ embedded`. It may write up to a strip further than `width`."""
    parts = (width + SINGLES - 1) // SINGLES
    for part in range(parts):
        total = shares[0] * strips(embedded)[0, part]
        for number in range(1, TOP_NUMBER):
            total = multiply_add(shares[number], strips(embedded)[number, part], total)
        strips(out[: parts * SINGLES])[part] = total


@kernel
def _score(
    rows: Array,
    layers: tuple[Array, ...],
    sizes: tuple[int, ...],
    work: Array,
    live: Array,
    logits: Array,
) -> None:
    number_first, number_second, context, to_action, action_first, action_second, score = layers
    of_number, of_action, of_game, width, last_width = sizes
    embedded, inputs = work[:TOP_NUMBER], work[TOP_NUMBER]
    hidden, leaning = work[TOP_NUMBER + 1], work[TOP_NUMBER + 2]
    first_link = TOP_NUMBER * of_number
    first_action = first_link + ROWS * 2 * TOP_NUMBER
    for game in range(len(rows)):
        row = rows[game]
        for number in range(TOP_NUMBER):
            affine(hidden, row[number * of_number :], number_first, RECTIFIED, live)
            affine(embedded[number], hidden, number_second, RECTIFIED, live)
        pool(inputs, embedded, width)
        _copy(inputs, 2 * width, row, len(row) - of_game, of_game)
        affine(hidden, inputs, context, RECTIFIED, live)
        affine(leaning, hidden, to_action, LINEAR, live)
        for action in range(ROWS):
            features = first_action + action * of_action
            if not row[features]:
                logits[game, action] = UNCONSIDERED
                continue
            for link in range(2):
                shares = row[first_link + (2 * action + link) * TOP_NUMBER :]
                _mix(inputs[link * width :], shares, embedded, width)
            _copy(inputs, 2 * width, row, features, of_action)
            affine(hidden, inputs, action_first, LINEAR, live)
            for part in range(len(action_first) * STRIP // SINGLES):
                strips(hidden)[part] = larger(strips(hidden)[part] + strips(leaning)[part], 0.0)
            affine(inputs, hidden, action_second, RECTIFIED, live)
            _copy(inputs, last_width, row, features, of_action)
            affine(hidden, inputs, score, LINEAR, live)
            logits[game, action] = hidden[0]
        _copy(logits[game], ROWS, logits[game], 0, NUM_ACTIONS - ROWS)  # during swaps
