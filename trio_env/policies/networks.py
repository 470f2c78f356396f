"""The saved networks' forward passes, without torch. `trio_training.networks` defines them."""

import abc
from collections.abc import Mapping
from typing import Any

import numpy as np

from trio_env._native.layers import Linear, mean_and_max, mixes
from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import TOP_NUMBER
from trio_env.observation.features import ROWS
from trio_env.observation.inputs import InputSet
from trio_env.observation.sightings_v1 import IN_PLAY, IS_TARGET, JUST_SEEN, SWAPPING

MEMORY_SHAPE = (ROWS, TOP_NUMBER, 2)
UNCONSIDERED = -1e4  # the logit of an action that is illegal, or the twin of another
_GAMES_AT_ONCE = 128  # their hidden layers stay in the processor's cache

Weights = Mapping[str, Array]  # named and shaped as in the torch model's `actor`


class Network(abc.ABC):
    memory_shape: tuple[int, ...] | None = None  # of what it carries from move to move
    reads_masks = False

    @abc.abstractmethod
    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        """The logits as [rows, 35], before masking, and the new memory.

        `masks` and `memory` may be None for a network that does not read them.
        """

    def blank_memory(self, rows: int) -> Array | None:
        shape = self.memory_shape
        return None if shape is None else np.zeros((rows, *shape), np.float32)


class _Layers(Network):
    def __init__(self, weights: Weights, inputs: InputSet) -> None:
        self._weights = {name: np.array(value) for name, value in weights.items()}
        self._layers: dict[str, Linear] = {}
        self._split = inputs.split

    def _layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        if name not in self._layers:
            weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
            if bias.ndim == 1 and weight.shape == (len(bias), inputs.shape[-1]):
                self._layers[name] = Linear(weight, bias)
        if name not in self._layers or self._layers[name].inputs != inputs.shape[-1]:
            raise ValueError(f"layer {name!r} does not fit {inputs.shape[-1]} inputs")
        return self._layers[name](inputs, rectify)


class Mlp(_Layers):
    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        hidden = self._layer("second", self._layer("first", rows))
        return self._layer("logits", hidden, rectify=False), None


class Scorer(_Layers):
    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        parts = np.array_split(rows, 1 + len(rows) // _GAMES_AT_ONCE)
        return np.concatenate([self._score(**self._split(part)) for part in parts]), None

    def _score(self, numbers: Array, links: Array, actions: Array, game: Array) -> Array:
        embedded = self._layer("number_second", self._layer("number_first", numbers))
        context = self._layer("context", np.concatenate([*mean_and_max(embedded), game], 1))
        games, rows = np.nonzero(actions[..., 0])
        linked = mixes(links[games, rows], games, embedded)
        features = actions[games, rows]
        inputs = np.concatenate([linked[:, 0], linked[:, 1], features], 1)
        hidden = self._layer("action_first", inputs, rectify=False)
        hidden += self._layer("context_to_action", context, rectify=False)[games]
        hidden = self._layer("action_second", np.maximum(hidden, 0))
        scores = np.full((len(game), ROWS), UNCONSIDERED, np.float32)
        scores[games, rows] = self._layer("score", np.hstack([hidden, features]), rectify=False)[
            :, 0
        ]
        return np.hstack([scores, scores[:, : NUM_ACTIONS - ROWS]])


class RememberingScorer(Scorer):
    memory_shape: tuple[int, ...] | None = MEMORY_SHAPE

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        numbers, links, actions, game = self._split(rows).values()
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

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        return super().step(rows, masks, np.zeros((1, *MEMORY_SHAPE), np.float32))[0], None
