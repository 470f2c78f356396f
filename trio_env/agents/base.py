"""What an agent is."""

import abc
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose, root_key
from trio_env.knowledge.view import View, check_view
from trio_env.observation.memories import Memories
from trio_env.observation.views import ROW_KEYS, UNKNOWN_GAME, Views


@runtime_checkable
class Agent(Protocol):
    """Any object with an `act` method is an agent. It does not need to inherit from this class."""

    def act(self, view: View) -> int:
        """Choose a move.

        Args:
            view: All that the seat on move may know.

        Returns:
            One of `view.legal_actions`.
        """
        ...


class _SingleGame:
    """The random draws and the memory with which `BatchAgent.act` serves one game."""

    def __init__(self, seed: int | None) -> None:
        self._rng = np.random.default_rng(int(root_key(seed, Purpose.AGENT)))
        self._row_keys = np.zeros(1, ROW_KEYS)
        self._row_keys["game_key"] = self._rng.bit_generator.random_raw()
        self._row_keys["game_id"] = UNKNOWN_GAME
        self._memories = Memories(1)
        self.lock = threading.RLock()  # several threads may ask, each about its own game

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, lock=threading.RLock())

    def batch_of(self, view: View) -> Views:
        if view.moves_made == 0:
            self._row_keys["game_key"] = self._rng.bit_generator.random_raw()
        self._row_keys["move_key"] = self._rng.bit_generator.random_raw()
        self._row_keys["slot"] = view.seat
        events = view._events.view(np.int32)[None]
        return Views(view._record, self._row_keys.copy(), self._memories, events)


class BatchAgent(abc.ABC):
    """An agent that chooses for many games in one call. A subclass writes `act_batch`.

    The games differ from call to call, so keep what belongs to one game in `views.memory`.

    Args:
        seed: For the random draws of `act`. In a batch, they come from each game's own stream.
    """

    _single_game: _SingleGame | None = None

    def __init__(self, seed: int | None = None) -> None:
        self._single_game = _SingleGame(seed)

    @abc.abstractmethod
    def act_batch(self, views: Views) -> Any:
        """Choose a move in each of many games.

        Args:
            views: The view of the seat on move in each game.

        Returns:
            An array or a list with one legal action for each row of `views`.
        """

    def check_table(self, settings: Settings) -> None:  # noqa: B027
        """Override this to refuse a table before any game starts. By default, all are accepted.

        Args:
            settings: The table at which the agent is about to sit.

        Raises:
            ValueError: If the agent cannot play that table.
        """

    def act(self, view: View) -> int:
        """Choose a move in one game, by calling `act_batch`.

        Args:
            view: The view of the seat on move.

        Returns:
            A legal action.

        Raises:
            TypeError: If `view` is not a `View`.
            ValueError: If its seat is not on move, or if `check_table` refuses its table.
        """
        return int(self._for_one(self.act_batch, view))

    def _for_one(self, ask: Callable[[Views], Any], view: View) -> Any:
        """The answer for a batch that holds only this view."""
        check_view(view)
        if view.phase == "over" or view.player != view.seat:
            raise ValueError(f"seat {view.seat} is not on move in this view, so it has no action")
        self.check_table(view.settings)
        if self._single_game is None:  # a subclass need not call __init__
            self._single_game = _SingleGame(None)
        with self._single_game.lock:
            return ask(self._single_game.batch_of(view))[0]


def plays_in_batches(agent: object) -> TypeGuard[BatchAgent]:
    """Whether `act_batch` speaks for `agent`. It does not once `act` has been replaced."""
    return isinstance(agent, BatchAgent) and getattr(agent.act, "__func__", None) is BatchAgent.act


def check_table(agent: object, settings: Settings) -> None:
    """Raise a ValueError if `agent` says that it cannot play that table."""
    if isinstance(agent, BatchAgent):
        agent.check_table(settings)
