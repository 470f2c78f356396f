"""What agents and readers remember of a set of games. `Views` reads and writes it."""

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.replay import knowledge_of
from trio_env.knowledge.view import View

# For each slot: the move that it was last read at, and which of its two rows held the memory then.
_GAME_ID, _MOVE, _ROW, _HAS_NEXT = range(4)
_NO_GAME = -1


@kernel(nogil=False)
def _visit(marks: Array, row_keys: Array, views: Array, may_skip: bool, found: Array) -> int:
    """Move each slot on to its view's move, and return how many have missed moves before that.

    `found` gets each view's row, whether that starts anew, and its first missed move or -1.
    """
    behind = 0
    for at in range(len(views)):
        mark, move = marks[row_keys[at].slot], views[at].public.moves_made[views[at].seat]
        is_new = mark[_GAME_ID] != row_keys[at].game_id or mark[_MOVE] > move
        if is_new:
            mark[_GAME_ID], mark[_MOVE], mark[_HAS_NEXT] = row_keys[at].game_id, -1, 0
        missed = mark[_MOVE] + 1 if mark[_MOVE] + 1 < move and not may_skip else -1
        if missed < 0 and mark[_MOVE] < move:
            mark[_MOVE], mark[_ROW], mark[_HAS_NEXT] = move, mark[_ROW] ^ mark[_HAS_NEXT], 0
        found[0, at], found[1, at], found[2, at] = (
            2 * row_keys[at].slot + mark[_ROW],
            is_new,
            missed,
        )
        behind += missed >= 0
    return behind


class Memory:
    """One agent's memory in each seat of each game, before and after the latest move that it saw.

    With both at hand, the agent can be asked about one move any number of times.
    """

    def __init__(self, agent: object, slots: int, initial: Array) -> None:
        self.agent, self.initial = agent, initial
        self.rows = np.zeros((2 * slots, *initial.shape), initial.dtype)
        self._marks = np.zeros((slots, 4), np.int64)
        self.forget(slice(None))
        self.is_catching_up = False
        self._visited: Array | None = None  # the row keys of the last visit
        self._places: Array = np.zeros(0, np.int64)  # and their places in `rows`

    def visit(self, row_keys: Array, views: Array) -> Array | None:
        """Go to these VIEW records' moves. If some are behind, return each one's first missed."""
        found = np.empty((3, len(views)), np.int64)
        behind = _visit(self._marks, row_keys, views, self.is_catching_up, found)
        self._visited, self._places = row_keys, found[0]
        self.rows[self._places.compress(found[1])] = self.initial
        return found[2] if behind else None

    def is_at(self, row_keys: Array) -> bool:
        return self._visited is row_keys

    def read(self) -> Array:
        return self.rows.take(self._places, 0)

    def write(self, rows: Array) -> None:
        self.rows[self._places ^ 1] = rows
        self._marks[:, _HAS_NEXT][self._places >> 1] = 1

    def forget(self, slots: Array | slice) -> None:
        self._marks[slots, _GAME_ID], self._visited = _NO_GAME, None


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
