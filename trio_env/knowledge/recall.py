"""Perfect recall, kept up to date event by event so that its cost never grows.

Hands are sorted, so all that reveals show of one is a lower and an upper bound on its count of
each number: a low end of 2, 2, 5 means no 1s, two 2s, no 3s or 4s, and at least one 5.
Face-up cards count as still in their hand.
"""

from typing import SupportsInt

import numpy as np

from trio_env._native import compiled, inlined
from trio_env._native.copying import clear_struct
from trio_env._native.counts import highest, how_many, lowest, numbers_above, numbers_held, total
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    MATCH,
    MAX_PLACES,
    MAX_SEATS,
    MAX_TEAMS,
    RECENT_EVENTS,
    TRIO,
)

CLOCK_MASK = 0x7FFF  # turns are noted modulo 32,768
_TALLY_BITS = 4  # a tally packs a count for each number into one integer

BOUNDS = struct(
    at_least=("i1", BY_NUMBER),
    at_most=("i1", BY_NUMBER),
    ends=("i1", 2),  # the lowest and highest card where the bounds settle them, else 0
)

# Public: all of it follows from the public events.
RECALL = struct(
    hands=(BOUNDS, MAX_SEATS),
    middle=("i1", MAX_PLACES),  # 0 where never seen, or gone
    team_at_least=("i1", (MAX_TEAMS, BY_NUMBER)),  # as of the team's latest swap
    has_swapped=("i1", MAX_TEAMS),
    hand_seen_in_turn=("i2", (MAX_SEATS, BY_NUMBER)),
    middle_seen_in_turn=("i2", MAX_PLACES),
    was_news=("i1", RECENT_EVENTS),  # whether each recent event showed something new
    last_news_turn="i4",
)


@compiled
def start_recall(recall: Struct, rules: Struct) -> None:
    clear_struct(recall)
    for seat in range(rules.num_players):
        for number in range(1, rules.top_number + 1):
            recall.hands[seat].at_most[number] = COPIES


@compiled
def close_bounds(bounds: Struct, hand_size: int) -> None:
    """Call after any change: a full hand holds nothing else, and a last open number fills it."""
    room, held = int(hand_size) - total(bounds.at_least), numbers_held(bounds.at_least)
    undecided = numbers_above(bounds.at_most, bounds.at_least)
    if (room == 0) | (how_many(undecided) == 1):
        bounds.at_least[highest(undecided)] += room
        held, undecided = held | undecided * (room > 0), 0
        for number in range(1, BY_NUMBER):
            bounds.at_most[number] = bounds.at_least[number]
    low, high = lowest(held | undecided), highest(held | undecided)
    bounds.ends[0], bounds.ends[1] = low * (held >> low & 1), high * (held >> high & 1)


@compiled
def note_hand_card(bounds: Struct, event: Struct, target: int, face_up: int) -> bool:
    """Tighten one hand's bounds, given its `face_up` cards of `target` from before the event.

    Return whether they changed.
    """
    number = event.number
    copies = face_up + 1 if number == target else 1
    is_news = copies > bounds.at_least[number]
    bounds.at_least[number] = max(copies, bounds.at_least[number])
    if face_up or number != bounds.ends[event.source & 1]:
        first, last = (number + 1, BY_NUMBER) if event.source & 1 else (1, number)
        for passed in range(first, last):
            most = face_up if passed == target else 0
            is_news |= most < bounds.at_most[passed]
            bounds.at_most[passed] = most
    return is_news


@compiled
def note_reveal(recall: Struct, public: Struct, event: Struct, target: int, face_up: int) -> None:
    turn = public.turn if event.kind == MATCH else public.turn - 1
    if event.source >= FIRST_MIDDLE:
        place = event.source - FIRST_MIDDLE
        is_news = recall.middle[place] == 0
        recall.middle[place] = event.number
        recall.middle_seen_in_turn[place] = turn & CLOCK_MASK
    else:
        holder = event.source >> 1
        is_news = note_hand_card(recall.hands[holder], event, target, face_up)
        recall.hand_seen_in_turn[holder, event.number] = turn & CLOCK_MASK
        if is_news and event.kind != TRIO:
            close_bounds(recall.hands[holder], public.hand_sizes[holder])
    recall.was_news[(public.num_events - 1) % RECENT_EVENTS] = is_news
    if is_news or event.kind == TRIO:
        recall.last_news_turn = turn
    if event.kind == TRIO:
        _note_trio(recall, public, event.number)


@compiled
def _note_trio(recall: Struct, public: Struct, number: int) -> None:
    for seat in range(public.rules.num_players):
        recall.hands[seat].at_least[number] = recall.hands[seat].at_most[number] = 0
        close_bounds(recall.hands[seat], public.hand_sizes[seat])
    for place in range(MAX_PLACES):
        if recall.middle[place] == number:
            recall.middle[place] = 0
    for team in range(MAX_TEAMS):
        recall.team_at_least[team, number] = 0


@compiled
def known_card(bounds: Struct, depth: int, from_high_end: int) -> int:
    """The card behind `depth` others at one end of a hand, or 0 if the bounds leave it open."""
    undecided = numbers_above(bounds.at_most, bounds.at_least)
    possible = undecided | numbers_held(bounds.at_least)
    while True:
        number = highest(possible) if from_high_end else lowest(possible)
        depth -= bounds.at_least[number]
        if depth < 0 or not possible or undecided >> number & 1:
            return number * (depth < 0)
        possible ^= 1 << number


@inlined
def known_next_card(public: Struct, hands: Array, middle: Array, source: int) -> int:
    """What revealing `source` is known to show, or 0."""
    if source >= FIRST_MIDDLE:
        return middle[source - FIRST_MIDDLE]
    if not public.face_up[source]:
        return hands[source >> 1].ends[source & 1]
    return known_card(hands[source >> 1], public.face_up[source], source & 1)


@compiled
def count_reachable(public: Struct, hands: Array, middle: Array) -> int:
    """The copies known to lie in the middle or at a hand's end, as a tally for `copies_in`."""
    tally = 0
    for place in range(public.rules.middle_size):
        tally += one_copy(middle[place])
    for seat in range(public.rules.num_players):
        low, high = np.uint8(hands[seat].ends[0]), np.uint8(hands[seat].ends[1])
        tally += int(hands[seat].at_least[low]) * one_copy(low)
        tally += int(hands[seat].at_least[high]) * one_copy(high) * (high != low)
    return tally >> _TALLY_BITS << _TALLY_BITS  # unknown cards were counted as the number 0


@compiled
def one_copy(number: SupportsInt) -> int:
    return 1 << (_TALLY_BITS * int(number))


@compiled
def copies_in(tally: int, number: int) -> int:
    return (tally >> (_TALLY_BITS * int(number))) & COPIES
