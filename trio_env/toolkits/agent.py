"""Turns a network from any toolkit into an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.softmax import SoftmaxAgent, temperature_of
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.observation.inputs import Observation, input_set
from trio_env.observation.views import Views


class NetworkAgent(SoftmaxAgent):
    """Draws among the legal actions by the softmax of `logits(observations) / temperature`.

    `logits` maps a NumPy array [rows, size] of the inputs `observation` to [rows, 35]. The draws
    come from the game's own random stream, so a seeded match gives the same result every time.
    `greedy=True` is a temperature of 0.
    """

    def __init__(
        self,
        logits: Callable[[Array], Any],
        observation: Observation = "recall",
        seed: int | None = None,
        *,
        greedy: bool = False,
        temperature: float | None = None,
    ) -> None:
        if not callable(logits):
            raise ValueError(f"logits must be a function of observations, not {logits!r:.60}")
        super().__init__(seed, temperature_of(greedy, temperature))
        self._logits, self._inputs = logits, input_set(observation)
        self.reads_history = self._inputs.reads_choices

    def logits(self, views: Views) -> Array:
        logits = self._logits(self._inputs.encode(views))
        # A torch tensor may carry a gradient, or lie on another device.
        logits = np.asarray(logits.detach().cpu() if hasattr(logits, "detach") else logits)
        if logits.shape != (expected := (len(views), NUM_ACTIONS)):
            raise ValueError(f"the network must give logits of {expected}, not {logits.shape}")
        return logits
