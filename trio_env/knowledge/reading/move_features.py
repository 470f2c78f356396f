"""The public features of one choice, as they bear on each number.

Unseen middle places are all alike here, so a habit of taking the first one tells nothing.
"""

import numpy as np

from trio_env._native import compiled
from trio_env._native.copying import copy_struct
from trio_env._native.structs import Array, Struct, floats, struct
from trio_env.engine.actions import seat_after
from trio_env.engine.rules import can_reveal, open_connections, side_of, win_by
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    MAX_PLACES,
    MAX_SEATS,
    MISS,
    NOBODY,
    NUM_SOURCES,
    SWAPS,
    TOP_NUMBER,
    TRIO,
    UNDECIDED,
)
from trio_env.knowledge.reading.guesses import guess_shown, open_copies
from trio_env.knowledge.recall import copies_in, known_next_card

_CHOICE = struct(
    **floats("first", "second", "third", "own", "partner", "middle", "known", "known_miss"),
    **floats("missed", "took_trio", "most_in_reach", "left_a_sure_trio", "holder_steps"),
    **floats("matches", "best_match", "appeal", "holder_rate", "stale", "early"),
    **floats("players", "teams", "connecting", "spicy", "mover_rate", "middle_odds"),
    **floats("swapped", "kept"),
)
MOVE_FEATURES = struct(
    choice=_CHOICE,  # the same for every number
    **floats("in_play", "is_seven", "is_target", "was_shown", "wins", "rival_wins", "connections"),
    **floats("near_an_end", "loose", "in_middle", "mover_has", "mover_may_have"),
    **floats("mover_clear", "mover_shows", "mover_clear_there", "mate_shows"),
    **floats("asked_clear", "asked_shows", "asked_root", "others_show", "best_other"),
    **floats("asked_share"),
    in_reach=("f4", COPIES),
)
MOVE_SIZE = MOVE_FEATURES.itemsize // 4
CHOICE_SIZE = _CHOICE.itemsize // 4
_APPEAL = (1.0, 3.0, 9.0, 27.0)  # of a number to a player who sees 0 to 3 copies in public reach


@compiled
def has_chosen(public: Struct, event: Struct, seat: int) -> bool:
    """Whether `seat` had a part in the coming `event`."""
    if event.kind == SWAPS:
        return public.may_swap[side_of(public.rules, seat)] != 0
    return event.seat == seat


@compiled
def write_move_features(
    onlooker: Struct, guesses: Struct, event: Struct, seat: int, numbers: Array
) -> None:
    """Before the onlooker has seen `event`. `numbers` must be zeroed."""
    if event.kind == SWAPS:
        swapped = (event.source >> side_of(onlooker.state.public.rules, seat)) & 1 != 0
        numbers[0].choice.swapped, numbers[0].choice.kept = swapped, not swapped
    else:
        _write_reveal(onlooker, guesses, event, numbers)
    _write_position(onlooker, guesses, seat, numbers)


@compiled
def _write_reveal(onlooker: Struct, guesses: Struct, event: Struct, numbers: Array) -> None:
    public, recall, choice = onlooker.state.public, onlooker.recall, numbers[0].choice
    mover, source, players = int(event.seat), int(event.source), public.rules.num_players
    holder, known = source >> 1, known_next_card(public, recall.hands, recall.middle, source)
    choice.first, choice.second = public.num_face_up == 0, public.num_face_up == 1
    choice.third, choice.own = public.num_face_up == 2, holder == mover
    choice.middle, choice.known = source >= FIRST_MIDDLE, known != 0
    choice.known_miss = known != 0 and public.target != 0 and known != public.target
    choice.missed, choice.took_trio = event.kind == MISS, event.kind == TRIO
    if source < FIRST_MIDDLE and holder != mover:
        steps = (holder - mover + players) % players
        choice.partner, choice.holder_steps = steps == public.rules.num_sides, steps / players
        choice.holder_rate = guesses.rate[holder]
    _compare_sources(onlooker, guesses, event, numbers)
    most = 0
    for number in range(1, public.rules.top_number + 1):
        features = numbers[number - 1]
        features.was_shown = number == event.number
        if public.target in (0, number):
            most = max(most, copies_in(guesses.reachable, number))
        if source < FIRST_MIDDLE and public.taken_by[number] == NOBODY:
            features.asked_clear = guesses.clear[source, number]
            features.mover_clear_there = guesses.clear[2 * mover + (source & 1), number]
    choice.most_in_reach = most / COPIES
    choice.left_a_sure_trio = most == COPIES and copies_in(guesses.reachable, known) < COPIES


