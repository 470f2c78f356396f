"""The encoders of the levels. They are given a view and nothing else."""

from typing import Any

import numpy as np

from trio_env._native import compiled, compiled_as, inlined, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.counts import THIRD, mark_copies, mark_equal, write_thirds
from trio_env._native.structs import Array, Struct
from trio_env.engine.actions import NUM_ACTIONS, action_for, seat_after
from trio_env.engine.rules import can_reveal, cards_left
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    MAX_PLACES,
    MISS,
    NOBODY,
    NUM_SOURCES,
    RECENT_EVENTS,
    SWAPPING,
    SWAPS,
    TOP_NUMBER,
)
from trio_env.knowledge.modes import mark_mode
from trio_env.knowledge.odds import odds_of, twin_of
from trio_env.knowledge.recall import copies_in, count_reachable, known_next_card
from trio_env.knowledge.view import View, check_view, write_masks
from trio_env.observation.layout import LAYOUTS, observation_layout
from trio_env.observation.odds import write_odds

# Looking a fraction up is quicker than converting and multiplying.
_TWELFTHS = (np.arange(BY_NUMBER) / TOP_NUMBER).astype(np.float32)
_THIRDS = np.arange(COPIES + 1, dtype=np.float32) * THIRD
_WHOLE = np.arange(2, dtype=np.float32)


@compiled
def relative_seat(view: Struct, seat: int) -> int:
    num_players = view.public.rules.num_players
    return seat_after(seat, num_players - view.seat, num_players)


@compiled
def _write_table(view: Struct, out: Struct) -> None:
    clear_struct(out)
    public, rules = view.public, view.public.rules
    out.players[rules.num_players - 2] = out.phase[public.phase] = 1
    mark_mode(out.mode, rules)
    out.teams[0] = rules.teams
    out.on_move[relative_seat(view, public.player)] = 1
    if public.phase == SWAPPING:
        out.next_turn[relative_seat(view, public.turn_player)] = 1
        if view.offer:
            out.offer[view.offer - 1] = 1
    mark_copies(out.hand, view.hand)
    mark_equal(out.numbers_left, public.taken_by, NOBODY)
    for index in range(rules.top_number, TOP_NUMBER):
        out.numbers_left[index] = 0
    for seat in range(rules.num_players):
        row = relative_seat(view, seat)
        mark_equal(out.trios[row], public.taken_by, seat)
        out.hand_sizes[row] = public.hand_sizes[seat] * (1 / MAX_PLACES)
    for place in range(MAX_PLACES):
        out.in_middle[place] = public.in_middle[place]
    for count in range(public.num_face_up):
        source = public.recent[(public.num_events - 1 - count) % RECENT_EVENTS].source
        out.face_up_sources[action_for(source, view.seat, rules.num_players)] += 0.5
        out.face_up_number[public.target - 1] = out.face_up_count[count] = 1
    _write_recent(view, out)


@compiled
def _write_recent(view: Struct, out: Struct) -> None:
    """Between two moves of the viewer each seat has at most one turn, so one row holds it."""
    public, rules = view.public, view.public.rules
    since, row, order = public.events_at_last_move[view.seat], NOBODY, 0
    for index in range(since, public.num_events):
        event = public.recent[index % RECENT_EVENTS]
        if event.kind == SWAPS:
            for steps in range(rules.num_sides):
                team = (view.seat + steps) % rules.num_sides
                out.recent_swaps[row + 1, steps] = (event.source >> team) & 1
            continue
        mover = relative_seat(view, event.seat)
        row, order = mover, (order + 1) * (mover == row)
        out.recent_sources[row, order, action_for(event.source, view.seat, rules.num_players)] = 1
        numbers = out.recent_miss if event.kind == MISS else out.recent_number
        numbers[row, event.number - 1] = 1
    if rules.teams and view.partnership.num_swaps:
        swap = view.partnership.swaps[view.partnership.num_swaps - 1]
        if swap.event >= since:
            out.recent_gave[swap.gave - 1] = out.recent_received[swap.received - 1] = 1


