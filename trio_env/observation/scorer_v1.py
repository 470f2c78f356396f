"""The inputs `scorer-v1`: features of each number, each action and the game.

They come from a view, through the belief and the action values. No feature names a seat, a place or
a number, so the same weights play every table. Saved policies read them, so they are frozen, and
tests pin them: better features are a new set of inputs.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.structs import Array, Struct, floats, struct
from trio_env.engine.actions import DECLINE, OFFER, action_for
from trio_env.engine.rules import (
    can_reveal,
    cards_left,
    count_trios,
    open_connections,
    side_of,
    win_by,
)
from trio_env.engine.state import (
    BY_NUMBER,
    FIRST_MIDDLE,
    MATCH,
    MAX_PLACES,
    MISS,
    NOBODY,
    NUM_SOURCES,
    RECENT_EVENTS,
    SWAPPING,
    SWAPS,
    TOP_NUMBER,
    UNDECIDED,
)
from trio_env.knowledge.action_values import action_values_of
from trio_env.knowledge.evidence import MIDDLE
from trio_env.knowledge.modes import mark_mode
from trio_env.knowledge.odds import twin_of
from trio_env.knowledge.offers import is_at_an_end
from trio_env.knowledge.recall import copies_in, known_next_card, one_copy
from trio_env.observation.encoders import relative_seat
from trio_env.observation.features import ROWS, FeatureShape

# What another seat is to the viewer. Several seats can be OTHER; their features are pooled by max.
NEXT, PREVIOUS, OTHER, PARTNER = range(4)
BY_ROLE = ("f4", 4)

NUMBER_FEATURES = struct(
    **floats("in_play", "is_seven", "is_target", "near_low", "near_high", "wins", "connections"),
    **floats("loose", "best_chance", "root_chance", "own_at_end", "own_near_end", "own_shown"),
    **floats("buried", "outlook", "if_shown", "if_own_shown"),
    own=("f4", 2),
    reachable=("f4", 3),
    public=("f4", 3),
    wins_for=BY_ROLE,
    at_their_end=BY_ROLE,  # the chance of a loose copy there
    all_at_their_end=BY_ROLE,
    # What their recent choices hint at, which the belief leaves out.
    left_lying=BY_ROLE,  # copies that were public when they last began a turn
    opened_with=BY_ROLE,  # they began a turn with this number on purpose
    missed_on=BY_ROLE,  # cards face up when they missed
    probed_near=BY_ROLE,  # they began blind at the end where this number would be
)
ACTION_FEATURES = struct(
    **floats("considered", "own", "middle", "known", "public", "hand_size", "unknown_in_hand"),
    **floats("matches", "chance", "root_chance", "share_of_best", "wins", "exposure"),
    **floats("regret", "is_best", "offer", "decline", "lands"),
    holder=BY_ROLE,
)
GAME_FEATURES = struct(
    **floats("players", "fair_share", "teams", "swapping", "until_turn", "hand_size"),
    **floats("unseen_middle", "middle_odds", "loose", "stale", "best_value", "own_trios"),
    mode=("f4", 3),
    face_up=("f4", 2),
    their_trios=BY_ROLE,
    their_known_ends=BY_ROLE,
    own_known_ends="f4",
)


def features_with(number_features: np.dtype[Any]) -> tuple[np.dtype[Any], FeatureShape]:
    """The record of one view's inputs, and its shape."""
    features = struct(
        numbers=(number_features, TOP_NUMBER),
        links=("f4", (ROWS, 2, TOP_NUMBER)),  # how far each action shows, and collects, each number
        actions=(ACTION_FEATURES, ROWS),
        game=GAME_FEATURES,
    )
    return features, FeatureShape(
        *(one.itemsize // 4 for one in (number_features, ACTION_FEATURES, GAME_FEATURES))
    )


_FEATURES, SHAPE = features_with(NUMBER_FEATURES)


@compiled
def role_of(view: Struct, seat: int) -> int:
    steps, rules = relative_seat(view, seat), view.public.rules
    if steps == rules.num_sides:
        return PARTNER
    return NEXT if steps == 1 else PREVIOUS if steps == rules.num_players - 1 else OTHER


@compiled
def raise_to(features: Array, role: int, value: float) -> None:
    features[role] = max(features[role], np.float32(value))


@compiled
def _write_numbers(odds: Struct, values: Struct, view: Struct, out: Struct) -> None:
    public, rules, loose = view.public, view.public.rules, odds.loose
    left = rules.top_number
    for side in range(rules.num_sides):
        left -= count_trios(public.trios[side])
    lower = own_lower = 0
    for number in range(1, rules.top_number + 1):
        if public.taken_by[number] != NOBODY:
            continue
        features, held = out.numbers[number - 1], view.hand[number]
        features.in_play, features.is_seven, features.is_target = (
            1,
            number == 7,
            number == public.target,
        )
        features.near_low, features.near_high = 1 / (1 + lower), 1 / (left - lower)
        features.wins = win_by(public, side_of(rules, view.seat), number) != UNDECIDED
        features.connections = open_connections(public, number) / 2
        features.loose = loose[number] / 3
        features.best_chance, features.root_chance = odds.best[number], np.sqrt(odds.best[number])
        depth = min(own_lower, public.hand_sizes[view.seat] - own_lower - held)
        features.own_at_end, features.own_near_end = (
            held * (depth == 0) / 2,
            (held > 0) / (1 + depth),
        )
        features.own_shown = view.recall.hands[view.seat].at_least[number] / 2
        features.buried = (3 - loose[number] - copies_in(odds.reachable, number)) / 2
        features.outlook = values.outlook[number] / 2
        features.if_shown = values.if_shown[number] / 2
        features.if_own_shown = values.if_own_shown[number] / 2
        features.own[0], features.own[1] = held > 0, held > 1
        for copy in range(3):
            features.reachable[copy] = copies_in(odds.reachable, number) > copy
            features.public[copy] = copies_in(odds.public, number) > copy
        for seat in range(rules.num_players):
            if seat != view.seat:
                _write_rival(odds, view, features, number, seat, loose[number])
        lower, own_lower = lower + 1, own_lower + held


@compiled
def _write_rival(
    odds: Struct, view: Struct, features: Struct, number: int, seat: int, loose: int
) -> None:
    role, side = role_of(view, seat), side_of(view.public.rules, seat)
    raise_to(features.wins_for, role, 1.0 * (win_by(view.public, side, number) != UNDECIDED))
    some = every = 0.0
    for copies in range(1, loose + 1):
        every = odds.at_an_end[seat, number, copies]
        some += every
    raise_to(features.at_their_end, role, min(some, 1.0))
    raise_to(features.all_at_their_end, role, min(every, 1.0))


@compiled
def _write_hints(odds: Struct, view: Struct, out: Struct) -> None:
    """Walk back through the recent turns, as far as the last swap."""
    public, lying, face_up, missed = view.public, odds.public, 0, False
    oldest = max(public.num_events - RECENT_EVENTS, 0)
    for index in range(public.num_events - 1, oldest - 1, -1):
        event = public.recent[index % RECENT_EVENTS]
        if event.kind == SWAPS:
            if event.source:
                return
            continue
        is_news = view.recall.was_news[index % RECENT_EVENTS] != 0
        if is_news and copies_in(lying, event.number):
            lying -= one_copy(event.number)
        face_up, missed = (face_up + 1, missed) if event.kind == MATCH else (0, event.kind == MISS)
        before = public.recent[(index - 1) % RECENT_EVENTS]
        if index > 0 and (index == oldest or before.kind == MATCH):
            continue
        if event.seat == view.seat:
            continue
        role, opened = role_of(view, event.seat), out.numbers[event.number - 1]
        on_purpose = not is_news or event.source >> 1 == event.seat
        raise_to(opened.opened_with, role, 1.0 * on_purpose)
        raise_to(opened.missed_on, role, missed * face_up / 2)
        for number in range(1, BY_NUMBER):
            features = out.numbers[number - 1]
            raise_to(features.left_lying, role, max(copies_in(lying, number) - 0.5, 0.0) / 1.5)
            if not on_purpose and event.source < FIRST_MIDDLE and missed:
                nearness = features.near_high if event.source & 1 else features.near_low
                raise_to(features.probed_near, role, 1.0 * nearness)


@compiled
def _write_reveals(odds: Struct, values: Struct, view: Struct, out: Struct) -> None:
    public, room, best_chance = view.public, odds.room, np.float64(1e-9)
    for source in range(NUM_SOURCES):
        if not can_reveal(public, source):
            continue
        # The two ends of a single card are alike, as unseen middle cards are.
        is_twin = source < FIRST_MIDDLE and source & 1 and cards_left(public, source >> 1) == 1
        if is_twin or twin_of(odds, view, source) != source:
            continue
        known = known_next_card(public, view.hands, view.recall.middle, source)
        row, holder = action_for(source, view.seat, public.rules.num_players), source >> 1
        features = out.actions[row]
        features.considered, features.known = 1, known != 0
        features.public = (
            known_next_card(public, view.recall.hands, view.recall.middle, source) != 0
        )
        features.middle, features.own = source >= FIRST_MIDDLE, holder == view.seat
        if source < FIRST_MIDDLE and holder != view.seat:
            features.holder[role_of(view, holder)] = 1
            features.hand_size = public.hand_sizes[holder] / MAX_PLACES
            features.unknown_in_hand = room[holder] / MAX_PLACES
        chance = 0.0
        for number in range(1, BY_NUMBER):
            chance += odds.completes[source, number]
            features.wins += odds.completes[source, number] * out.numbers[number - 1].wins
        scale = 1 / np.sqrt(chance + 1e-9)
        for number in range(1, BY_NUMBER):
            out.links[row, 0, number - 1] = odds.shows[source, number]
            out.links[row, 1, number - 1] = odds.completes[source, number] * scale
        features.matches, features.exposure = (
            odds.shows[source, public.target],
            values.exposure[row],
        )
        features.chance, features.root_chance = chance, np.sqrt(chance)
        best_chance = max(best_chance, np.float64(chance))
    for row in range(ROWS):
        out.actions[row].share_of_best = out.actions[row].chance / best_chance


@compiled
def _write_offers(values: Struct, view: Struct, out: Struct) -> None:
    """An offer links to its number, and to the number that it would uncover."""
    decline = out.actions[DECLINE - NUM_SOURCES]
    decline.considered = decline.decline = 1
    for number in range(1, BY_NUMBER):
        if view.hand[number]:
            row = OFFER + number - NUM_SOURCES
            features = out.actions[row]
            features.considered = features.offer = out.links[row, 0, number - 1] = 1
            features.lands = values.lands[number]
            features.public = view.recall.hands[view.seat].at_least[number] > 0
            for other in range(1, BY_NUMBER):
                if view.hand[other] and not is_at_an_end(view.hand, other, 0):
                    out.links[row, 1, other - 1] = is_at_an_end(view.hand, other, number)


@compiled
def _write_game(odds: Struct, values: Struct, view: Struct, out: Struct) -> None:
    public, rules, features, room = view.public, view.public.rules, out.game, odds.room
    features.players, features.fair_share = rules.num_players / 6, 1 / rules.num_sides
    features.teams, features.swapping = rules.teams, public.phase == SWAPPING
    mark_mode(features.mode, rules)
    steps = relative_seat(view, public.turn_player)
    features.until_turn = (rules.num_players - steps) / rules.num_players if steps else 0.0
    features.face_up[0], features.face_up[1] = public.num_face_up > 0, public.num_face_up > 1
    features.hand_size = public.hand_sizes[view.seat] / MAX_PLACES
    features.unseen_middle, features.middle_odds = room[MIDDLE] / MAX_PLACES, 1 / (1 + room[MIDDLE])
    features.stale = min((public.turn - view.recall.last_news_turn) / (2 * rules.num_players), 1.0)
    for seat in range(rules.num_players):
        trios = count_trios(public.trios[side_of(rules, seat)]) / 2
        ends = view.recall.hands[seat].ends
        known_ends = (ends[0] > 0) / 2 + (ends[1] > 0) / 2
        features.loose += room[seat] / 25
        if seat == view.seat:
            features.own_trios, features.own_known_ends = trios, known_ends
        else:
            raise_to(features.their_trios, role_of(view, seat), trios)
            raise_to(features.their_known_ends, role_of(view, seat), known_ends)
    first, best = NUM_SOURCES if public.phase == SWAPPING else 0, -9.0
    for row in range(ROWS):
        if out.actions[row].considered:
            best = max(best, values.action[first + row])
    features.best_value = best / 2
    for row in range(ROWS):
        if out.actions[row].considered:
            regret = best - values.action[first + row]
            out.actions[row].regret, out.actions[row].is_best = np.sqrt(regret), regret < 1e-9


@kernel
def write_features(
    views: Array, rows: Array, all_odds: Array, all_values: Array, features: Array
) -> None:
    for index, row in enumerate(rows):
        view, odds, values, out = views[row], all_odds[index], all_values[index], features[row]
        clear_struct(out)
        _write_numbers(odds, values, view, out)
        _write_hints(odds, view, out)
        if view.public.phase == SWAPPING:
            _write_offers(values, view, out)
        else:
            _write_reveals(odds, values, view, out)
        _write_game(odds, values, view, out)


def encode(views: Array) -> Array:
    """As flat rows that `SHAPE` splits."""
    flat = np.empty((len(views), SHAPE.size), np.float32)
    features = np.ndarray(len(views), _FEATURES, flat)
    for rows, odds, values in action_values_of(views):
        write_features(views, rows, odds, values, features)
    return flat
