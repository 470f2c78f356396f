"""The features from which a view's chances of winning are judged. Seats go in the order of play."""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct, floats, struct
from trio_env.engine.actions import seat_after
from trio_env.engine.rules import count_trios, numbers_left, open_connections, side_of, win_by
from trio_env.engine.state import (
    COPIES,
    MAX_PLACES,
    MAX_SEATS,
    NOBODY,
    SWAPPING,
    TOP_NUMBER,
    UNDECIDED,
)
from trio_env.knowledge.evidence import MIDDLE
from trio_env.knowledge.modes import mark_mode
from trio_env.knowledge.odds import odds_of
from trio_env.knowledge.recall import copies_in

_BY_SEAT = ("f4", MAX_SEATS)  # from the seat whose turn it is
NUMBER_FEATURES = struct(
    **floats("in_play", "is_seven", "is_target", "connections", "near_low", "near_high"),
    **floats("loose", "best_chance", "root_chance", "own", "own_near_end", "wins"),
    reachable=("f4", COPIES),
    public=("f4", COPIES),
    is_viewer=_BY_SEAT,
    wins_for=_BY_SEAT,
    holds=_BY_SEAT,  # the chance of a copy at one of its ends that is not public
    holds_the_rest=_BY_SEAT,  # and of all the copies that are not in public reach
)
GAME_FEATURES = struct(
    **floats("teams", "swapping", "unseen_middle", "middle_odds", "stale", "early"),
    mode=("f4", 3),
    face_up=("f4", 2),
    is_seated=_BY_SEAT,
    is_viewer=_BY_SEAT,
    has_a_trio=_BY_SEAT,
    has_two_trios=_BY_SEAT,
    hand_size=_BY_SEAT,
    known_ends=_BY_SEAT,
)
_FEATURES = struct(numbers=(NUMBER_FEATURES, TOP_NUMBER), game=GAME_FEATURES)
NUMBER_SIZE, GAME_SIZE = NUMBER_FEATURES.itemsize // 4, GAME_FEATURES.itemsize // 4


def features_of(views: Array) -> tuple[Array, Array]:
    """Of VIEW records, as [view, number - 1, NUMBER_SIZE] and [view, GAME_SIZE]."""
    flat = np.zeros((len(views), _FEATURES.itemsize // 4), np.float32)
    for rows, odds in odds_of(views, with_ends=True):
        _write_features(views, rows, odds, np.frombuffer(flat, _FEATURES))
    return flat[:, :-GAME_SIZE].reshape(-1, TOP_NUMBER, NUMBER_SIZE), flat[:, -GAME_SIZE:]


@kernel
def _write_features(views: Array, rows: Array, odds: Array, features: Array) -> None:
    for index, row in enumerate(rows):
        _write_numbers(views[row], odds[index], features[row].numbers)
        _write_game(views[row], odds[index], features[row].game)


@compiled
def _write_numbers(view: Struct, odds: Struct, numbers: Array) -> None:
    public, rules = view.public, view.public.rules
    left, lower, own_lower = numbers_left(public), 0, 0
    for number in range(1, rules.top_number + 1):
        if public.taken_by[number] != NOBODY:
            continue
        features, held = numbers[number - 1], view.hand[number]
        features.in_play, features.is_seven, features.is_target = (
            1,
            number == 7,
            number == public.target,
        )
        features.connections = open_connections(public, number) / 2
        features.near_low, features.near_high = 1 / (1 + lower), 1 / (left - lower)
        features.loose = odds.loose[number] / COPIES
        features.best_chance, features.root_chance = odds.best[number], np.sqrt(odds.best[number])
        depth = min(own_lower, public.hand_sizes[view.seat] - own_lower - held)
        features.own, features.own_near_end = held / 2, (held > 0) / (1 + depth)
        features.wins = win_by(public, side_of(rules, view.seat), number) != UNDECIDED
        for copy in range(COPIES):
            features.reachable[copy] = copies_in(odds.reachable, number) > copy
            features.public[copy] = copies_in(odds.public, number) > copy
        for steps in range(rules.num_players):
            _write_seat(view, odds, number, steps, features)
        lower, own_lower = lower + 1, own_lower + held


@compiled
def _write_seat(view: Struct, odds: Struct, number: int, steps: int, features: Struct) -> None:
    public, rules = view.public, view.public.rules
    seat = seat_after(public.turn_player, steps, rules.num_players)
    features.is_viewer[steps] = seat == view.seat
    features.wins_for[steps] = win_by(public, side_of(rules, seat), number) != UNDECIDED
    secret = _at_an_end(view.hands[seat], number) - _at_an_end(view.recall.hands[seat], number)
    lacking = COPIES - copies_in(odds.public, number) - secret
    some = 1.0 * (secret > 0)
    for copies in range(1, COPIES + 1):
        some += odds.at_an_end[seat, number, copies]
    features.holds[steps] = min(some, 1.0)
    rest = odds.at_an_end[seat, number, min(lacking, COPIES)] if lacking > 0 else 1.0
    features.holds_the_rest[steps] = min(rest, 1.0)


@compiled
def _at_an_end(bounds: Struct, number: int) -> int:
    return int(bounds.at_least[number]) * (number in (bounds.ends[0], bounds.ends[1]))


@compiled
def _write_game(view: Struct, odds: Struct, features: Struct) -> None:
    public, rules = view.public, view.public.rules
    features.teams, features.swapping = rules.teams, public.phase == SWAPPING
    mark_mode(features.mode, rules)
    features.face_up[0], features.face_up[1] = public.num_face_up > 0, public.num_face_up > 1
    features.unseen_middle = odds.room[MIDDLE] / MAX_PLACES
    features.middle_odds = 1 / (1 + odds.room[MIDDLE])
    features.stale = min((public.turn - view.recall.last_news_turn) / (2 * rules.num_players), 1.0)
    features.early = 4 / (4 + public.turn)
    for steps in range(rules.num_players):
        seat = seat_after(public.turn_player, steps, rules.num_players)
        trios, ends = count_trios(public.trios[side_of(rules, seat)]), view.recall.hands[seat].ends
        features.is_seated[steps], features.is_viewer[steps] = 1, seat == view.seat
        features.has_a_trio[steps], features.has_two_trios[steps] = trios > 0, trios > 1
        features.hand_size[steps] = public.hand_sizes[seat] / MAX_PLACES
        features.known_ends[steps] = (ends[0] > 0) / 2 + (ends[1] > 0) / 2
