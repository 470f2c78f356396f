"""Turns a network from any toolkit into an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trio_env.agents.base import BatchAgent
from trio_env.engine.streams import uniform
from trio_env.engine.structs import Array
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.layout import observation_layout


class NetworkAgent(BatchAgent):
    """Draws among the legal actions by the softmax of `logits(observations)`.

    `logits` maps a NumPy array [rows, size] of the level `observation` to [rows, 35]. The draws
    come from the game's own random stream, so a seeded match gives the same result every time.
    """

    def __init__(
        self, logits: Callable[[Array], Any], observation: str = "recall", seed: int | None = None
    ) -> None:
        super().__init__(seed)
        observation_layout(observation)
        self._logits, self._level = logits, observation

    def act_batch(self, views: Array, tickets: Array) -> Array:
        legal = masks_of(views).astype(bool)
        logits = np.asarray(self._logits(encode_views(views, self._level)), np.float64)
        if logits.shape != legal.shape:
            raise ValueError(f"the network must give logits of {legal.shape}, not {logits.shape}")
        logits = np.where(legal, logits, -np.inf)
        best = logits.max(axis=1, keepdims=True)
        if not np.isfinite(best).all():
            raise ValueError("the network's logits for the legal actions are not finite")
        cumulative = np.exp(logits - best).cumsum(axis=1)
        drawn = uniform(tickets["move_luck"], 0) * cumulative[:, -1]
        return np.asarray((cumulative > drawn[:, None]).argmax(axis=1))
