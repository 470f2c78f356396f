"""The base of agents whose network has a memory."""

import abc

from trio_env._native.structs import Array
from trio_env.agents.softmax import SoftmaxAgent
from trio_env.observation.views import Views


class RecurrentAgent(SoftmaxAgent):
    """It gives the same answer for a view however often it is asked, and whatever it saw before.

    Each seat's memory advances once for each of that seat's moves. Moves that the agent was not
    asked about are replayed from the view's history.
    """

    @abc.abstractmethod
    def blank_memory(self) -> Array | None:
        """One seat's memory at the start of a game, or None for a network without one."""

    @abc.abstractmethod
    def step(self, views: Views, memory: Array | None) -> tuple[Array, Array | None]:
        """The logits, as [rows, 35], and the next memory, from a row of `memory` for each view."""

    def logits(self, views: Views) -> Array:
        if (blank := self.blank_memory()) is None:
            return self.step(views, None)[0]
        logits, memory = self.step(views, views.memory(self, blank))
        views.remember(self, memory)
        return logits
