"""The inputs `events-v1`: a seat's dealt hand and its whole history, as tokens.

A row has six values for the table, and then 256 tokens of kind, seat, place and number. Saved
policies read them, so they are frozen.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.rotation import write_rotated
from trio_env._native.structs import Array, Struct, zeroed
from trio_env.engine.actions import source_of
from trio_env.engine.rules import side_of
from trio_env.engine.state import BY_NUMBER, COPIES, EVENT, MAX_PLACES, RECENT_EVENTS, SWAPS, TRIO
from trio_env.knowledge.event_log import BLOCK

LENGTH, FIELDS, _TABLE_VALUES = 256, 4, 6
SIZE = _TABLE_VALUES + LENGTH * FIELDS
MAX_EVENTS = LENGTH - MAX_PLACES  # of a longer game, the latest are kept
# The kinds of token: 0 is padding, and after a dealt card come the four kinds of event.
_DEALT, _FIRST_EVENT, _KINDS = 1, 2, 6
_NO_BLOCKS, _NO_HISTORIES = zeroed(0, BLOCK), np.zeros((0, 0), EVENT)


def split(rows: Any) -> dict[str, Any]:
    try:  # a test of the shape would stop torch's tracer
        tokens = rows[..., _TABLE_VALUES:].reshape(*rows.shape[:-1], LENGTH, FIELDS)
    except (ValueError, RuntimeError):
        raise ValueError(f"expected rows of {SIZE} values, not shape {tuple(rows.shape)}") from None
    return {"table": rows[..., :_TABLE_VALUES], "tokens": tokens}


@inlined
def _write_events(view: Struct, events: Array, tokens: Array) -> None:
    """Seats, and the ends of their hands, are counted from the viewer, as they are in actions."""
    seat, players = view.seat, view.public.rules.num_players
    steps = (_KINDS - _FIRST_EVENT) | seat << 8 | 2 * seat << 16
    write_rotated(tokens, events, len(events), steps, _KINDS | players << 8 | 2 * players << 16)


@inlined
def _write_logged(view: Struct, blocks: Array, block: int, start: int, tokens: Array) -> None:
    """Write a game's events from `start` on, which lie in its record and in `blocks`."""
    end, events = view.public.num_events, view.public.recent
    for first in range(end - end % RECENT_EVENTS, start - RECENT_EVENTS, -RECENT_EVENTS):
        if first + RECENT_EVENTS <= end:
            events, block = blocks[block].events, blocks[block].previous
        oldest = max(first, start)
        _write_events(
            view, events[oldest - first : end - first], tokens[(oldest - start) * FIELDS :]
        )


@compiled
def _finish_swaps(view: Struct, index: int, token: Array, hand: Array) -> None:
    """Complete the token of event `index`, and take the viewer's swap back in `hand`."""
    rules = view.public.rules
    swapped, teams = source_of(int(token[2]), view.seat, rules.num_players), rules.num_sides
    token[1] = (swapped | swapped << teams) >> side_of(rules, view.seat) & (1 << teams) - 1
    token[2] = 0
    for at in range(view.partnership.num_swaps):
        swap = view.partnership.swaps[at]
        if swap.event == index:
            token[2], token[3] = swap.gave, swap.received
            hand[swap.gave] += 1
            hand[swap.received] -= 1


@compiled
def _go_back(view: Struct, start: int, tokens: Array, hand: Array) -> None:
    """Undo in `hand` the trios and swaps of these tokens, which begin at event `start`."""
    for index in range(view.public.num_events - start):
        kind = tokens[np.uint64(index * FIELDS)]  # an unsigned index needs no test of its sign
        if kind < np.float32(_FIRST_EVENT + TRIO):
            continue
        if kind == _FIRST_EVENT + SWAPS:
            _finish_swaps(view, start + index, tokens[index * FIELDS :], hand)
            continue
        for reveal in range(max(index + 1 - COPIES, 0), index + 1):
            place, number = tokens[reveal * FIELDS + 2], tokens[reveal * FIELDS + 3]
            hand[int(number)] += place < 2  # an end of the viewer's own hand


@compiled
def _write_hand(hand: Array, size: int, tokens: Array) -> None:
    """In a game that is too long, a card that left the hand in a lost event gets the number 0."""
    number = BY_NUMBER - 1
    for card in range(size - 1, -1, -1):
        while number and hand[number] <= 0:
            number -= 1
        hand[number] -= 1
        at = card * FIELDS
        tokens[at], tokens[at + 1], tokens[at + 2], tokens[at + 3] = _DEALT, 0, 0, number


@kernel
def _write(
    views: Array, blocks: Array, histories: Array, places: Array, hand: Array, out: Array
) -> None:
    """The events lie in `blocks`, or else in `histories`. `hand` is working memory."""
    for at in range(len(views)):
        view, row, rules = views[at], out[at], views[at].public.rules
        row[0], row[1], row[2] = rules.num_players, rules.mode, rules.teams
        row[3], row[4], row[5] = rules.top_number, rules.hand_size, rules.trios_to_win
        end, tokens = view.public.num_events, row[_TABLE_VALUES + rules.hand_size * FIELDS :]
        start = max(end - MAX_EVENTS, 0)
        if len(blocks):
            _write_logged(view, blocks, places[at], start, tokens)
        else:
            _write_events(view, histories[places[at]][start:end], tokens)
        padding = tokens[(end - start) * FIELDS :]
        for index in range(len(padding)):
            padding[index] = 0
        for number in range(BY_NUMBER):
            hand[number] = view.hand[number]
        if rules.teams or view.public.hand_sizes[view.seat] < rules.hand_size:
            _go_back(view, start, tokens, hand)
        _write_hand(hand, rules.hand_size, row[_TABLE_VALUES:])


def encode(views: Array, history: Array, places: Array, out: Array | None = None) -> Array:
    """`history` is an event log's blocks, or [row, event] of int32. Each view has a place in it."""
    out = np.empty((len(views), SIZE), np.float32) if out is None else out
    if history.ndim == 2:  # as a copy, since a read-only array would be compiled for anew
        sources = _NO_BLOCKS, np.ndarray(history.shape, EVENT, history.copy())
    else:
        sources = history, _NO_HISTORIES
    _write(views, *sources, places, np.zeros(BY_NUMBER, np.int64), out)
    return out