@compiled
def _compare_sources(onlooker: Struct, guesses: Struct, event: Struct, numbers: Array) -> None:
    """A choice that public knowledge explains hints at less than one that it doesn't."""
    public, middle, choice = onlooker.state.public, onlooker.recall.middle, numbers[0].choice
    asked, best, unseen_counted = 0.0, 1e-6, False
    for source in range(NUM_SOURCES):
        if not can_reveal(public, source):
            continue
        is_own, appeal = source >> 1 == event.seat, 0.0
        is_unseen = source >= FIRST_MIDDLE and middle[source - FIRST_MIDDLE] == 0
        is_known = known_next_card(public, onlooker.recall.hands, middle, source) != 0
        is_an_option = not (is_own or is_known or (is_unseen and unseen_counted))
        unseen_counted |= is_unseen
        for number in range(1, BY_NUMBER if is_an_option or source == event.source else 0):
            features, shows = numbers[number - 1], guess_shown(guesses, middle, source, number)
            if public.target in (0, number):
                appeal += shows * _APPEAL[copies_in(guesses.reachable, number)]
            if source == event.source:
                features.asked_shows, features.asked_root = shows, np.sqrt(shows)
            if is_an_option:
                features.others_show += shows / 2
                features.best_other = max(features.best_other, np.float32(shows))
        asked = appeal if source == event.source else asked
        best = max(best, appeal)
    for number in range(TOP_NUMBER):
        features = numbers[number]
        most = np.float64(max(features.best_other, features.asked_shows))
        features.asked_share = features.asked_shows / (most + 1e-3)
    choice.appeal = asked / best
    if public.target:
        choice.matches = numbers[public.target - 1].asked_shows
        choice.best_match = numbers[public.target - 1].best_other


@compiled
def _write_position(onlooker: Struct, guesses: Struct, mover: int, numbers: Array) -> None:
    public, rules, choice = onlooker.state.public, onlooker.state.public.rules, numbers[0].choice
    choice.players, choice.teams = rules.num_players / MAX_SEATS, rules.teams
    choice.connecting, choice.spicy = rules.connected_trios_win, not rules.three_trios_win
    quiet_turns = public.turn - onlooker.recall.last_news_turn
    choice.stale, choice.early = (
        min(quiet_turns / rules.num_players, 2.0) / 2,
        4 / (4 + public.turn),
    )
    choice.mover_rate = guesses.rate[mover]
    choice.middle_odds = guesses.unseen / MAX_PLACES
    bounds, mate = (
        onlooker.recall.hands[mover],
        seat_after(mover, rules.num_sides, rules.num_players),
    )
    for number in range(1, TOP_NUMBER + 1):
        features = numbers[number - 1]
        if number > 1:
            copy_struct(features.choice, choice)
        if number > rules.top_number or public.taken_by[number] != NOBODY:
            continue
        features.in_play, features.is_seven, features.is_target = (
            1,
            number == 7,
            number == public.target,
        )
        for side in range(rules.num_sides):
            if win_by(public, side, number) == UNDECIDED:
                continue
            if side == side_of(rules, mover):
                features.wins = 1
            else:
                features.rival_wins = 1
        features.connections = open_connections(public, number) / 2
        rank = guesses.rank[number]
        features.near_an_end = 1 / min(1 + rank, guesses.numbers_left - rank)
        features.loose, features.in_middle = (
            guesses.loose[number] / COPIES,
            guesses.in_middle[number] / 2,
        )
        features.mover_has = bounds.at_least[number] / 2
        features.mover_may_have = open_copies(guesses, bounds, number) > 0
        clear = max(guesses.clear[2 * mover, number], guesses.clear[2 * mover + 1, number])
        features.mover_clear, features.mover_shows = clear, clear * guesses.holds[mover, number]
        if rules.teams:
            clear = max(guesses.clear[2 * mate, number], guesses.clear[2 * mate + 1, number])
            features.mate_shows = clear * guesses.holds[mate, number]
        for copy in range(COPIES):
            features.in_reach[copy] = copies_in(guesses.reachable, number) > copy
