"""The reader: a network that follows each seat's choices, and weighs what its hand may hold.

Each choice leaves a *trace* on its maker, for each number. Traces rest on public events alone, so
one `READING` record serves all seats of a game. A viewer then joins them with all that it knows.
"""

from typing import NamedTuple

import numpy as np

from trio_env.compiling import compiled, lean_kernel
from trio_env.engine.actions import seat_after
from trio_env.engine.copying import clear_struct
from trio_env.engine.layers import mean_and_max
from trio_env.engine.rules import side_of
from trio_env.engine.state import MAX_SEATS, RECENT_EVENTS, SWAPS, TOP_NUMBER
from trio_env.engine.structs import Array, Struct, struct, zeroed
from trio_env.knowledge.models import Layers, ModelKind
from trio_env.knowledge.reading.guesses import GUESSES, make_guesses
from trio_env.knowledge.reading.hand_facts import HAND_FACTS, HAND_SIZE, write_hand_facts
from trio_env.knowledge.reading.move_facts import (
    MOVE_FACTS,
    MOVE_SIZE,
    write_reveal_facts,
    write_swap_facts,
)
from trio_env.knowledge.reading.onlooker import ONLOOKER, look_at, start_looking
from trio_env.knowledge.swaps import COUNTS
from trio_env.knowledge.view import View

TRACE = 16  # floats for each seat and number
MOST_KEPT = 0.99  # of a trace by one choice, so that it stays bounded in a game of any length
READER = ModelKind(
    "reading",
    1,
    (
        ("move_first", MOVE_SIZE, 64),
        ("move_second", 64, 2 * TRACE),  # how much to forget, and what to add
        ("hand_first", 2 * TRACE + HAND_SIZE, 64),  # the seat's trace, and its partner's
        ("style", 2 * 64, 32),
        ("style_to_hand", 2 * 32, 32),  # the seat's style, and the mean of the viewer's others
        ("hand_second", 64, 32),
        ("copies", 32, COUNTS),
    ),
)
READING = struct(onlooker=ONLOOKER, traces=("f4", (MAX_SEATS, TOP_NUMBER, TRACE)))
_EVENTS_AT_ONCE, _VIEWS_AT_ONCE = 256, 64  # their hidden layers stay in the processor's cache


class Choices(NamedTuple):
    """In the order in which they were made, within each game."""

    facts: Array  # [choice, number - 1, MOVE_SIZE]
    makers: Array  # [choice, 3]: the slot, the seat and the event's index


class Hands(NamedTuple):
    """For each view, the other seats' hands in the order of play."""

    facts: Array  # [hand, number - 1, HAND_SIZE]
    holders: Array  # [hand, 3]: the view's row, the seat, and its partner or else itself


def read_view(view: View, layers: Layers) -> Array:
    """The hints of one view, from its whole history, as `hints_of` gives them."""
    readings, slots, record = zeroed(1, READING), np.zeros(1, np.int64), view._record
    start(readings, slots, record)
    for first in range(0, len(view._events), _EVENTS_AT_ONCE):
        stop = min(first + _EVENTS_AT_ONCE, len(view._events))
        events = view._events[first:stop].copy()[None]
        _leave_traces(readings, follow(readings, slots, events, np.array([stop])), layers)
    return hints_of(readings, slots, record, layers)


def read_on(readings: Array, slots: Array, views: Array, layers: Layers) -> Array:
    """The same hints for many VIEW records, at the cost of the events since each slot's last call.

    `readings[slots]` follow their games. A slot must be given each view on move of some seat, whose
    first one starts it anew.
    """
    public = views["public"]
    is_new = public["moves_made"][np.arange(len(views)), views["seat"]] == 0
    seen = np.where(is_new, 0, readings["onlooker"]["state"]["public"]["num_events"][slots])
    stops = public["num_events"].copy()
    if ((stops < seen) | (stops > seen + RECENT_EVENTS)).any():
        raise ValueError("a reading has missed some of its seat's views")
    start(readings, slots[is_new], views[is_new])
    hints = np.empty((len(views), MAX_SEATS, TOP_NUMBER, COUNTS), np.float32)
    for first in range(0, len(views), _VIEWS_AT_ONCE):
        rows = slice(first, first + _VIEWS_AT_ONCE)
        choices = follow(readings, slots[rows], public["recent"][rows].copy(), stops[rows])
        _leave_traces(readings, choices, layers)
        hints[rows] = hints_of(readings, slots[rows], views[rows], layers)
    return hints


@lean_kernel
def start(readings: Array, slots: Array, views: Array) -> None:
    for row, slot in enumerate(slots):
        clear_struct(readings[slot])
        start_looking(readings[slot].onlooker, views[row].public.rules)


def follow(readings: Array, slots: Array, events: Array, stops: Array) -> Choices:
    """Show each slot's onlooker the events up to its stop. `events[row]` is a ring of them."""
    count = _most_choices(readings, slots, events, stops)
    facts = np.zeros((count, TOP_NUMBER, MOVE_SIZE), np.float32)
    makers, named = np.empty((count, 3), np.int64), np.ndarray(facts.shape[:2], MOVE_FACTS, facts)
    count = _follow(readings, slots, events, stops, zeroed(1, GUESSES), named, makers)
    return Choices(facts[:count], makers[:count])


