"""What an agent is."""

import abc
from typing import Protocol, runtime_checkable

import numpy as np

from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose, root_key
from trio_env.engine.structs import Array, struct
from trio_env.knowledge.view import View

# What comes with each view of a batch. It says nothing about any card.
TICKET = struct(
    game_luck="u8",  # a random key that lasts for one seat's game
    move_luck="u8",  # a random key for this move alone
    slot="i8",  # tells apart the seats in play at once, for agents that keep a memory
)


@runtime_checkable
class Agent(Protocol):
    """Anything with this method can play."""

    def act(self, view: View) -> int:
        """One of `view.legal_actions`."""
        ...


class BatchAgent(abc.ABC):
    """A built-in agent, which chooses for many games in one compiled call."""

    def __init__(self, seed: int | None = None) -> None:
        self._rng = np.random.default_rng(int(root_key(seed, Purpose.AGENT)))
        self._ticket = np.zeros(1, TICKET)
        self._ticket["game_luck"] = self._rng.bit_generator.random_raw()

    @abc.abstractmethod
    def act_batch(self, views: Array, tickets: Array) -> Array:
        """An action for each VIEW record. It depends on that view and its ticket alone."""

    def check_table(self, settings: Settings) -> None:  # noqa: B027
        """Raise a ValueError if this agent cannot play that table."""

    def act(self, view: View) -> int:
        return int(self.act_batch(view._record, self._ticket_for(view))[0])

    def _ticket_for(self, view: View) -> Array:
        if view.phase == "over" or view.player != view.seat:
            raise ValueError(f"seat {view.seat} is not on move in this view, so it has no action")
        self.check_table(view.settings)
        if view.moves_made == 0:
            self._ticket["game_luck"] = self._rng.bit_generator.random_raw()
        self._ticket["move_luck"] = self._rng.bit_generator.random_raw()
        self._ticket["slot"] = view.seat
        return self._ticket
