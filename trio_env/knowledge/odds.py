"""From belief to odds: what each reveal may show, and its chance of leading to a trio.

A trio needs all three copies found without a miss, so a turn that succeeds has bet on one exact
way of sharing them among the holders. The chance of a reveal is that of the best bet it starts.
"""

from trio_env.compiling import compiled
from trio_env.engine.copying import clear_struct
from trio_env.engine.rules import can_reveal
from trio_env.engine.state import (
    BY_NUMBER,
    FIRST_MIDDLE,
    MAX_SEATS,
    MAX_TEAMS,
    NOBODY,
    NUM_SOURCES,
)
from trio_env.engine.structs import Struct, struct
from trio_env.knowledge.approximate import approximate_belief
from trio_env.knowledge.evidence import BELIEF, HOLDERS, MIDDLE, write_next_cards
from trio_env.knowledge.recall import count_reachable
from trio_env.knowledge.swaps import COUNTS

ODDS = struct(
    shows=("f8", (NUM_SOURCES, BY_NUMBER)),
    completes=("f8", (NUM_SOURCES, BY_NUMBER)),  # this turn, starting with this source
    best=("f8", BY_NUMBER),  # the same, starting with the best source
    best_in_middle=("f8", BY_NUMBER),  # the same, starting with an unseen middle card
    holds=("f8", (MAX_SEATS, BY_NUMBER, COUNTS)),  # exactly this many loose copies
    holds_at_end=("f8", (FIRST_MIDDLE, BY_NUMBER, COUNTS)),  # and the number is at this end
    reachable="i8",  # a tally of the copies that this seat knows how to reach
    public="i8",  # a tally of the copies that everyone knows how to reach
    share=("i8", HOLDERS),  # working memory
    open_holders=("i8", HOLDERS),  # working memory
)
REASONING = struct(belief=BELIEF, odds=ODDS)


@compiled
def work_out_odds(reasoning: Struct, view: Struct) -> None:
    belief, odds, public = reasoning.belief, reasoning.odds, view.public
    approximate_belief(belief, view)
    clear_struct(odds)
    write_next_cards(belief, view, odds.shows)
    odds.reachable = count_reachable(public, view.hands, view.recall.middle)
    odds.public = count_reachable(public, view.recall.hands, view.recall.middle)
    for seat in range(public.rules.num_players):
        _sum_holdings(belief, odds, view, seat)
    for number in range(1, public.rules.top_number + 1):
        if public.taken_by[number] == NOBODY and (not public.target or number == public.target):
            _weigh_bets(belief, odds, view, number)


@compiled
def _sum_holdings(belief: Struct, odds: Struct, view: Struct, seat: int) -> None:
    room, known_below = belief.evidence.room[seat], 0
    known_in_all = view.public.hand_sizes[seat] - room
    for number in range(1, BY_NUMBER):
        known, span = view.hands[seat].at_least[number], belief.span[seat, number]
        for copies in range(min(belief.evidence.loose[number], room) + 1):
            for below in range(room - copies + 1):
                odds.holds[seat, number, copies] += span[below, copies]
            if known + copies > 0 and known_below == 0:
                odds.holds_at_end[2 * seat, number, copies] = span[0, copies]
            if known + copies > 0 and known_below + known == known_in_all:
                odds.holds_at_end[2 * seat + 1, number, copies] = span[room - copies, copies]
        known_below += known


@compiled
def _weigh_bets(belief: Struct, odds: Struct, view: Struct, number: int) -> None:
    loose, count, total = belief.evidence.loose[number], 0, 0.0
    for index in range(HOLDERS):
        holder = belief.evidence.order[index]
        if belief.evidence.weight[holder, number, 1] > 0:
            odds.open_holders[count] = holder
            count += 1
    # One loop for each loose copy; a loop for a copy that is not loose runs once, idly.
    for first in range(count if loose > 0 else 1):
        for second in range(first, count if loose > 1 else first + 1):
            for third in range(second, count if loose > 2 else second + 1):
                for holder in range(HOLDERS):
                    odds.share[holder] = 0
                for copy in range(loose):
                    odds.share[odds.open_holders[(first, second, third)[copy]]] += 1
                weight = 1.0
                for index in range(count):
                    holder = odds.open_holders[index]
                    weight *= belief.claim[holder, number, odds.share[holder]]
                for team in range(MAX_TEAMS):
                    other = belief.evidence.tied_to[team]
                    if other > team:
                        weight *= belief.tie[team, number, odds.share[team], odds.share[other]]
                total += weight
                if weight > 0:
                    _note_bet(belief, odds, view, number, weight)
    odds.best[number] /= total
    for source in range(NUM_SOURCES):
        place = source - FIRST_MIDDLE
        if place < 0:
            odds.completes[source, number] /= total
        elif can_reveal(view.public, source) and view.recall.middle[place] == number:
            odds.completes[source, number] = odds.best[number]
        elif can_reveal(view.public, source) and not view.recall.middle[place]:
            odds.completes[source, number] = odds.best_in_middle[number] / total


@compiled
def _note_bet(belief: Struct, odds: Struct, view: Struct, number: int, weight: float) -> None:
    """Raise the chances of the sources that can start the bet on `odds.share`."""
    public, ends, wanted = view.public, odds.holds_at_end, 0
    for seat in range(MAX_SEATS):
        copies, low, high = odds.share[seat], 2 * seat, 2 * seat + 1
        if view.hands[seat].at_least[number] + copies > public.face_up[low] + public.face_up[high]:
            at_an_end = max(ends[low, number, copies], ends[high, number, copies])
            if at_an_end == 0:
                return
            weight *= at_an_end / odds.holds[seat, number, copies]
            wanted |= 1 << seat
    for found in range(odds.share[MIDDLE]):
        weight *= (odds.share[MIDDLE] - found) / (belief.evidence.room[MIDDLE] - found)
    odds.best[number] = max(odds.best[number], weight)
    if odds.share[MIDDLE]:
        odds.best_in_middle[number] = max(odds.best_in_middle[number], weight)
    for seat in range(MAX_SEATS):
        if (wanted >> seat) & 1:
            copies, low, high = odds.share[seat], 2 * seat, 2 * seat + 1
            scale = weight / max(ends[low, number, copies], ends[high, number, copies])
            for source in (low, high):
                chance = scale * ends[source, number, copies]
                odds.completes[source, number] = max(odds.completes[source, number], chance)
