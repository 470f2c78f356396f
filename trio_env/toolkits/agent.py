"""Turns a network from any toolkit into an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.softmax import SoftmaxAgent, temperature_of
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.settings import Settings
from trio_env.observation.inputs import Observation, input_set
from trio_env.observation.views import Views

LEAST_PROBABILITY = 1e-30  # stands for 0, whose logarithm is not finite


def are_probabilities(outputs: Array, tolerance: float = 1e-5) -> Array:
    """For each row, whether it came from a softmax. Logits practically never add up to 1."""
    with np.errstate(invalid="ignore"):
        return np.asarray((outputs >= 0).all(1) & (np.abs(outputs.sum(1) - 1) < tolerance))


class NetworkAgent(SoftmaxAgent):
    """An agent around a function from observations to logits, for a network of any toolkit.

    It draws among the legal actions by `softmax(logits / temperature)`. The draws come from each
    game's own random stream, so a seeded match gives the same result every time.

    Args:
        logits: A function from a NumPy array `[rows, size]` to an array or a tensor `[rows, 35]`.
            It may give probabilities instead of logits.
        observation: What the function reads: a name in `INPUTS`, or one of its values.
        seed: The seed of its random draws in `act`.
        greedy: Whether it always plays its best action, which is a temperature of 0.
        temperature: A number from 0 to 100. The default is 1.

    Raises:
        ValueError: If `logits` is not a function, or another argument is not one of these.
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

    def check_table(self, settings: Settings) -> None:
        """Refuse a table on which the reader of its inputs was not fitted.

        Args:
            settings: The table.

        Raises:
            ValueError: If it is such a table.
        """
        self._inputs.check_table(settings)

    def logits(self, views: Views) -> Array:
        """Give the network's logits, before masking.

        Args:
            views: The view of the seat on move in each game.

        Returns:
            An array of shape `[rows, 35]`.

        Raises:
            ValueError: If the network gives another shape.
        """
        logits = self._logits(self._inputs.encode(views))
        # A torch tensor may carry a gradient, or lie on another device.
        logits = np.asarray(logits.detach().cpu() if hasattr(logits, "detach") else logits)
        if logits.shape != (expected := (len(views), NUM_ACTIONS)):
            raise ValueError(f"the network must give logits of {expected}, not {logits.shape}")
        if (from_softmax := are_probabilities(logits)).any():
            logarithms = np.log(np.maximum(np.float64(logits), LEAST_PROBABILITY))
            return np.where(from_softmax[:, None], logarithms, logits)
        return logits
