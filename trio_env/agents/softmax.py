"""Agents that draw their actions from logits."""

import abc
import math

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env._util.checks import check_choice, check_real
from trio_env.agents.base import BatchAgent
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.knowledge.view import View
from trio_env.observation.views import Views, check_views

MAX_TEMPERATURE = 100
_COLDEST = 1e-9  # the temperature that stands for 0, at which chance still decides exact ties


def temperature_of(greedy: bool, temperature: float | None) -> float:
    check_choice("greedy", greedy, (False, True))
    if greedy and temperature:
        raise ValueError("greedy play has no temperature: give one of the two")
    return float(not greedy) if temperature is None else temperature


class SoftmaxAgent(BatchAgent):
    """Draws among the legal actions by `softmax(logits / temperature)`."""

    def __init__(self, seed: int | None, temperature: float) -> None:
        super().__init__(seed)
        self.temperature = temperature

    @property
    def temperature(self) -> float:
        return self._temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        self._temperature = check_real("temperature", value, 0, MAX_TEMPERATURE)

    @abc.abstractmethod
    def logits(self, views: Views) -> Array:
        """[rows, 35], before masking."""

    def probabilities(self, view: View | Views) -> Array:
        """Give the probability with which the agent plays each action.

        Args:
            view: The `View` of a seat on move, or the `Views` of many games.

        Returns:
            An array of shape `[35]` for one view, and `[rows, 35]` for many.

        Raises:
            ValueError: If the seat is not on move, or if the network's logits are not finite.
        """
        if not isinstance(view, Views):
            return np.asarray(self._for_one(self.probabilities, view))
        values = np.empty((len(view), NUM_ACTIONS))
        values[:] = self.logits(view)
        if not _to_probabilities(values, view.action_mask, max(self._temperature, _COLDEST)):
            raise ValueError("the network's logits for the legal actions are not finite")
        return values

    def act_batch(self, views: Views) -> Array:
        probabilities, actions = self.probabilities(check_views(views)), np.zeros(len(views), int)
        _draw(probabilities, views.random(), actions)
        return actions


@kernel(nogil=False)
def _draw(probabilities: Array, draws: Array, actions: Array) -> None:
    for row, chances in enumerate(probabilities[: len(actions)]):
        total = bound = 0.0
        for chance in chances:
            total += chance
        for chance in chances:
            bound += chance
            actions[row] += bound <= draws[row, 0] * total


@kernel
def _to_probabilities(values: Array, masks: Array, temperature: float) -> bool:
    """From logits, in place. Return whether every row's best legal logit is finite."""
    for row in range(len(values)):
        best, total = -math.inf, 0.0
        for action in range(NUM_ACTIONS):
            if masks[row, action] and values[row, action] > best:
                best = values[row, action]
        for action in range(NUM_ACTIONS):
            logit, weight = values[row, action], 0.0
            if masks[row, action]:
                weight = math.exp((logit - best) / temperature)
            values[row, action], total = weight, total + weight
        if not total >= 1:  # the best has the weight 1, unless it is infinite or a logit is NaN
            return False
        for action in range(NUM_ACTIONS):
            values[row, action] /= total
    return True
