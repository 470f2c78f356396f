"""The saved networks' forward passes, without torch. `trio_training.networks` defines them."""

import abc
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from trio_env._native.layers import Linear
from trio_env._native.structs import Array
from trio_env.engine.state import TOP_NUMBER
from trio_env.observation.features import ROWS, FeatureShape
from trio_env.observation.inputs import InputSet
from trio_env.observation.sightings_v1 import IN_PLAY, IS_TARGET, JUST_SEEN, SWAPPING
from trio_env.policies.scoring import UNCONSIDERED as UNCONSIDERED
from trio_env.policies.scoring import Scoring

MEMORY_SHAPE = (ROWS, TOP_NUMBER, 2)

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

    def _linear(self, name: str, inputs: int) -> Linear:
        if name not in self._layers:
            weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
            if bias.ndim == 1 and weight.shape == (len(bias), inputs):
                self._layers[name] = Linear(weight, bias)
        if name not in self._layers or self._layers[name].inputs != inputs:
            raise ValueError(f"layer {name!r} does not fit {inputs} inputs")
        return self._layers[name]

    def _layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        return self._linear(name, inputs.shape[-1])(inputs, rectify)


class Mlp(_Layers):
    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        hidden = self._layer("second", self._layer("first", rows))
        return self._layer("logits", hidden, rectify=False), None


class Scorer(_Layers):
    _scoring: Scoring | None = None

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        return self._score(rows), None

    def _score(self, rows: Array, *parts: Array) -> Array:
        """`parts` are the numbers, links, actions and game in `rows`: by default, the inputs'."""
        if self._scoring is None:
            parts = parts or tuple(self._split(rows).values())
            numbers, _, actions, game = (part.shape[-1] for part in parts)
            self._scoring = Scoring(self._linear, FeatureShape(numbers, actions, game))
        return self._scoring(rows)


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
        parts = (
            np.concatenate([numbers, memory.sum(1)], -1),
            np.where(swapping, offers, memory.transpose(0, 1, 3, 2)),
            np.concatenate([actions, matching, memory.sum(2)], -1),
            game,
        )
        flat = np.hstack([part.reshape(len(rows), math.prod(part.shape[1:])) for part in parts])
        return self._score(flat, *parts), memory


class MemorylessScorer(RememberingScorer):
    """Its memory is wiped before every move."""

    memory_shape = None

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        return super().step(rows, masks, np.zeros((1, *MEMORY_SHAPE), np.float32))[0], None
