"""From belief to chances, for a block of views: what each reveal may show, and lead to.

A trio needs all three copies found without a miss, so a turn that succeeds has bet on one exact
way of sharing them among the holders. The chance of a reveal is that of the best bet it starts.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined
from trio_env._native.counts import lowest
from trio_env._native.lanes import Row, in_any_lane, in_lanes, lanes, larger, spread, where
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.state import BY_NUMBER, FIRST_MIDDLE, MAX_SEATS, MAX_TEAMS, NOBODY
from trio_env.knowledge.approximate import belief_struct, first_sweep, solve_holder, span
from trio_env.knowledge.evidence import HOLDERS, MIDDLE, gather_evidence, lanes_in, view_in_lane
from trio_env.knowledge.hints import weigh_hints
from trio_env.knowledge.recall import copies_in, one_copy
from trio_env.knowledge.swaps import COUNTS

UNSEEN = FIRST_MIDDLE  # after the hands' ends comes one source for all unseen middle cards


def chances_struct(count: int) -> np.dtype[Any]:
    """For a block of `count` views."""
    return struct(
        belief=belief_struct(count),
        **in_lanes(
            count,
            face_up=(FIRST_MIDDLE,),
            collectable=(BY_NUMBER,),  # 1 if this turn can still take that trio
            shows=(UNSEEN + 1, BY_NUMBER),
            completes=(UNSEEN + 1, BY_NUMBER),  # this turn, starting with this source
            best=(BY_NUMBER,),  # the same, starting with the best source
            holds=(MAX_SEATS, BY_NUMBER, COUNTS),  # exactly this many loose copies
            holds_at_end=(FIRST_MIDDLE, BY_NUMBER, COUNTS),  # and the number is at this end
            at_an_end=(MAX_SEATS, BY_NUMBER, COUNTS),  # the sum of that over both ends
            finds_in_middle=(COUNTS, COUNTS),  # the next try, by [copies there, found already]
            # Of the number in hand, by the loose copies that a bet gives the holder.
            claim=(HOLDERS, COUNTS),
            within_reach=(HOLDERS, COUNTS),  # the chance that they lie at the likelier end
            best_bet=(HOLDERS, COUNTS),
        ),
        open_holders=("i8", HOLDERS),
    )


@compiled
def work_out_chances(chances: Struct, views: Array, hints: Array, rows: Array) -> None:
    """For the block `views[rows]`. `chances` must have been zeroed once."""
    belief, evidence = chances.belief, chances.belief.evidence
    gather_evidence(evidence, views, rows)
    weigh_hints(evidence, hints, rows)
    for lane in range(lanes_in(evidence)):
        _read_turn(chances, view_in_lane(views, rows, lane).public, lane)
    first_sweep(belief)
    for index in range(evidence.num_holders):
        holder = evidence.order[index]
        solve_holder(belief, holder)
        if holder == MIDDLE:
            _sum_middle(chances)
        else:
            _sum_hand(chances, holder)
    for number in range(1, BY_NUMBER):
        if in_any_lane(lanes(chances.collectable)[number] > 0):
            _weigh_bets(chances, number)
        else:
            lanes(chances.best)[number] = 0.0
            for source in range(UNSEEN + 1):
                lanes(chances.completes)[source, number] = 0.0


@compiled
def _read_turn(chances: Struct, public: Struct, lane: int) -> None:
    for source in range(2 * public.rules.num_players):
        chances.face_up[source, lane] = public.face_up[source]
    for number in range(1, BY_NUMBER):
        in_play = (number <= public.rules.top_number) & (public.taken_by[number] == NOBODY)
        fits = (public.target == 0) | (public.target == number)
        chances.collectable[number, lane] = in_play & fits


@compiled
def _sum_middle(chances: Struct) -> None:
    belief, room = chances.belief, lanes(chances.belief.evidence.room)[MIDDLE]
    for number in range(1, BY_NUMBER):
        expected = spread(0, room)
        for copies in range(1, COUNTS):
            for lower in range(belief.evidence.most_room[MIDDLE] - copies + 1):
                expected += span(belief, number, lower, copies) * copies
        lanes(chances.shows)[UNSEEN, number] = expected / larger(room, 1.0)
    for copies in range(COUNTS):
        for found in range(copies):
            chance = (copies - found) / larger(room - found, 1.0)
            lanes(chances.finds_in_middle)[copies, found] = chance


@compiled
def _covers(start: Row, cards: Row, place: Row) -> Row:
    return (start <= place) & (start > place - cards)


@compiled
def _sum_hand(chances: Struct, seat: int) -> None:
    belief, evidence, low, high = chances.belief, chances.belief.evidence, 2 * seat, 2 * seat + 1
    known, room, face_up = lanes(evidence.known), lanes(evidence.room)[seat], lanes(chances.face_up)
    shows, ends = lanes(chances.shows), lanes(chances.holds_at_end)
    known_below, known_in_all = spread(0, room), spread(0, room)
    for number in range(1, BY_NUMBER):
        known_in_all += known[seat, number]
    for number in range(1, BY_NUMBER):
        # The places of the next cards at both ends, leaving out known cards of lower numbers.
        low_place = face_up[low] - known_below
        high_place = room + known_in_all - 1 - face_up[high] - known_below
        shows_low, shows_high = spread(0, room), spread(0, room)
        for copies in range(COUNTS):
            held = known[seat, number] + copies
            holds, as_highest, start = spread(0, room), spread(0, room), spread(0, room)
            for lower in range(evidence.most_room[seat] - copies + 1):
                chance = span(belief, number, lower, copies)
                holds += chance
                shows_low += where(_covers(start, held, low_place), chance, 0.0)
                shows_high += where(_covers(start, held, high_place), chance, 0.0)
                as_highest = where(start == room - copies, chance, as_highest)
                start += 1
            lanes(chances.holds)[seat, number, copies] = holds
            may_be_lowest = (held > 0) & (known_below == 0)
            may_be_highest = (held > 0) & (known_below + known[seat, number] == known_in_all)
            at_low = where(may_be_lowest, span(belief, number, 0, copies), 0.0)
            at_high = where(may_be_highest, as_highest, 0.0)
            ends[low, number, copies], ends[high, number, copies] = at_low, at_high
            lanes(chances.at_an_end)[seat, number, copies] = at_low + at_high
        shows[low, number], shows[high, number] = shows_low, shows_high
        known_below += known[seat, number]


@compiled
def _or_one(divisor: Row) -> Row:
    return where(divisor > 0, divisor, 1.0)


@compiled
def _must_be_asked(chances: Struct, seat: int, number: int, copies: int) -> Row:
    """Whether a hand with that many loose copies has one that is not face up."""
    known, face_up = lanes(chances.belief.evidence.known), lanes(chances.face_up)
    return known[seat, number] + copies > face_up[2 * seat] + face_up[2 * seat + 1]


@compiled
def _at_likelier_end(chances: Struct, seat: int, number: int, copies: int) -> Row:
    ends = lanes(chances.holds_at_end)
    return larger(ends[2 * seat, number, copies], ends[2 * seat + 1, number, copies])


@compiled
def _weigh_bets(chances: Struct, number: int) -> None:
    count, holders = _prepare_bets(chances, number), chances.open_holders
    total = spread(0, lanes(chances.best)[number])
    for loose in range(COUNTS):
        applies = lanes(chances.belief.evidence.loose)[number] == loose
        weight = where(applies, lanes(chances.collectable)[number], 0.0)
        if not in_any_lane(weight > 0):
            continue
        asked = 0  # one bit for each hand that the turn must ask for a known copy, in some lane
        for seat in range(chances.belief.evidence.num_players):
            asked |= in_any_lane(_must_be_asked(chances, seat, number, 0) & applies) << seat
        # One loop for each loose copy; a loop for a copy that is not loose runs once, idly.
        for first in range(count if loose > 0 else 1):
            for second in range(first, count if loose > 1 else first + 1):
                for third in range(second, count if loose > 2 else second + 1):
                    share = (loose > 0) * one_copy(holders[first])
                    share += (loose > 1) * one_copy(holders[second])
                    share += (loose > 2) * one_copy(holders[third])
                    hands = asked | (loose > 0) << holders[first] | (loose > 1) << holders[second]
                    hands = (hands | (loose > 2) << holders[third]) & ~(1 << MIDDLE)
                    total += _weigh_bet(chances, number, count, share, hands, weight)
    _write_completions(chances, number, _or_one(total))


@compiled
def _prepare_bets(chances: Struct, number: int) -> int:
    """Return the number of `open_holders`: those that may hold a loose copy in some lane."""
    evidence, claim, count = chances.belief.evidence, lanes(chances.claim), 0
    for index in range(evidence.num_holders):
        holder = evidence.order[index]
        is_open = lanes(evidence.weight)[holder, number, 1] > 0
        chances.open_holders[count] = holder
        count += in_any_lane(is_open)
        for copies in range(COUNTS):
            claim[holder, copies] = lanes(chances.belief.claim)[holder, number, copies]
            lanes(chances.best_bet)[holder, copies] = 0.0
            lanes(chances.within_reach)[holder, copies] = 0.0
        claim[holder, 0] = where(is_open, claim[holder, 0], 1.0)
    for seat in range(evidence.num_players):
        for copies in range(min(evidence.most_room[seat] + 1, COUNTS)):
            holds = _or_one(lanes(chances.holds)[seat, number, copies])
            chance = _at_likelier_end(chances, seat, number, copies) / holds
            is_asked = _must_be_asked(chances, seat, number, copies)
            lanes(chances.within_reach)[seat, copies] = where(is_asked, chance, 1.0)
    return count


@inlined
def _weigh_bet(
    chances: Struct, number: int, count: int, share: int, hands: int, weight: Row
) -> Row:
    """Return the weight of `share`, a tally of each holder's copies, and note its success.

    `hands` has a bit for each seat that holds a copy. The others have no part in the success.
    """
    evidence, best_bet = chances.belief.evidence, lanes(chances.best_bet)
    for index in range(count):
        holder = chances.open_holders[index]
        weight = weight * lanes(chances.claim)[holder, copies_in(share, holder)]
    for team in range(MAX_TEAMS):
        mate = evidence.tied_to[team]
        if mate > team:
            tie = lanes(evidence.tie)[team, number, copies_in(share, team), copies_in(share, mate)]
            weight = weight * tie
    success, in_middle, left = weight, copies_in(share, MIDDLE), hands
    while left:
        seat, left = lowest(left), left & left - 1
        success = success * lanes(chances.within_reach)[seat, copies_in(share, seat)]
    for found in range(in_middle):
        success = success * lanes(chances.finds_in_middle)[in_middle, found]
    left = hands | 1 << MIDDLE
    while left:
        holder, left = lowest(left), left & left - 1
        copies = copies_in(share, holder)
        best_bet[holder, copies] = larger(best_bet[holder, copies], success)
    return weight


@compiled
def _write_completions(chances: Struct, number: int, total: Row) -> None:
    evidence, best_bet = chances.belief.evidence, lanes(chances.best_bet)
    completes, ends = lanes(chances.completes), lanes(chances.holds_at_end)
    in_middle = larger(larger(best_bet[MIDDLE, 1], best_bet[MIDDLE, 2]), best_bet[MIDDLE, 3])
    completes[UNSEEN, number] = in_middle / total
    lanes(chances.best)[number] = larger(in_middle, best_bet[MIDDLE, 0]) / total
    for seat in range(evidence.num_players):
        low = high = spread(0, total)
        for copies in range(min(evidence.most_room[seat] + 1, COUNTS)):
            bet = where(_must_be_asked(chances, seat, number, copies), best_bet[seat, copies], 0.0)
            scale = bet / _or_one(_at_likelier_end(chances, seat, number, copies))
            low = larger(low, scale * ends[2 * seat, number, copies])
            high = larger(high, scale * ends[2 * seat + 1, number, copies])
        completes[2 * seat, number], completes[2 * seat + 1, number] = low / total, high / total
