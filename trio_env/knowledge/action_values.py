"""What each move is worth, in trios, looking one round ahead. `bayes` plays the best one."""

from collections.abc import Iterator

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.actions import DECLINE, NUM_ACTIONS, OFFER, action_for, seat_after
from trio_env.engine.rules import can_reveal, open_connections, side_of, win_by
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    MAX_SEATS,
    NOBODY,
    NUM_SOURCES,
    SWAPPING,
    UNDECIDED,
)
from trio_env.knowledge.hints import NO_HINTS
from trio_env.knowledge.odds import odds_of, twin_of
from trio_env.knowledge.offers import grip_gained, partner_of
from trio_env.knowledge.recall import copies_in, known_next_card

# Fitted by a random search against `memory` and against earlier settings. Suites pin this play.
_WINNING_TRIO = 5.0
_SPICY_TRIO = 0.35  # before its connections
_CONNECTION = 0.6
_OTHERS_STAKE = 0.7  # how much another seat's trio counts beside one's own
_BLOCKING = 0.5
_CAUTION = 0.35  # the weight of what a lost turn gives away
_SECRECY = 0.02  # the price of showing an unseen card of one's own
_HIDDEN_COPIES = 0.3  # how far to believe that a seat holds the missing copies
_LUCKY_GUESS, _LONG_SHOT = 0.1, 0.05  # the chance of finding one unseen copy, and two
_DECLINING = -0.2  # any swap also blurs what the others know

VALUES = struct(
    worth=("f8", (MAX_SEATS, BY_NUMBER)),  # of each trio to each side
    outlook=("f8", BY_NUMBER),  # what each number should bring the viewer in the coming round
    if_shown=("f8", BY_NUMBER),  # the change in that if an unseen copy is shown
    if_own_shown=("f8", BY_NUMBER),  # the change if one of the viewer's own is shown
    prize=("f8", BY_NUMBER),  # of taking each trio now, which also keeps it from the others
    price=("f8", (2, BY_NUMBER)),  # of ending the turn on each number: unseen, and one's own
    lands=("f8", BY_NUMBER),  # the chance that a card given to the partner lies at an end
    exposure=("f8", NUM_ACTIONS),  # the part of an action's value that comes from what it shows
    action=("f8", NUM_ACTIONS),
)


def action_values_of(views: Array, hints: Array = NO_HINTS) -> Iterator[tuple[Array, Array, Array]]:
    """What `odds_of` yields, and the VALUES too. Only the legal actions' entries mean anything."""
    for rows, odds in odds_of(views, with_ends=True, hints=hints):
        values = np.empty(len(rows), VALUES)
        _write_values(views, rows, odds, values)
        yield rows, odds, values


@kernel
def _write_values(views: Array, rows: Array, odds: Array, values: Array) -> None:
    for index in range(len(rows)):
        _evaluate(odds[index], values[index], views[rows[index]])


@compiled
def _evaluate(odds: Struct, values: Struct, view: Struct) -> None:
    public = view.public
    clear_struct(values)
    for number in range(1, public.rules.top_number + 1):
        if public.taken_by[number] != NOBODY:
            continue
        for side in range(public.rules.num_sides):
            values.worth[side, number] = _trio_worth(public, side, number)
        mine, known = copies_in(odds.reachable, number), copies_in(odds.public, number)
        now = values.outlook[number] = _outlook(odds, values, view, number, mine, known)
        values.if_shown[number] = _outlook(odds, values, view, number, mine + 1, known + 1) - now
        values.if_own_shown[number] = _outlook(odds, values, view, number, mine, known + 1) - now
    if public.phase == SWAPPING:
        _evaluate_offers(odds, values, view)
    else:
        _evaluate_reveals(odds, values, view)


@compiled
def _trio_worth(public: Struct, side: int, number: int) -> float:
    if win_by(public, side, number) != UNDECIDED:
        return _WINNING_TRIO
    links = _CONNECTION * open_connections(public, number)
    if not public.rules.three_trios_win:
        return _SPICY_TRIO + links
    return 1.0 if public.trios[side] else 1.0 + links / 2


