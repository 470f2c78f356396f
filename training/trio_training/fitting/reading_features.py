"""The features that the reader's network takes, of whole games at once."""

from typing import NamedTuple

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array, zeroed
from trio_env.engine.actions import seat_after
from trio_env.engine.state import MAX_SEATS, SWAPS, TOP_NUMBER
from trio_env.knowledge.reading.guesses import GUESSES, make_guesses
from trio_env.knowledge.reading.hand_features import HAND_FEATURES, HAND_SIZE, write_hand_features
from trio_env.knowledge.reading.move_features import (
    MOVE_FEATURES,
    MOVE_SIZE,
    has_chosen,
    write_move_features,
)
from trio_env.knowledge.reading.onlooker import look_at, start_looking


class Choices(NamedTuple):
    """In the order in which they were made, within each game."""

    features: Array  # [choice, number - 1, MOVE_SIZE]
    makers: Array  # [choice, 3]: the game, the seat and the event's index


class Hands(NamedTuple):
    """For each view, the other seats' hands in the order of play."""

    features: Array  # [hand, number - 1, HAND_SIZE]
    holders: Array  # [hand, 3]: the view's row, the seat, and its partner or else itself


def choices_of(onlookers: Array, views: Array, events: Array, stops: Array) -> Choices:
    """Show each game's onlooker its events up to its stop. `views` are any of these games'."""
    count = int(stops.sum() + MAX_SEATS * (events["kind"] == SWAPS).sum())
    features = np.zeros((count, TOP_NUMBER, MOVE_SIZE), np.float32)
    makers, named = (
        np.empty((count, 3), np.int64),
        np.ndarray(features.shape[:2], MOVE_FEATURES, features),
    )
    count = _write_choices(onlookers, views, events, stops, zeroed(1, GUESSES), named, makers)
    return Choices(features[:count], makers[:count])


@kernel
def _write_choices(
    onlookers: Array,
    views: Array,
    events: Array,
    stops: Array,
    guesses: Array,
    features: Array,
    makers: Array,
) -> int:
    count = 0
    for game in range(len(onlookers)):
        onlooker = onlookers[game]
        public, recall = onlooker.state.public, onlooker.recall
        start_looking(onlooker, views[game].public.rules)
        for index in range(stops[game]):
            event = events[game, index]
            make_guesses(guesses[0], public, recall.hands, recall.middle)
            for seat in range(public.rules.num_players):
                if has_chosen(public, event, seat):
                    write_move_features(onlooker, guesses[0], event, seat, features[count])
                    makers[count, 0], makers[count, 1], makers[count, 2] = game, seat, index
                    count += 1
            look_at(onlooker, event)
    return count


def hands_of(onlookers: Array, games: Array, views: Array) -> Hands:
    count = int(views["public"]["rules"]["num_players"].sum()) - len(views)
    features = np.zeros((count, TOP_NUMBER, HAND_SIZE), np.float32)
    holders, named = (
        np.empty((count, 3), np.int64),
        np.ndarray(features.shape[:2], HAND_FEATURES, features),
    )
    _write_hands(onlookers, games, views, zeroed(1, GUESSES), named, holders)
    return Hands(features, holders)


@kernel
def _write_hands(
    onlookers: Array, games: Array, views: Array, guesses: Array, features: Array, holders: Array
) -> None:
    count = 0
    for row, game in enumerate(games):
        view, rules = views[row], views[row].public.rules
        make_guesses(guesses[0], view.public, view.hands, view.recall.middle)
        for steps in range(1, rules.num_players):
            seat = seat_after(view.seat, steps, rules.num_players)
            write_hand_features(view, onlookers[game], guesses[0], seat, features[count])
            holders[count, 0], holders[count, 1] = row, seat
            holders[count, 2] = seat_after(seat, rules.num_sides, rules.num_players)
            count += 1
