"""What an agent is."""

import abc
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import Purpose, root_key
from trio_env.knowledge.view import View, check_view
from trio_env.observation.views import ROW_KEYS, Memories, Views


@runtime_checkable
class Agent(Protocol):
    """Anything with this method can play."""

    def act(self, view: View) -> int:
        """One of `view.legal_actions`."""
        ...


class _SingleGame:
    """The random draws and the memory with which `BatchAgent.act` serves one game."""

    def __init__(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(int(root_key(seed, Purpose.AGENT)))
        self._row_keys = np.zeros(1, ROW_KEYS)
        self._row_keys["game_key"] = self._rng.bit_generator.random_raw()
        self._memories = Memories(MAX_SEATS)

    def batch_of(self, view: View) -> Views:
        if view.moves_made == 0:
            self._row_keys["game_key"] = self._rng.bit_generator.random_raw()
        self._row_keys["move_key"] = self._rng.bit_generator.random_raw()
        self._row_keys["slot"] = view.seat
        events = view._events.view(np.int32)[None]
        return Views(view._record, self._row_keys.copy(), self._memories, events)


class BatchAgent(abc.ABC):
    """An agent that chooses for many games in one call. Subclasses write `act_batch`."""

    reads_history = True  # False spares keeping it, but then `views[row]` is not to be had
    _single_game: _SingleGame | None = None

    def __init__(self, seed: int | None = None) -> None:
        """`seed` is for `act`. In a batch, the draws come from each game's own stream."""
        self._single_game = _SingleGame(seed)

    @abc.abstractmethod
    def act_batch(self, views: Views) -> Any:
        """A legal action for each row."""

    def check_table(self, settings: Settings) -> None:  # noqa: B027
        """Raise a ValueError if this agent cannot play that table."""

    def act(self, view: View) -> int:
        return int(self.act_batch(self._batch_of(view))[0])

    def _batch_of(self, view: View) -> Views:
        check_view(view)
        if view.phase == "over" or view.player != view.seat:
            raise ValueError(f"seat {view.seat} is not on move in this view, so it has no action")
        self.check_table(view.settings)
        if self._single_game is None:  # a subclass need not call __init__
            self._single_game = _SingleGame(None)
        return self._single_game.batch_of(view)


def plays_in_batches(agent: object) -> TypeGuard[BatchAgent]:
    """Whether `act_batch` speaks for `agent`. It does not once `act` has been replaced."""
    return isinstance(agent, BatchAgent) and getattr(agent.act, "__func__", None) is BatchAgent.act


def check_table(agent: object, settings: Settings) -> None:
    """Raise a ValueError if `agent` says that it cannot play that table."""
    if isinstance(agent, BatchAgent):
        agent.check_table(settings)
