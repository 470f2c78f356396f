"""What each move is worth, in trios, looking one round ahead. `bayes` plays the best one."""

from trio_env.agents.swapping import offer_value, partner_of
from trio_env.compiling import compiled
from trio_env.engine.actions import DECLINE, NUM_ACTIONS, OFFER, action_for, seat_after
from trio_env.engine.rules import CONNECTIONS, can_reveal, count_trios, win_by
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    MAX_SEATS,
    NOBODY,
    NUM_SOURCES,
    SIMPLE,
    SPICY,
    SWAPPING,
    UNDECIDED,
)
from trio_env.engine.structs import Struct, clear_struct, struct
from trio_env.knowledge.odds import REASONING, work_out_odds
from trio_env.knowledge.recall import copies_in, known_next_card

# CONSTANTS
TUNE = dict(
    win=4.0,
    second=1.3,
    spicy_base=0.15,
    link=0.5,
    harm=1.0,
    guess=0.2,
    blocking=0.5,
    caution=0.5,
    own=0.02,
    decline=-0.05,
    curiosity=0.0,
    half=0.0,
    inference=1.0,
    partner=1.0,
)

VALUES = struct(
    worth=("f8", (MAX_SEATS, BY_NUMBER)),  # of each trio to each side
    outlook=("f8", BY_NUMBER),  # what each number should bring the viewer in the coming round
    if_shown=("f8", BY_NUMBER),  # the change in that if an unseen copy is shown
    if_own_shown=("f8", BY_NUMBER),  # the change if one of the viewer's own is shown
    lands=("f8", BY_NUMBER),  # the chance that a card given to the partner lies at an end
    exposure=("f8", NUM_ACTIONS),  # the part of an action's value that comes from what it shows
    action=("f8", NUM_ACTIONS),
)
APPRAISAL = struct(reasoning=REASONING, values=VALUES, w=struct(**dict.fromkeys(TUNE, "f8")))


@compiled
def appraise(appraisal: Struct, view: Struct) -> None:
    """Fill in `values`. Only the legal actions' entries mean anything."""
    work_out_odds(appraisal.reasoning, view)
    odds, values, public = appraisal.reasoning.odds, appraisal.values, view.public
    w = appraisal.w
    clear_struct(values)
    for number in range(1, public.rules.top_number + 1):
        if public.taken_by[number] != NOBODY:
            continue
        for side in range(public.rules.num_sides):
            values.worth[side, number] = _trio_worth(w, public, side, number)
        mine, known = copies_in(odds.reachable, number), copies_in(odds.public, number)
        now = values.outlook[number] = _outlook(appraisal, view, number, mine, known)
        values.if_shown[number] = _outlook(appraisal, view, number, mine + 1, known + 1) - now
        values.if_own_shown[number] = _outlook(appraisal, view, number, mine, known + 1) - now
    if public.phase == SWAPPING:
        _appraise_offers(appraisal, view)
    else:
        _appraise_reveals(appraisal, view)


@compiled
def open_connections(public: Struct, number: int) -> int:
    count = 0
    if public.rules.mode != SIMPLE:
        for other in range(1, public.rules.top_number + 1):
            if (CONNECTIONS[number] >> other) & 1 and public.taken_by[other] == NOBODY:
                count += 1
    return count


@compiled
def _trio_worth(w, public: Struct, side: int, number: int) -> float:
    if win_by(public, side, number) != UNDECIDED:
        return w.win
    links = w.link * open_connections(public, number)
    if public.rules.mode == SPICY:
        return w.spicy_base + links
    return w.second if count_trios(public.trios[side]) else 1.0 + links / 2


@compiled
def _outlook(appraisal: Struct, view: Struct, number: int, mine: int, known: int) -> float:
    """Who takes `number` before the viewer's next turn is over, and what that is worth to it,
    if the viewer can reach `mine` copies and everyone `known`."""
    odds, worth, rules = appraisal.reasoning.odds, appraisal.values.worth, view.public.rules
    w = appraisal.w
    loose = appraisal.reasoning.belief.evidence.loose[number]
    still_loose = (loose - mine + copies_in(odds.reachable, number)) / loose if loose else 0.0
    own_side, outlook, untaken = view.seat % rules.num_sides, 0.0, 1.0
    for steps in range(1, rules.num_players):
        seat = seat_after(view.seat, steps, rules.num_players)
        takes = 1.0
        if known < COPIES:
            ends, lacking = odds.holds_at_end, COPIES - known
            takes = ends[2 * seat, number, lacking] + ends[2 * seat + 1, number, lacking]
            takes = min(takes, 1.0) * max(still_loose, 0.0) * w.inference
            if lacking == 1 and mine < COPIES:
                takes += (1 - takes) * w.guess
        side = seat % rules.num_sides
        stake = w.partner if side == own_side else -w.harm / (rules.num_sides - 1)
        outlook += untaken * takes * stake * worth[side, number]
        untaken *= 1 - takes
    takes = 1.0 if mine >= COPIES else w.guess if mine == COPIES - 1 else w.half * mine
    return outlook + untaken * takes * worth[own_side, number]


@compiled
def _appraise_reveals(appraisal: Struct, view: Struct) -> None:
    odds, values, public = appraisal.reasoning.odds, appraisal.values, view.public
    w = appraisal.w
    worth = values.worth[view.seat % public.rules.num_sides]
    # Cautious players could pass for ever, so after a round without news it takes its best bet.
    stalled = public.turn - view.recall.last_news_turn > public.rules.num_players
    caution = 1e-6 if stalled else 1.0
    for source in range(NUM_SOURCES):
        if not can_reveal(public, source):
            continue
        is_news = not known_next_card(public, view.recall.hands, view.recall.middle, source)
        is_known = known_next_card(public, view.hands, view.recall.middle, source) != 0
        gain = exposure = 0.0
        for number in range(1, BY_NUMBER):
            completes = odds.completes[source, number]
            gain += completes * (worth[number] - w.blocking * values.outlook[number])
            if is_news:
                change = values.if_own_shown[number] if is_known else values.if_shown[number]
                price = w.caution * change + (-w.own if is_known else w.curiosity)
                exposure += (odds.shows[source, number] - completes) * price
        action = action_for(source, view.seat, public.rules.num_players)
        values.exposure[action] = exposure
        values.action[action] = gain + caution * (exposure - 1e-6 * (source >> 1 == view.seat))


@compiled
def _appraise_offers(appraisal: Struct, view: Struct) -> None:
    odds, values, partner = appraisal.reasoning.odds, appraisal.values, partner_of(view)
    w = appraisal.w
    worth = values.worth[view.seat % view.public.rules.num_sides]
    for number in range(1, BY_NUMBER):
        if view.hand[number]:
            lands = 0.0
            for end in range(1, BY_NUMBER):
                lands += odds.shows[2 * partner, end] * (number <= end)
                lands += odds.shows[2 * partner + 1, end] * (number >= end)
            values.lands[number] = lands = min(lands, 1.0)
            values.action[OFFER + number] = offer_value(view, odds.reachable, worth, number, lands)
    values.action[DECLINE] = w.decline
