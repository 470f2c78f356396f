"""`Views`: what an agent is given to choose for many games in one call."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from trio_env._native.structs import Array, struct
from trio_env._util.checks import check_int
from trio_env.engine.state import EVENT, MAX_SEATS
from trio_env.engine.streams import uniform
from trio_env.knowledge.view import View
from trio_env.observation.encoders import encode_views, masks_of

if TYPE_CHECKING:
    from trio_env.knowledge.reading.reader import Reader

# What comes with each view of a batch. It says nothing about any card.
ROW_KEYS = struct(
    game_key="u8",  # a random key that lasts for one seat's game
    move_key="u8",  # a random key for this move alone
    slot="i8",  # tells apart the seats in play at once, for agents that keep a memory
)
MAX_DRAWS = 10_000


class Memories:
    """What agents remember of one set of games, with a row for each seat of each game.

    They stay with the games, so that one agent can serve several environments at once.
    """

    def __init__(self, slots: int, origin: View | None = None) -> None:
        self._slots = slots
        self.origin = origin  # the position at which all the games began, if not at a deal
        self._kept: list[tuple[object, Array]] = []  # an agent need not be hashable
        self.games = max(slots // MAX_SEATS, 1)
        self.readings: dict[str, Array] = {}  # of public events, so all seats and agents share them

    def find(self, agent: object) -> Array | None:
        return next((rows for owner, rows in self._kept if owner is agent), None)

    def start(self, agent: object, initial: Array) -> Array:
        rows = np.full((self._slots, *initial.shape), initial, initial.dtype)
        self._kept.append((agent, rows))
        return rows

    def keep_only(self, agents: list[Any]) -> None:
        staying = set(map(id, agents))
        self._kept = [(owner, rows) for owner, rows in self._kept if id(owner) in staying]


class Views:
    """The view of the seat on move in each of many games. It has no path to a hidden card."""

    __slots__ = ("_events", "_memories", "_records", "_row_keys")

    def __init__(
        self, records: Array, row_keys: Array, memories: Memories, events: Array | None = None
    ) -> None:
        self._records = records  # VIEW records
        self._row_keys = row_keys
        self._memories = memories
        self._events = events  # [row, event], packed as int32; None where no history is kept

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, row: int) -> View:
        if self._events is None:
            raise TypeError(
                "these games keep no history, which a single View needs: "
                "use observe(), or a Game for each"
            )
        record = self._records.take([operator.index(row)])
        events = self._events[row, : record["public"]["num_events"][0]]
        return View(record, events.copy().view(EVENT))

    @property
    def seat(self) -> Array:
        return self._records["seat"].copy()

    @property
    def moves_made(self) -> Array:
        """How many moves each viewer has made. It is 0 at its first move of a game."""
        made = self._records["public"]["moves_made"]
        return np.asarray(made[np.arange(len(self)), self._records["seat"]])

    @property
    def action_mask(self) -> Array:
        return masks_of(self._records)

    def observe(self, level: str = "recall") -> Array:
        """The observations, as [rows, size]."""
        return encode_views(self._records, level)

    def _hints(self, reader: "Reader") -> Array:
        memories, games = self._memories, self._row_keys["slot"] // MAX_SEATS
        games %= memories.games
        if memories.origin is not None:
            reader.start_at(memories.readings, memories.games, memories.origin)
        return reader.read_on(memories.readings, memories.games, games, self._records, self._events)

    def random(self, count: int = 1) -> Array:
        """[rows, count] draws from 0 up to 1. They belong to the move, so a seed repeats them."""
        draws = np.arange(check_int("count", count, 1, MAX_DRAWS), dtype=np.uint64)
        return np.asarray(uniform(self._row_keys["move_key"][:, None], draws))

    def memory(self, agent: object, initial: Any) -> Array:
        """What `agent` last remembered in each row's game and seat; at first, `initial`."""
        initial, slots = np.asarray(initial), self._row_keys["slot"]
        rows = self._memories.find(agent)
        if rows is None:
            rows = self._memories.start(agent, initial)
        elif rows.shape[1:] != initial.shape:
            raise ValueError(f"this agent's memory has shape {rows.shape[1:]}, not {initial.shape}")
        rows[slots[self.moves_made == 0]] = initial
        return np.asarray(rows[slots])

    def remember(self, agent: object, memory: Any) -> None:
        """Keep a row of `memory` for each game and seat, until that seat's next move."""
        rows, memory = self._memories.find(agent), np.asarray(memory)
        if rows is None:
            raise ValueError("call views.memory(agent, initial) before views.remember()")
        if memory.shape != (expected := (len(self), *rows.shape[1:])):
            raise ValueError(f"expected a memory of shape {expected}, not {memory.shape}")
        if not np.can_cast(memory.dtype, rows.dtype, "same_kind"):
            raise ValueError(f"the memory began as {rows.dtype}, which cannot hold {memory.dtype}")
        rows[self._row_keys["slot"]] = memory


def check_views(views: object) -> Views:
    if not isinstance(views, Views):
        raise TypeError(
            f"expected Views, not a {type(views).__name__}: get them from BatchEnv.views(), "
            "or call act(view) for one game"
        )
    return views