@inlined
def _outlook(
    odds: Struct, values: Struct, view: Struct, number: int, mine: int, known: int
) -> float:
    """Who takes `number` before the viewer's next turn is over, and what that is worth to it,
    if the viewer can reach `mine` copies and everyone `known`."""
    worth, rules, loose = values.worth, view.public.rules, odds.loose[number]
    still_loose = (loose - mine + copies_in(odds.reachable, number)) / loose if loose else 0.0
    own_side, outlook, untaken = side_of(rules, view.seat), 0.0, 1.0
    for steps in range(1, rules.num_players):
        seat = seat_after(view.seat, steps, rules.num_players)
        takes = 1.0
        if known < COPIES:
            lacking = COPIES - known
            holds_them = min(odds.at_an_end[seat, number, lacking], 1.0)
            takes = holds_them * max(still_loose, 0.0) * _HIDDEN_COPIES
            if lacking == 1 and mine < COPIES:
                takes += (1 - takes) * _LUCKY_GUESS
        side = side_of(rules, seat)
        stake = 1.0 if side == own_side else -1.0 / (rules.num_sides - 1)
        outlook += untaken * takes * _OTHERS_STAKE * stake * worth[side, number]
        untaken *= 1 - takes
    takes = 1.0 if mine >= COPIES else _LUCKY_GUESS if mine == COPIES - 1 else _LONG_SHOT * mine
    return outlook + untaken * takes * worth[own_side, number]


@compiled
def _evaluate_reveals(odds: Struct, values: Struct, view: Struct) -> None:
    public = view.public
    # Cautious players could pass for ever, so after a round without news it takes its best bet.
    stalled = public.turn - view.recall.last_news_turn > public.rules.num_players
    caution = 1e-6 if stalled else 1.0
    worth = values.worth[side_of(public.rules, view.seat)]
    for number in range(1, BY_NUMBER):
        values.prize[number] = worth[number] - _BLOCKING * min(values.outlook[number], 0.0)
        values.price[0, number] = _CAUTION * values.if_shown[number]
        values.price[1, number] = _CAUTION * values.if_own_shown[number] - _SECRECY
    for source in range(NUM_SOURCES):
        if not can_reveal(public, source):
            continue
        action = action_for(source, view.seat, public.rules.num_players)
        twin = twin_of(odds, view, source)
        if twin != source:
            values.exposure[action] = values.exposure[twin]
            values.action[action] = values.action[twin]
            continue
        is_known = known_next_card(public, view.hands, view.recall.middle, source) != 0
        gain, exposure, price = 0.0, 0.0, values.price[int(is_known)]
        for number in range(1, BY_NUMBER):
            completes = odds.completes[source, number]
            gain += completes * values.prize[number]
            exposure += (odds.shows[source, number] - completes) * price[number]
        if known_next_card(public, view.recall.hands, view.recall.middle, source):
            exposure = 0.0  # everyone knows that card
        values.exposure[action] = exposure
        values.action[action] = gain + caution * (exposure - 1e-6 * (source >> 1 == view.seat))


@compiled
def _evaluate_offers(odds: Struct, values: Struct, view: Struct) -> None:
    partner = partner_of(view)
    worth = values.worth[side_of(view.public.rules, view.seat)]
    for number in range(1, BY_NUMBER):
        if view.hand[number]:
            lands = 0.0
            for end in range(1, BY_NUMBER):
                lands += odds.shows[2 * partner, end] * (number <= end)
                lands += odds.shows[2 * partner + 1, end] * (number >= end)
            values.lands[number] = lands = min(lands, 1.0)
            for held in range(1, BY_NUMBER):
                if view.hand[held]:
                    grip = grip_gained(view, odds.reachable, number, lands, held)
                    values.action[OFFER + number] += worth[held] * grip
    values.action[DECLINE] = _DECLINING