@lean_kernel
def _most_choices(readings: Array, slots: Array, events: Array, stops: Array) -> int:
    count = 0
    for row, slot in enumerate(slots):
        for index in range(readings[slot].onlooker.state.public.num_events, stops[row]):
            count += MAX_SEATS if events[row, index % events.shape[1]].kind == SWAPS else 1
    return count


@lean_kernel
def _follow(
    readings: Array,
    slots: Array,
    events: Array,
    stops: Array,
    guesses: Array,
    facts: Array,
    makers: Array,
) -> int:
    count = 0
    for row, slot in enumerate(slots):
        onlooker = readings[slot].onlooker
        public, recall = onlooker.state.public, onlooker.recall
        for index in range(public.num_events, stops[row]):
            event = events[row, index % events.shape[1]]
            make_guesses(guesses[0], public, recall.hands, recall.middle)
            for seat in range(public.rules.num_players):
                if _write_choice(onlooker, guesses[0], event, seat, facts, count):
                    makers[count, 0], makers[count, 1], makers[count, 2] = slot, seat, index
                    count += 1
            look_at(onlooker, event)
    return count


@compiled
def _write_choice(
    onlooker: Struct, guesses: Struct, event: Struct, seat: int, facts: Array, row: int
) -> bool:
    """Whether `seat` had a part in `event`."""
    team = side_of(onlooker.state.public.rules, seat)
    if event.kind == SWAPS and onlooker.state.public.may_swap[team]:
        write_swap_facts(onlooker, guesses, seat, (event.source >> team) & 1 != 0, facts[row])
        return True
    if event.seat == seat:
        write_reveal_facts(onlooker, guesses, event, facts[row])
    return event.seat == seat


def _leave_traces(readings: Array, choices: Choices, layers: Layers) -> None:
    updates = layers["move_second"](layers["move_first"](choices.facts, True), False)
    _update_traces(readings, choices.makers, np.ascontiguousarray(updates))


@lean_kernel
def _update_traces(readings: Array, makers: Array, updates: Array) -> None:
    for row in range(len(makers)):
        traces, seat = readings[makers[row, 0]].traces, makers[row, 1]
        for number in range(TOP_NUMBER):
            for unit in range(TRACE):
                forget, add = updates[row, number, unit], updates[row, number, TRACE + unit]
                keep = np.float32(MOST_KEPT) / (np.float32(1) + forget * forget)
                traces[seat, number, unit] = keep * traces[seat, number, unit] + add


def hands_of(readings: Array, slots: Array, views: Array) -> Hands:
    count = int(views["public"]["rules"]["num_players"].sum()) - len(views)
    facts = np.zeros((count, TOP_NUMBER, HAND_SIZE), np.float32)
    holders, named = np.empty((count, 3), np.int64), np.ndarray(facts.shape[:2], HAND_FACTS, facts)
    _write_hands(readings, slots, views, zeroed(1, GUESSES), named, holders)
    return Hands(facts, holders)


@lean_kernel
def _write_hands(
    readings: Array, slots: Array, views: Array, guesses: Array, facts: Array, holders: Array
) -> None:
    count = 0
    for row, slot in enumerate(slots):
        view, rules = views[row], views[row].public.rules
        make_guesses(guesses[0], view.public, view.hands, view.recall.middle)
        for steps in range(1, rules.num_players):
            seat = seat_after(view.seat, steps, rules.num_players)
            write_hand_facts(view, readings[slot].onlooker, guesses[0], seat, facts[count])
            holders[count, 0], holders[count, 1] = row, seat
            holders[count, 2] = seat_after(seat, rules.num_sides, rules.num_players)
            count += 1


@lean_kernel
def _join(readings: Array, slots: Array, holders: Array, facts: Array, inputs: Array) -> None:
    for hand in range(len(holders)):
        traces = readings[slots[holders[hand, 0]]].traces
        for number in range(TOP_NUMBER):
            for part in range(1 + (holders[hand, 1] != holders[hand, 2])):
                for unit in range(TRACE):
                    value = traces[holders[hand, 1 + part], number, unit]
                    inputs[hand, number, part * TRACE + unit] = value / (np.float32(1) + abs(value))
            for fact in range(HAND_SIZE):
                inputs[hand, number, 2 * TRACE + fact] = facts[hand, number, fact]


def hints_of(readings: Array, slots: Array, views: Array, layers: Layers) -> Array:
    """[view, seat, number - 1, copies]: the log of how well that explains the seat's play."""
    facts, holders = hands_of(readings, slots, views)
    inputs = np.zeros((len(facts), TOP_NUMBER, 2 * TRACE + HAND_SIZE), np.float32)
    _join(readings, slots, holders, facts, inputs)
    hidden, rows = layers["hand_first"](inputs, True), holders[:, 0]
    styles = layers["style"](np.concatenate(mean_and_max(hidden), 1), True)
    others = np.bincount(rows)
    tables = np.add.reduceat(styles, others.cumsum() - others) / others[:, None].astype(np.float32)
    hidden = layers["hand_second"](hidden, False)
    hidden += layers["style_to_hand"](np.concatenate([styles, tables[rows]], 1), False)[:, None]
    hints = np.zeros((len(views), MAX_SEATS, TOP_NUMBER, COUNTS), np.float32)
    hints[rows, holders[:, 1]] = layers["copies"](np.maximum(hidden, 0, out=hidden), False)
    return hints
