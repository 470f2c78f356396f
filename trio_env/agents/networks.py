"""The saved networks' forward passes, without torch. `trio_training.networks` defines them."""

from collections.abc import Mapping

import numpy as np

from trio_env.agents.features import BELIEF_INPUTS, belief_features
from trio_env.agents.inputs import ROWS
from trio_env.agents.sightings import (
    IN_PLAY,
    IS_TARGET,
    JUST_SEEN,
    SWAPPING,
    TABLE_INPUTS,
    table_features,
)
from trio_env.compiling import kernel
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import TOP_NUMBER
from trio_env.engine.structs import Array
from trio_env.observation.encoders import encode_views
from trio_env.observation.layout import LAYOUTS

# The observation levels that each network can read.
LEVELS_OF = {
    "mlp": tuple(LAYOUTS),
    "scorer": ("belief",),
    "recurrent": ("table",),
    "memoryless": ("table",),  # the recurrent network, wiped after every move
}
MEMORY_SHAPE = (ROWS, TOP_NUMBER, 2)
UNCONSIDERED = -1e4  # the logit of an action that is illegal, or the twin of another


def input_size(network: str, level: str) -> int:
    if network == "mlp":
        return LAYOUTS[level].size
    return (BELIEF_INPUTS if network == "scorer" else TABLE_INPUTS).size


def network_inputs(network: str, level: str, views: Array, masks: Array) -> Array:
    if network == "scorer":
        return belief_features(views)
    observations = encode_views(views, level)
    return observations if network == "mlp" else table_features(observations, masks)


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


class Network:
    """Weights are named and shaped as in the torch model's `actor`."""

    def __init__(self, kind: str, weights: Mapping[str, Array]) -> None:
        self.kind = kind
        self._weights = {name: np.array(value.T, order="C") for name, value in weights.items()}

    def logits(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """[row, 35] before masking, and the new memory; only "recurrent" reads the old one."""
        if self.kind == "mlp":
            hidden = self._layer("second", self._layer("first", inputs))
            return self._layer("logits", hidden, rectify=False), memory
        if self.kind == "scorer":
            return self._score(*BELIEF_INPUTS.split(inputs)), memory
        return self._recall_and_score(inputs, memory)

    def _layer(self, name: str, inputs: Array, rectify: bool = True) -> Array:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if bias.ndim != 1 or weight.shape != (inputs.shape[-1], len(bias)):
            raise ValueError(f"layer {name!r} does not fit {inputs.shape[-1]} inputs")
        rows = np.ascontiguousarray(inputs.reshape(-1, len(weight)))
        out = np.empty((len(rows), len(bias)), np.float32)
        _affine(rows, weight, bias, 0.0 if rectify else -np.inf, out)
        return out.reshape(*inputs.shape[:-1], len(bias))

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

    def _recall_and_score(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        numbers, links, actions, game = TABLE_INPUTS.split(inputs)
        cues = (links[:, :, 0], links[:, :, 1], actions[..., JUST_SEEN, None])
        cells = np.stack(np.broadcast_arrays(*cues), -1)
        keep = 0.5 + 0.5 * np.tanh(self._layer("keep", cells, rectify=False))
        memory = keep * memory * (self.kind == "recurrent")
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
