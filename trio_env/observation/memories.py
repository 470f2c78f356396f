"""What agents and readers remember of a set of games. `Views` reads and writes it."""

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.replay import knowledge_of
from trio_env.knowledge.view import View


class Memory:
    """One agent's memory in each seat of each game, before and after the latest move that it saw.

    With both at hand, the agent can be asked about one move any number of times.
    """

    def __init__(self, agent: object, slots: int, initial: Array) -> None:
        self.agent, self.initial = agent, initial
        self.before = np.empty((slots, *initial.shape), initial.dtype)
        self.before[:] = initial
        self.after = self.before.copy()
        self.game_ids, self.moves = np.full(slots, -1), np.zeros(slots, np.int64)
        self.is_catching_up = False
        self.last_read: Array | None = None  # the row keys of the views that read it last

    def first_unseen(self, slots: Array, game_ids: Array, moves: Array) -> Array:
        """The first move that each slot has not seen. One of another game starts again."""
        is_other = (self.game_ids[slots] != game_ids) | (self.moves[slots] > moves)
        if len(others := slots[is_other]):
            self.after[others], self.moves[others] = self.initial, -1
            self.game_ids[slots] = game_ids
        return np.asarray(self.moves[slots] + 1)

    def read(self, slots: Array, moves: Array) -> Array:
        moved_on = slots[self.moves[slots] != moves]
        self.before[moved_on], self.moves[slots] = self.after[moved_on], moves
        return np.asarray(self.before[slots])


class Memories:
    """They stay with the games, so that one agent can serve several environments at once."""

    def __init__(
        self, games: int, origin: View | None = None, readings: dict[str, Array] | None = None
    ) -> None:
        self.games = games
        self.origin = origin  # the position at which all the games began, if not at a deal
        # By reader. They follow public events only, so all seats and agents can share them.
        self.readings = {} if readings is None else readings
        self._kept: list[Memory] = []  # an agent need not be hashable
        self._latest: dict[int, tuple[int, tuple[bytes, ...]]] = {}  # by seat, for single views

    def find(self, agent: object) -> Memory | None:
        return next((memory for memory in self._kept if memory.agent is agent), None)

    def start(self, agent: object, initial: Array) -> Memory:
        self._kept.append(Memory(agent, self.games * MAX_SEATS, initial))
        return self._kept[-1]

    def game_id_of(self, view: View) -> int:
        """For a view that comes alone. It stays the same while a seat's views go on in one game."""
        game_id, before = self._latest.get(view.seat, (0, ()))
        known = knowledge_of(view)
        game_id += not all(map(bytes.startswith, known, before))
        self._latest[view.seat] = game_id, known
        return game_id