@compiled
def write_recall(view: Struct, out: Struct) -> None:
    _write_table(view, out)
    public, rules, recall = view.public, view.public.rules, view.recall
    for seat in range(rules.num_players):
        row = relative_seat(view, seat)
        bounds = view.hands[seat] if row else recall.hands[seat]
        write_thirds(out.at_least[row], bounds.at_least)
        write_thirds(out.at_most[row], bounds.at_most)
    for steps in range(rules.num_sides if rules.teams else 0):
        team = (view.seat + steps) % rules.num_sides
        write_thirds(out.team_at_least[steps], recall.team_at_least[team])
    # What is unknown is written too, as the number 0: that gives zeros, and spares branches.
    target = public.target if public.target else NOBODY
    reachable = count_reachable(public, view.hands, recall.middle)
    for place in range(MAX_PLACES if rules.middle_size else 0):
        number: Any = np.uint8(recall.middle[place])
        source = FIRST_MIDDLE + place
        out.middle[place, max(number, 1) - 1] = _WHOLE[min(number, 1)]
        _write_known_reveal(out, source, number * (public.face_up[source] == 0), target, reachable)
    for row in range(rules.num_players):
        seat = seat_after(view.seat, row, rules.num_players)
        bounds, face_up = view.hands[seat], public.hand_sizes[seat] - cards_left(public, seat)
        low, high = int(bounds.ends[0]), int(bounds.ends[1])
        if face_up:
            is_left = face_up < public.hand_sizes[seat]
            low = known_next_card(public, view.hands, recall.middle, 2 * seat) * is_left
            high = known_next_card(public, view.hands, recall.middle, 2 * seat + 1) * is_left
        _write_known_reveal(out, 2 * row, low, target, reachable)
        _write_known_reveal(out, 2 * row + 1, high, target, reachable)


@inlined
def _write_known_reveal(out: Struct, action: int, number: int, target: int, tally: int) -> None:
    out.next_number[action] = _TWELFTHS[np.uint8(number)]
    out.next_matches[action] = _WHOLE[int(number == target)]
    out.next_copies[action] = _THIRDS[copies_in(tally, number)]


@compiled
def _write_belief(odds: Struct, view: Struct, out: Struct) -> None:
    write_recall(view, out)
    num_players = view.public.rules.num_players
    for source in range(NUM_SOURCES):
        if can_reveal(view.public, source):
            action, chance = action_for(source, view.seat, num_players), 0.0
            twin = twin_of(odds, view, source)
            for number in range(1, BY_NUMBER):
                out.belief[action, number - 1] = min(odds.shows[twin, number], 1.0)
                chance += odds.completes[twin, number]
            out.trio_chance[action] = min(chance, 1.0)


@kernel
def _write_beliefs(views: Array, rows: Array, odds: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        _write_belief(odds[index], views[row], out[row])


# These levels need no belief, so a kernel can write them game by game as it plays.
PLAIN_LEVELS = {"table": _write_table, "recall": write_recall}
_WRITERS = {LAYOUTS[level]._struct.itemsize: writer for level, writer in PLAIN_LEVELS.items()}


def write_observation(view: Struct, out: Struct) -> None:
    """Write the plain level that `out` has room for. Compiled, the other is left out."""
    _WRITERS[out.itemsize](view, out)


@compiled_as(write_observation)
def _compile_one_level(view: Any, out: Any) -> Any:
    writer = _WRITERS[out.size]
    return lambda view, out: writer(view, out)


@kernel
def _write_observations(views: Array, out: Array) -> None:
    for index in range(len(views)):
        write_observation(views[index], out[index])


FROM_ODDS = {"belief": _write_beliefs, "odds": write_odds}


def encode_views(views: Array, level: str, out: Array | None = None) -> Array:
    """As [rows, size]. `out` is a contiguous float32 array of that shape, to write into."""
    layout = observation_layout(level)
    out = np.empty((len(views), layout.size), np.float32) if out is None else out
    observations = np.frombuffer(out, layout._struct)
    if level in PLAIN_LEVELS:
        _write_observations(views, observations)
    else:
        for rows, odds in odds_of(views):
            FROM_ODDS[level](views, rows, odds, observations)
    return out


def masks_of(views: Array) -> Array:
    masks = np.empty((len(views), NUM_ACTIONS), np.int8)
    write_masks(views, masks)
    return masks


def observe(view: View, level: str = "recall") -> dict[str, Array]:
    """Encode a view as the observation that the environments would give its seat.

    Args:
        view: The view of any seat, on move or not.
        level: "table", "recall", "belief" or "odds".

    Returns:
        A dict with "observation", a float32 array of values from 0 to 1, and "action_mask", an
        int8 array with a 1 for each legal action.

    Raises:
        TypeError: If `view` is not a `View`.
        ValueError: If there is no such level.
    """
    observation = encode_views(check_view(view)._record, level)[0]
    return {"observation": observation, "action_mask": view.action_mask}
