"""The saved networks' forward passes, without torch. `trio_training.networks` defines them."""

import abc
from collections.abc import Mapping

import numpy as np

from trio_env.compiling import kernel
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import TOP_NUMBER
from trio_env.engine.structs import Array
from trio_env.policies.facts import ROWS
from trio_env.policies.inputs import InputSet
from trio_env.policies.sightings_v1 import IN_PLAY, IS_TARGET, JUST_SEEN, SWAPPING

MEMORY_SHAPE = (ROWS, TOP_NUMBER, 2)
UNCONSIDERED = -1e4  # the logit of an action that is illegal, or the twin of another

Weights = Mapping[str, Array]  # named and shaped as in the torch model's `actor`


@kernel
def _affine(inputs: Array, weight: Array, bias: Array, floor: float, out: Array) -> None:
    """Unlike a BLAS product, this gives a row the same bits whatever else is in the batch."""
    count, width = weight.shape
    for row in range(len(inputs)):
        for unit in range(width):
            out[row, unit] = bias[unit]
        for at in range(0, count - 3, 4):
            a, b = inputs[row, at], inputs[row, at + 1]
            c, d = inputs[row, at + 2], inputs[row, at + 3]
            if abs(a) + abs(b) + abs(c) + abs(d) > 0:
                for unit in range(width):
                    first = a * weight[at, unit] + b * weight[at + 1, unit]
                    out[row, unit] += first + (c * weight[at + 2, unit] + d * weight[at + 3, unit])
        for at in range(count - count % 4, count):
            a = inputs[row, at]
            for unit in range(width):
                out[row, unit] += a * weight[at, unit]
        for unit in range(width):
            out[row, unit] = max(out[row, unit], np.float32(floor))


class Network(abc.ABC):
    memory_shape: tuple[int, ...] | None = None  # of what it carries from move to move

    @abc.abstractmethod
    def logits(self, inputs: Array) -> Array:
        """[rows, 35] before masking. A network with a memory starts from a blank one."""

    def step(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """The logits, and the new memory."""
        return self.logits(inputs), memory


class _Layers(Network):
    def __init__(self, weights: Weights, inputs: InputSet) -> None:
        self._weights = {name: np.array(value.T, order="C") for name, value in weights.items()}
        self._split = inputs.split

    def _layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if bias.ndim != 1 or weight.shape != (inputs.shape[-1], len(bias)):
            raise ValueError(f"layer {name!r} does not fit {inputs.shape[-1]} inputs")
        rows = np.ascontiguousarray(inputs.reshape(-1, len(weight)))
        out = np.empty((len(rows), len(bias)), np.float32)
        _affine(rows, weight, bias, 0.0 if rectify else -np.inf, out)
        return out.reshape(*inputs.shape[:-1], len(bias))


class Mlp(_Layers):
    def logits(self, inputs: Array) -> Array:
        hidden = self._layer("second", self._layer("first", inputs))
        return self._layer("logits", hidden, rectify=False)


class Scorer(_Layers):
    def logits(self, inputs: Array) -> Array:
        return self._score(**self._split(inputs))

    def _score(self, numbers: Array, links: Array, actions: Array, game: Array) -> Array:
        embedded = self._layer("number_second", self._layer("number_first", numbers))
        context = self._layer("context", np.hstack([embedded.mean(1), embedded.max(1), game]))
        games, rows = np.nonzero(actions[..., 0])
        linked = (links[games, rows] @ embedded[games]).reshape(len(rows), 2 * embedded.shape[-1])
        facts = actions[games, rows]
        hidden = self._layer("action_first", np.hstack([linked, facts]), rectify=False)
        hidden += self._layer("context_to_action", context, rectify=False)[games]
        hidden = self._layer("action_second", np.maximum(hidden, 0))
        scores = np.full((len(game), ROWS), UNCONSIDERED, np.float32)
        scores[games, rows] = self._layer("score", np.hstack([hidden, facts]), rectify=False)[:, 0]
        return np.hstack([scores, scores[:, : NUM_ACTIONS - ROWS]])


class RememberingScorer(Scorer):
    memory_shape: tuple[int, ...] | None = MEMORY_SHAPE

    def logits(self, inputs: Array) -> Array:
        return self.step(inputs, np.zeros((1, *MEMORY_SHAPE), np.float32))[0]

    def step(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        numbers, links, actions, game = self._split(inputs).values()
        cues = (links[:, :, 0], links[:, :, 1], actions[..., JUST_SEEN, None])
        cells = np.stack(np.broadcast_arrays(*cues), -1)
        keep = 0.5 + 0.5 * np.tanh(self._layer("keep", cells, rectify=False))
        memory = keep * memory
        memory += (1 - keep) * self._layer("write", cells, rectify=False)
        memory *= numbers[:, None, :, IN_PLAY, None]
        matching = (memory * numbers[:, None, :, IS_TARGET, None]).sum(2)
        offers = np.eye(ROWS, TOP_NUMBER, dtype=np.float32)[:, None]
        swapping = game[:, SWAPPING, None, None, None] > 0
        logits = self._score(
            np.concatenate([numbers, memory.sum(1)], -1),
            np.where(swapping, offers, memory.transpose(0, 1, 3, 2)),
            np.concatenate([actions, matching, memory.sum(2)], -1),
            game,
        )
        return logits, memory


class MemorylessScorer(RememberingScorer):
    """Its memory is wiped before every move."""

    memory_shape = None
