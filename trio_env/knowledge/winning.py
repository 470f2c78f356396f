"""A view's chance of winning, by two small networks that were fitted on games among champions.

One says which side will win, if the game is played out. The other says in which turn the game
will end, and so how much of that chance is left before the cap on turns.
"""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from trio_env._native.layers import Linear, mean_and_max
from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.models import FittedModel, ModelKind, Tables
from trio_env.knowledge.view import View, check_view, joined
from trio_env.knowledge.win_features import GAME_SIZE, NUMBER_SIZE, features_of

HORIZON = 64  # turns; a cap that is further away is ignored
_DOUBT = 1e-4  # 0 and 1 are kept for games that are over
_HIDDEN = (
    ("number_first", NUMBER_SIZE, 64),
    ("number_second", 64, 32),
    ("game_first", 2 * 32 + GAME_SIZE, 128),
    ("game_second", 128, 64),
)


class Forecaster(FittedModel):
    def __init__(self, weights: Mapping[str, Array], tables: Tables = None) -> None:
        super().__init__(weights, tables)
        self._layers = {
            name: Linear(weights[f"{name}.weight"], weights[f"{name}.bias"])
            for name in {key.partition(".")[0] for key in weights}
        }

    def logits(self, numbers: Array, game: Array, output: str) -> Array:
        layers = self._layers
        numbers = layers["number_second"](layers["number_first"](numbers, True), True)
        hidden = layers["game_first"](np.concatenate([mean_and_max(numbers), game], 1), True)
        return layers[output](layers["game_second"](hidden, True), False).astype(np.float64)


# Sides and turns are both counted from the current turn.
WIN_MODEL = ModelKind("win-probability", 1, (*_HIDDEN, ("sides", 64, MAX_SEATS)), Forecaster)
LENGTH_MODEL = ModelKind("game-length", 1, (*_HIDDEN, ("turns", 64, HORIZON)), Forecaster)


def win_probability(
    view: View,
    model: str | os.PathLike[str] | None = None,
    *,
    length_model: str | os.PathLike[str] | None = None,
) -> float:
    """Estimate the chance that the view's side wins before the cap on turns.

    The shipped models assume that champions play the rest of the game.

    Args:
        view: The view of any seat, on move or not.
        model: A file that `trio-fit win-probability` made, in place of the shipped model.
        length_model: A file that `trio-fit game-length` made, in place of the shipped model of
            when a game ends. It matters only within 64 turns of the cap.

    Returns:
        The probability. It is exactly 0 or 1 once the game is over, and never before.

    Raises:
        TypeError: If `view` is not a `View`.
        ValueError: If a model cannot be loaded, or was not fitted on the view's table.
    """
    check_view(view)
    winner, length = WIN_MODEL.load(model), LENGTH_MODEL.load(length_model)
    if view.phase == "over":
        return float(view.seat in view.winners)
    return float(win_probabilities(view._record, winner, length)[0])


def win_probability_of_each(views: Sequence[View]) -> Array:
    """`win_probability` by the shipped models, in one pass."""
    chances = win_probabilities(
        joined(view._record for view in views), WIN_MODEL.load(), LENGTH_MODEL.load()
    )
    for row, view in enumerate(views):
        if view.phase == "over":
            chances[row] = view.seat in view.winners
    return chances


def win_probabilities(views: Array, winner: Forecaster, length: Forecaster) -> Array:
    """For VIEW records of games that go on."""
    winner.check_views(views)
    features, public = features_of(views), views["public"]
    sides = public["rules"]["num_sides"][:, None]
    own = (views["seat"] - public["turn_player"])[:, None] % sides
    places = np.arange(MAX_SEATS)
    chances = _share(winner.logits(*features, "sides"), places == own, places < sides)
    turns_left = public["rules"]["max_turns"] - public["turn"]
    if turns_left.min() < HORIZON:
        length.check_views(views)
        turns = np.arange(HORIZON)  # a side can win only in its own turns
        logits = length.logits(*features, "turns")
        chances *= _share(logits, turns < turns_left[:, None], turns % sides == own)
    return np.asarray(np.clip(chances, _DOUBT, 1 - _DOUBT))


def _share(logits: Array, chosen: Array, possible: Array) -> Array:
    """The probability of the `chosen` outcomes, in a softmax over the `possible` ones."""
    logits = np.where(possible, logits, -np.inf)
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray((weights * chosen).sum(1) / weights.sum(1))
