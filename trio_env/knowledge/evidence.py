"""A view, restated as the counting problem that both kinds of belief solve.

Every card that the viewer cannot place is *loose*. Each holder (a hand, or the unseen middle) has
room for a known number of loose cards, and the question is how many of each number it has.
Physical deals are equally likely, so a holder with `k` copies of a number weighs `1 / k!`.
"""

from trio_env.compiling import compiled
from trio_env.engine.actions import seat_after
from trio_env.engine.copying import clear_struct
from trio_env.engine.rules import can_reveal
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    MAX_PLACES,
    MAX_SEATS,
    MAX_TEAMS,
    NOBODY,
    NUM_SOURCES,
)
from trio_env.engine.structs import Array, Struct, struct
from trio_env.knowledge.swaps import COUNTS

MIDDLE = MAX_SEATS
HOLDERS = MAX_SEATS + 1
FILLS = MAX_PLACES + 1
_INVERSE_FACTORIAL = (1.0, 1.0, 1 / 2, 1 / 6)

EVIDENCE = struct(
    loose=("i8", BY_NUMBER),
    room=("i8", HOLDERS),
    order=("i8", HOLDERS),  # the holders from the viewer on, so that its seat changes nothing
    weight=("f8", (HOLDERS, BY_NUMBER, COUNTS)),  # of holding 0 to 3 of the loose copies
    tied_to=("i8", HOLDERS),  # the partner with whom an unseen swap has mixed this hand
)

BELIEF = struct(
    evidence=EVIDENCE,
    tie=("f8", (MAX_TEAMS, BY_NUMBER, COUNTS, COUNTS)),  # a further weight on two tied hands
    # The answer: the probability that a holder has [this many] loose cards below a number,
    # and [this many] loose copies of it. Only entries that fit its room are written.
    span=("f8", (HOLDERS, BY_NUMBER, FILLS, COUNTS)),
    # Working memory of the approximation.
    claim=("f8", (HOLDERS, BY_NUMBER, COUNTS)),
    offer=("f8", (HOLDERS, BY_NUMBER, COUNTS)),
    below=("f8", (HOLDERS, BY_NUMBER, FILLS + COPIES)),
    above=("f8", (HOLDERS, BY_NUMBER, FILLS + COPIES)),
)


@compiled
def gather_evidence(belief: Struct, view: Struct) -> None:
    evidence, public, rules = belief.evidence, view.public, view.public.rules
    clear_struct(evidence)
    for number in range(1, rules.top_number + 1):
        if public.taken_by[number] == NOBODY:
            evidence.loose[number] = COPIES
    for place in range(rules.middle_size):
        if view.recall.middle[place]:
            evidence.loose[view.recall.middle[place]] -= 1
        elif public.in_middle[place]:
            evidence.room[MIDDLE] += 1
    for seat in range(rules.num_players):
        evidence.room[seat] = public.hand_sizes[seat]
        for number in range(1, BY_NUMBER):
            evidence.room[seat] -= view.hands[seat].at_least[number]
            evidence.loose[number] -= view.hands[seat].at_least[number]
    partner = (view.seat + rules.num_sides) % rules.num_players if rules.teams else NOBODY
    for holder in range(HOLDERS):
        evidence.tied_to[holder], evidence.order[holder] = NOBODY, holder
        if holder < rules.num_players:
            evidence.order[holder] = seat_after(view.seat, holder, rules.num_players)
        for number in range(1, BY_NUMBER):
            most, known = min(evidence.loose[number], evidence.room[holder]), 0
            if holder < rules.num_players:
                known = view.hands[holder].at_least[number]
                most = min(most, view.hands[holder].at_most[number] - known)
                if holder == partner:  # cards that were handed over were not dealt to it
                    known -= view.partnership.given[number]
            for copies in range(most + 1):
                evidence.weight[holder, number, copies] = _INVERSE_FACTORIAL[known + copies]
    for team in range(MAX_TEAMS):
        if view.recall.has_swapped[team] and team != view.seat % rules.num_sides:
            _tie_hands(belief, view, team)


@compiled
def _tie_hands(belief: Struct, view: Struct, team: int) -> None:
    evidence, other = belief.evidence, team + view.public.rules.num_sides
    evidence.tied_to[team], evidence.tied_to[other] = other, team
    for number in range(1, BY_NUMBER):
        first, second = view.hands[team].at_least[number], view.hands[other].at_least[number]
        loose = evidence.loose[number]
        for a in range(COUNTS):
            for b in range(COUNTS):
                fit = 1.0 if a + b == 0 else 0.0
                if 0 < loose >= a + b:
                    fit = view.pairs.fit[team, number, first + a, second + b]
                belief.tie[team, number, a, b] = fit


@compiled
def write_hand_place(belief: Struct, view: Struct, seat: int, place: int, out: Array) -> None:
    """The probability of each number at one place of a hand, counted from its low end."""
    room, known_below = belief.evidence.room[seat], 0
    for number in range(1, BY_NUMBER):
        known, chance = view.hands[seat].at_least[number], 0.0
        for copies in range(min(belief.evidence.loose[number], room) + 1):
            first = max(place - known_below - known - copies + 1, 0)
            for below in range(first, min(place - known_below, room - copies) + 1):
                chance += belief.span[seat, number, below, copies]
        out[number] = chance
        known_below += known


@compiled
def write_middle_place(belief: Struct, view: Struct, place: int, out: Array) -> None:
    room, known = belief.evidence.room[MIDDLE], view.recall.middle[place]
    for number in range(1, BY_NUMBER):
        chance = 1.0 if number == known else 0.0
        if not known:
            for copies in range(1, min(belief.evidence.loose[number], room) + 1):
                for below in range(room - copies + 1):
                    chance += belief.span[MIDDLE, number, below, copies] * copies
            chance /= room
        out[number] = chance


@compiled
def write_next_cards(belief: Struct, view: Struct, out: Array) -> None:
    """For each source, the probability of each number being revealed; zeros if it has no card."""
    public, first_unseen = view.public, NOBODY
    for source in range(NUM_SOURCES):
        place = source - FIRST_MIDDLE
        if not can_reveal(public, source):
            for number in range(BY_NUMBER):
                out[source, number] = 0.0
        elif place < 0:
            seat, depth = source >> 1, public.face_up[source]
            from_low = public.hand_sizes[seat] - 1 - depth if source & 1 else depth
            write_hand_place(belief, view, seat, from_low, out[source])
        elif view.recall.middle[place] or first_unseen == NOBODY:
            write_middle_place(belief, view, place, out[source])
            if not view.recall.middle[place]:
                first_unseen = source
        else:
            for number in range(1, BY_NUMBER):
                out[source, number] = out[first_unseen, number]
