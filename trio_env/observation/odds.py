"""The encoder of the `odds` level: what each action is likely to bring, and little else."""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.lanes import Scratch
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.actions import action_for, seat_after
from trio_env.engine.rules import (
    can_reveal,
    count_trios,
    open_connections,
    side_of,
    win_by,
)
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    MAX_PLACES,
    MAX_SEATS,
    NUM_SOURCES,
    OVER,
    SWAPPING,
    UNDECIDED,
)
from trio_env.knowledge.modes import mark_mode
from trio_env.knowledge.odds import twin_of
from trio_env.knowledge.recall import copies_in, known_next_card

_AS_GOOD = np.float64(0.999)  # a share of the best chance; below 1, so rounding breaks no tie
_STAKES = struct(
    wins=("f8", BY_NUMBER),  # 1 if that trio would win the game for the viewer's side
    public=("f8", BY_NUMBER),  # copies that everyone can reach / 2, at most 1
    secret=("f8", BY_NUMBER),  # further copies that the viewer can reach / 2
)
_stakes = Scratch(_STAKES)


@compiled
def _write_game(view: Struct, out: Struct) -> None:
    public, rules = view.public, view.public.rules
    out.players[0], out.teams[0] = rules.num_players / MAX_SEATS, rules.teams
    mark_mode(out.mode, rules)
    out.swapping[0] = public.phase == SWAPPING
    out.waiting[0] = public.phase == OVER or public.player != view.seat
    for steps in range(rules.num_sides):
        trios = count_trios(
            public.trios[side_of(rules, seat_after(view.seat, steps, rules.num_players))]
        )
        counts = out.rival_trios if steps else out.own_trios
        for count in range(min(trios, 2)):
            counts[count] = 1
    for count in range(public.num_face_up):
        out.face_up_count[count] = 1
    out.hand_size[0] = public.hand_sizes[view.seat] / MAX_PLACES
    out.stale[0] = min((public.turn - view.recall.last_news_turn) / (2 * rules.num_players), 1.0)


@compiled
def _note_stakes(odds: Struct, view: Struct, stakes: Struct) -> None:
    side = side_of(view.public.rules, view.seat)
    for number in range(1, BY_NUMBER):
        in_public = copies_in(odds.public, number)
        stakes.wins[number] = win_by(view.public, side, number) != UNDECIDED
        stakes.public[number] = min(in_public, 2) / 2
        stakes.secret[number] = max(copies_in(odds.reachable, number) - in_public, 0) / 2


@compiled
def _write_reveal(odds: Struct, view: Struct, source: int, stakes: Struct, out: Struct) -> float:
    """Return its chance of a trio, which `trio_share` holds until the best one is known."""
    public, middle = view.public, view.recall.middle
    trio = win = contested = certainty = gives = gains = 0.0
    for number in range(1, BY_NUMBER):
        shows, completes = odds.shows[source, number], odds.completes[source, number]
        missed = max(shows - completes, 0.0)
        trio += completes
        win += completes * stakes.wins[number]
        contested += completes * stakes.public[number]
        certainty = max(certainty, shows)
        gives += missed * stakes.public[number]
        gains += missed * stakes.secret[number]
    action = action_for(source, view.seat, public.rules.num_players)
    trio = min(trio, 1.0)  # the approximate belief can overshoot
    out.trio_share[action], out.trio_root[action] = trio, np.sqrt(trio)
    out.win_root[action] = np.sqrt(min(win, 1.0))
    out.contested[action] = np.sqrt(min(contested, 1.0))
    out.certainty[action] = min(certainty, 1.0)
    if not known_next_card(public, view.recall.hands, middle, source):
        out.gives[action] = min(gives, 1.0)
    if not known_next_card(public, view.hands, middle, source):
        out.gains[action] = min(gains, 1.0)
    return trio


@compiled
def _write_reveals(odds: Struct, view: Struct, stakes: Struct, out: Struct) -> None:
    public, rules, best = view.public, view.public.rules, 0.0
    _note_stakes(odds, view, stakes)
    for source in range(NUM_SOURCES):
        if can_reveal(public, source) and twin_of(odds, view, source) == source:
            best = max(best, _write_reveal(odds, view, source, stakes, out))
    for action in range(NUM_SOURCES if best > 0 else 0):
        out.trio_share[action] = min(out.trio_share[action] / best, 1.0)
        out.is_best[action] = out.trio_share[action] > _AS_GOOD
    out.best_trio[0] = best
    if public.target:
        out.target_wins[0] = stakes.wins[public.target]
        for steps in range(1, rules.num_sides):
            if win_by(public, (view.seat + steps) % rules.num_sides, public.target) != UNDECIDED:
                out.target_wins[1] = 1
        out.target_public[0] = copies_in(odds.public, public.target) / COPIES
        out.target_links[0] = open_connections(public, public.target) / 2


@compiled
def _next_held(hand: Array, number: int, step: int) -> int:
    """The nearest number in a hand above (`step` 1) or below (-1) `number`, or 0."""
    for other in range(number + step, BY_NUMBER if step > 0 else 0, step):
        if hand[other]:
            return other
    return 0


@compiled
def _write_offers(odds: Struct, view: Struct, out: Struct) -> None:
    rules = view.public.rules
    partner = seat_after(view.seat, rules.num_sides, rules.num_players)
    for number in range(1, BY_NUMBER):
        held = view.hand[number]
        if not held:
            continue
        lands = 0.0
        for end in range(1, BY_NUMBER):
            lands += odds.shows[2 * partner, end] * (number <= end)
            lands += odds.shows[2 * partner + 1, end] * (number >= end)
        lands = min(lands, 1.0)
        lower, higher = _next_held(view.hand, number, -1), _next_held(view.hand, number, 1)
        at_end = min(lower, higher) == 0
        reach = copies_in(odds.reachable, number) - int(at_end) + lands
        out.offer_held[number - 1], out.offer_at_end[number - 1] = held / COPIES, at_end
        out.offer_lands[number - 1], out.offer_reach[number - 1] = lands, min(reach / COPIES, 1.0)
        uncovered = lower + higher
        if at_end and held == 1 and uncovered:
            copies = copies_in(odds.reachable, uncovered)
            if _next_held(view.hand, uncovered, 1 if higher else -1):  # else it is the other end
                copies += view.hand[uncovered]
            out.offer_uncovers[number - 1] = min(copies / COPIES, 1.0)


@kernel
def _write_rows(
    views: Array, rows: Array, all_odds: Array, stakes: Array, observations: Array
) -> None:
    for index, row in enumerate(rows):
        view, odds, out = views[row], all_odds[index], observations[row]
        clear_struct(out)
        _write_game(view, out)
        if view.public.phase == SWAPPING:
            _write_offers(odds, view, out)
        else:
            _write_reveals(odds, view, stakes[0], out)


def write_odds(views: Array, rows: Array, odds: Array, observations: Array) -> None:
    """Of `views[rows]`, as `odds_of` yields them."""
    _write_rows(views, rows, odds, _stakes.array, observations)
