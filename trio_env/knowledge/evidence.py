"""Views, restated as the counting problem that both kinds of belief solve.

Every card that the viewer cannot place is *loose*. Each holder (a hand, or the unseen middle) has
room for a known number of loose cards, and the question is how many of each number it has.
Physical deals are equally likely, so a holder with `k` copies of a number weighs `1 / k!`.

The evidence is of a *block* of views, each in its own lane. They must be of one `kind_of_view`.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled
from trio_env._native.lanes import Row, in_lanes, lanes, spread, where
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.actions import seat_after
from trio_env.engine.state import BY_NUMBER, COPIES, MAX_PLACES, MAX_SEATS, MAX_TEAMS, NOBODY
from trio_env.knowledge.recall import copies_in, one_copy
from trio_env.knowledge.swaps import COUNTS

MIDDLE = MAX_SEATS
HOLDERS = MAX_SEATS + 1
FILLS = MAX_PLACES + 1
FIRST_ROW = np.zeros(1, np.int64)  # the rows of a block with a single view


def evidence_struct(count: int) -> np.dtype[Any]:
    """For a block of `count` views: LANES, or 1."""
    return struct(
        **in_lanes(
            count,
            loose=(BY_NUMBER,),
            room=(HOLDERS,),
            known=(MAX_SEATS, BY_NUMBER),  # the copies that are known to be in each hand
            at_most=(MAX_SEATS, BY_NUMBER),
            given=(BY_NUMBER,),  # of the partner's known copies, those that the viewer handed over
            weight=(HOLDERS, BY_NUMBER, COUNTS),  # of holding 0 to 3 of the loose copies
            tie=(MAX_TEAMS, BY_NUMBER, COUNTS, COUNTS),  # a further weight on two tied hands
        ),
        # The rest holds for all lanes. It fills three rows, so that what follows stays aligned.
        order=("i8", HOLDERS),  # the holders from the viewer on, so that its seat changes nothing
        tied_to=("i8", HOLDERS),  # the partner with whom an unseen swap has mixed this hand
        most_room=("i8", HOLDERS),  # in any lane
        num_players="i8",
        num_holders="i8",  # the players and the middle
        partner="i8",
    )


# What either kind of belief answers for one view: the probability that a holder has [this many]
# loose cards below a number, and [this many] loose copies of it.
SPANS_SHAPE = (HOLDERS, BY_NUMBER, FILLS, COUNTS)


@compiled
def _is_tied(view: Struct, team: int) -> bool:
    return view.recall.has_swapped[team] != 0 and team != view.seat % view.public.rules.num_sides


@compiled
def kind_of_view(view: Struct) -> int:
    """Below 1,024. Views of one kind have the same holders, in the same order, tied alike."""
    rules = view.public.rules
    kind = (2 * rules.num_players + rules.teams) * MAX_SEATS + view.seat
    for team in range(MAX_TEAMS):
        kind = 2 * kind + _is_tied(view, team)
    return kind


@compiled
def lanes_in(evidence: Struct) -> int:
    return int(evidence.room.shape[1])


@compiled
def view_in_lane(views: Array, rows: Array, lane: int) -> Struct:
    """The block holds `views[rows]`. Spare lanes repeat the last one."""
    return views[rows[min(lane, len(rows) - 1)]]


@compiled
def gather_evidence(evidence: Struct, views: Array, rows: Array) -> None:
    _seat_holders(evidence, views[rows[0]])
    for lane in range(lanes_in(evidence)):
        _read_view(evidence, view_in_lane(views, rows, lane), lane)
    loose, room, known = lanes(evidence.loose), lanes(evidence.room), lanes(evidence.known)
    for seat in range(evidence.num_players):
        for number in range(1, BY_NUMBER):
            room[seat] -= known[seat, number]
            loose[number] -= known[seat, number]
    for index in range(evidence.num_holders):
        _weigh_holder(evidence, evidence.order[index])
    for team in range(MAX_TEAMS):
        for lane in range(lanes_in(evidence) if evidence.tied_to[team] > team else 0):
            _tie_hands(evidence, view_in_lane(views, rows, lane), team, lane)


@compiled
def _seat_holders(evidence: Struct, view: Struct) -> None:
    players, sides = view.public.rules.num_players, view.public.rules.num_sides
    evidence.num_players, evidence.num_holders = players, players + 1
    evidence.partner = seat_after(view.seat, sides, players) if sides < players else NOBODY
    for index in range(HOLDERS):
        evidence.order[index] = seat_after(view.seat, index, players) if index < players else MIDDLE
        evidence.tied_to[index] = NOBODY
    for team in range(MAX_TEAMS):
        if _is_tied(view, team):
            evidence.tied_to[team], evidence.tied_to[team + sides] = team + sides, team


@compiled
def _read_view(evidence: Struct, view: Struct, lane: int) -> None:
    """`loose` and the hands' `room` still include the cards known to be in hands."""
    public, in_middle, unseen = view.public, 0, 0
    for place in range(MAX_PLACES):
        is_seen = view.recall.middle[place] != 0
        in_middle += is_seen * one_copy(view.recall.middle[place])
        unseen += public.in_middle[place] - is_seen
    evidence.room[MIDDLE, lane] = unseen
    for number in range(1, BY_NUMBER):
        in_play = (number <= public.rules.top_number) & (public.taken_by[number] == NOBODY)
        evidence.loose[number, lane] = COPIES * in_play - copies_in(in_middle, number)
    for number in range(1, BY_NUMBER if public.rules.teams else 0):
        evidence.given[number, lane] = view.partnership.given[number]
    for seat in range(public.rules.num_players):
        evidence.room[seat, lane], bounds = public.hand_sizes[seat], view.hands[seat]
        for number in range(1, BY_NUMBER):
            evidence.known[seat, number, lane] = bounds.at_least[number]
            evidence.at_most[seat, number, lane] = bounds.at_most[number]


@compiled
def _inverse_factorial(count: Row) -> Row:
    return where(count < 2, 1.0, where(count == 2, spread(1 / 2, count), 1 / 6))


@compiled
def _weigh_holder(evidence: Struct, holder: int) -> None:
    room, weight, most_room = lanes(evidence.room)[holder], lanes(evidence.weight), 0.0
    for lane in range(lanes_in(evidence)):
        most_room = max(most_room, evidence.room[holder, lane])
    evidence.most_room[holder] = int(most_room)
    for number in range(1, BY_NUMBER):
        loose, dealt, spare = lanes(evidence.loose)[number], spread(0, room), spread(COPIES, room)
        if holder != MIDDLE:
            dealt = lanes(evidence.known)[holder, number]
            spare = lanes(evidence.at_most)[holder, number] - dealt
        if holder == evidence.partner:
            dealt = dealt - lanes(evidence.given)[number]
        for copies in range(COUNTS):
            fits = (copies <= loose) & (copies <= room) & (copies <= spare)
            weight[holder, number, copies] = where(fits, _inverse_factorial(dealt + copies), 0.0)


@compiled
def _tie_hands(evidence: Struct, view: Struct, team: int, lane: int) -> None:
    first, second = view.hands[team].at_least, view.hands[evidence.tied_to[team]].at_least
    for number in range(1, BY_NUMBER):
        loose = evidence.loose[number, lane]
        for a in range(COUNTS):
            for b in range(COUNTS - a):
                fit = 1.0 if a + b == 0 else 0.0
                if 0 < loose >= a + b:
                    fit = view.pairs.fit[team, number, first[number] + a, second[number] + b]
                evidence.tie[team, number, a, b, lane] = fit
