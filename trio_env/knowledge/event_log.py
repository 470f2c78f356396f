"""`EventLog`: the public events of many games, at almost no cost until they are read.

A game's record holds its latest 32 events. Each time these are all new, they are copied to a block
that points to the game's block before. Blocks never change, so the place of a game's last block,
together with a view, gives that view's history for good.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.copying import copy_struct
from trio_env._native.structs import Array, Struct, struct, zeroed
from trio_env.engine.state import EVENT, RECENT_EVENTS

BLOCK = struct(previous="i4", events=(EVENT, RECENT_EVENTS))
_SPARE_ROUNDS = 8


@inlined
def has_filled_a_block(public: Struct, events_before: int) -> bool:
    return public.num_events % RECENT_EVENTS == 0 and public.num_events > events_before


@compiled
def write_block(block: Struct, public: Struct, previous: int) -> None:
    block.previous = previous
    for index in range(RECENT_EVENTS):
        copy_struct(block.events[index], public.recent[index])


@kernel
def _compact(counts: Array, last_blocks: Array, blocks: Array, kept: Array) -> None:
    end = 0
    for game in range(len(counts)):
        block, end = last_blocks[game], end + counts[game]
        for place in range(end - 1, end - 1 - counts[game], -1):
            copy_struct(kept[place], blocks[block])
            kept[place].previous, block = place - 1, blocks[block].previous
        last_blocks[game] = end - 1


@kernel
def _read(blocks: Array, last_blocks: Array, views: Array, start: int, events: Array) -> None:
    for row in range(len(views)):
        public, block = views[row].public, last_blocks[row]
        end = public.num_events - public.num_events % RECENT_EVENTS
        for index in range(max(start, end), public.num_events):
            copy_struct(events[row, index - start], public.recent[index - end])
        for first in range(end - RECENT_EVENTS, start - RECENT_EVENTS, -RECENT_EVENTS):
            for index in range(max(start, first), first + RECENT_EVENTS):
                copy_struct(events[row, index - start], blocks[block].events[index - first])
            block = blocks[block].previous


def read_events(blocks: Array, last_blocks: Array, views: Array, start: int = 0) -> Array:
    """The events of VIEW records from `start` on, as [view, event] of int32, padded with zeros."""
    counts = views["public"]["num_events"]
    packed = np.zeros((len(views), max(counts.tolist(), default=0) - start), np.int32)
    _read(blocks, last_blocks, views, start, np.ndarray(packed.shape, EVENT, packed))
    return packed


class EventLog:
    """A game fills at most one block in a round of 32 moves, so each round has a place for each."""

    def __init__(self, games: int) -> None:
        self.last_blocks = np.zeros(games, np.int64)
        self.blocks = zeroed(_SPARE_ROUNDS * games, BLOCK)
        self._first_place, self.moves_left = 0, RECENT_EVENTS

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which slows every compiled call.
        self.__dict__.update(state, blocks=state["blocks"].view(BLOCK))

    def begin_move(self, records: Array) -> int:
        """Call before these GAME records move. Game `i` may then write block `result + i`.

        They may make up to `moves_left` more moves at once, if the caller takes those off it.
        """
        if not self.moves_left:
            self._first_place, self.moves_left = self._first_place + len(records), RECENT_EVENTS
            if self._first_place + len(records) > len(self.blocks):
                self._drop_old_games(records["state"]["public"]["num_events"] // RECENT_EVENTS)
        self.moves_left -= 1
        return self._first_place

    def start_from(self, events: Array) -> None:
        """Give every game this history, as EVENT records."""
        count = len(events) // RECENT_EVENTS
        self._renew(count)
        self.blocks["previous"][:count] = np.arange(count) - 1
        self.blocks["events"][:count] = events[: count * RECENT_EVENTS].reshape(-1, RECENT_EVENTS)
        self.last_blocks[:] = count - 1

    def _drop_old_games(self, counts: Array) -> None:
        blocks = self.blocks
        self._renew(int(counts.sum()))
        _compact(counts, self.last_blocks, blocks, self.blocks)

    def _renew(self, used: int) -> None:
        """A new array, since views that were handed out may still read the old one."""
        self.blocks = zeroed(2 * used + _SPARE_ROUNDS * len(self.last_blocks), BLOCK)
        self._first_place, self.moves_left = used, RECENT_EVENTS
