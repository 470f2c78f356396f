"""`Views`: what an agent is given to choose for many games in one call."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, struct
from trio_env._util.checks import check_int
from trio_env.engine.state import EVENT, MAX_SEATS
from trio_env.engine.streams import fold_in, uniform
from trio_env.knowledge.event_log import read_events
from trio_env.knowledge.replay import moves_made, replay
from trio_env.knowledge.view import View
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.memories import Memories, Memory

if TYPE_CHECKING:
    from trio_env.knowledge.reading.reader import Reader

# What comes with each view of a batch. It says nothing about any card.
ROW_KEYS = struct(
    game_key="u8",  # a random key that lasts for one seat's game
    move_key="u8",  # a random key for this move alone
    slot="i8",  # game * 6 + seat: tells apart the seats in play at once
    game_id="i8",  # tells apart the games that follow each other in a slot
    shared_key="u8",  # a random key that all seats of one game share
    history_at="i8",  # the game's last block, or its row of events
)
UNKNOWN_GAME = -1  # the `game_id` of a view that comes alone
MAX_DRAWS = 10_000


@compiled
def move_key(game_key: Any, move: Any) -> Any:
    return fold_in(fold_in(game_key, 1 << 32), move)


@kernel(nogil=False)
def _write_draws(row_keys: Array, draws: Array) -> None:
    for row in range(len(draws)):
        for index in range(draws.shape[1]):
            draws[row, index] = uniform(row_keys[row].move_key, index)


class Views:
    """The view of the seat on move in each of many games. It has no path to a hidden card.

    You get one from `BatchEnv.views()`, or as the argument of `BatchAgent.act_batch`. `len(views)`
    is the number of games, and `views[row]` is one game's `View`. Later moves do not change it.
    """

    __slots__ = ("_history", "_memories", "_records", "_row_keys", "_threads")

    def __init__(
        self, records: Array, row_keys: Array, memories: Memories, history: Array | None = None
    ) -> None:
        self._records = records  # VIEW records
        self._row_keys = row_keys
        self._memories = memories
        # An event log's blocks, or [row, event] of int32. The built-in bots need neither.
        self._history: Any = history
        self._threads = 1  # that may share the encoding of these rows

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, row: int) -> View:
        record = self._records.take([operator.index(row)])
        events = self._events([row])[0, : record["public"]["num_events"][0]]
        return View(record, np.frombuffer(events, EVENT))

    def _take(self, rows: Array | slice) -> "Views":
        if isinstance(rows, slice):
            return Views(self._records[rows], self._row_keys[rows], self._memories, self._history)
        records, row_keys = self._records.take(rows), self._row_keys.take(rows)
        return Views(records, row_keys, self._memories, self._history)

    def _events(self, rows: Any) -> Array:
        """A copy of these rows' histories, as [row, event] of int32. It may be too long."""
        places = self._row_keys["history_at"][rows]
        if self._history.ndim == 2:
            return np.asarray(self._history[places])
        return read_events(self._history, places, self._records.take(rows))

    @property
    def seat(self) -> Array:
        """The seat on move in each game."""
        return self._records["seat"].copy()

    @property
    def moves_made(self) -> Array:
        """How many moves each of those seats has made. It is 0 at its first move of a game."""
        return moves_made(self._records)

    @property
    def action_mask(self) -> Array:
        """An int8 array of shape `[rows, 35]`, with 1 for each legal action."""
        return masks_of(self._records)

    def observe(self, level: str = "recall") -> Array:
        """Encode the views as observations.

        Args:
            level: `"table"`, `"recall"`, `"belief"` or `"odds"`.

        Returns:
            A float32 array of shape `[rows, size]`.

        Raises:
            ValueError: If there is no such level.
        """
        return encode_views(self._records, level)

    def _hints(self, reader: "Reader") -> Array:
        memories, keys = self._memories, self._row_keys
        readings = reader.readings_in(memories.readings, memories.games, memories.origin)
        games, game_ids = keys["slot"] // MAX_SEATS, keys["game_id"].copy()
        if self._history.ndim == 2:
            return reader.read(readings, games, game_ids, self._records, self._events(slice(None)))
        return reader.read_on(readings, games, game_ids, self._records, self._events)

    def random(self, count: int = 1) -> Array:
        """Draw random numbers that belong to the move, so that a seed repeats them in any batch.

        Args:
            count: How many to draw for each row, up to 10,000.

        Returns:
            An array of shape `[rows, count]`, with values from 0 up to but not including 1.

        Raises:
            ValueError: If `count` is out of range.
        """
        draws = np.empty((len(self), check_int("count", count, 1, MAX_DRAWS)))
        _write_draws(self._row_keys, draws)
        return draws

    def memory(self, agent: object, initial: Any) -> Array:
        """Get what `agent` remembered at its previous move in each row's game and seat.

        The result is the same however often the agent is asked about this move. If it was not
        asked about some earlier moves, its `act_batch` is first called on the views of those.

        Args:
            agent: The agent whose memory this is, usually `self`.
            initial: The memory at a seat's first move: a number, or an array of any shape.

        Returns:
            A new array of shape `[rows, *initial.shape]`. Pass it to `remember` to keep a change.

        Raises:
            ValueError: If `initial` has another shape than before, or if moves were missed and
                `agent` has no `act_batch` with which to catch up.
        """
        initial, memory = np.asarray(initial), self._memories.find(agent)
        if memory is None:
            memory = self._memories.start(agent, initial)
        elif (shape := memory.initial.shape) != initial.shape:
            raise ValueError(f"this agent's memory has shape {shape}, not {initial.shape}")
        memory.initial = initial
        self._visit(memory)
        return memory.read()

    def remember(self, agent: object, memory: Any) -> None:
        """Keep a memory for the next move of each row's game and seat.

        Args:
            agent: The agent whose memory this is, usually `self`.
            memory: An array of the shape that `memory()` returned.

        Raises:
            ValueError: If `memory()` has never been called, or if the shape or type does not fit.
        """
        kept, memory = self._memories.find(agent), np.asarray(memory)
        if kept is None:
            raise ValueError("call views.memory(agent, initial) before views.remember()")
        if memory.shape != (expected := (len(self), *kept.initial.shape)):
            raise ValueError(f"expected a memory of shape {expected}, not {memory.shape}")
        if not np.can_cast(memory.dtype, dtype := kept.rows.dtype, "same_kind"):
            raise ValueError(f"the memory began as {dtype}, which cannot hold {memory.dtype}")
        if not kept.is_at(self._row_keys):
            self._visit(kept)
        kept.write(memory)

    def _visit(self, memory: Memory) -> None:
        if (game_ids := self._row_keys["game_id"])[0] == UNKNOWN_GAME:
            game_ids[0] = self._memories.game_id_of(self[0])
        if (missed := memory.visit(self._row_keys, self._records)) is not None:
            self._catch_up(memory, np.flatnonzero(missed >= 0), missed[missed >= 0])

    def _catch_up(self, memory: Memory, rows: Array, first_moves: Array) -> None:
        """Ask the agent about the moves that it has missed in these rows."""
        events, keys = self._events(rows), self._row_keys.take(rows)
        keys["history_at"] = np.arange(len(rows))
        memory.is_catching_up = True
        try:
            if not hasattr(memory.agent, "act_batch"):
                raise ValueError(
                    "this memory has missed earlier moves of a game. To let it catch up, give "
                    "views.memory() the agent whose act_batch keeps it, usually self"
                )
            for some, records in replay(self._records.take(rows), events, first_moves):
                row_keys = keys.take(some)
                row_keys["move_key"] = move_key(row_keys["game_key"], moves_made(records))
                memory.agent.act_batch(Views(records, row_keys, self._memories, events))
            memory.visit(self._row_keys, self._records)
        except BaseException:
            memory.forget(keys["slot"])  # a move may be half done
            raise
        finally:
            memory.is_catching_up = False


def check_views(views: object) -> Views:
    if not isinstance(views, Views):
        raise TypeError(
            f"expected Views, not a {type(views).__name__}: get them from BatchEnv.views(), "
            "or call act(view) for one game"
        )
    return views
