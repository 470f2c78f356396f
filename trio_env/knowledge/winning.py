"""A view's chance of winning, by a small network that was fitted on games among champions."""

import os

import numpy as np

from trio_env._native.layers import mean_and_max
from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.models import Layers, ModelKind, linear_layers
from trio_env.knowledge.view import View, check_view
from trio_env.knowledge.win_features import GAME_SIZE, NUMBER_SIZE, facts_of

WIN_MODEL = ModelKind(
    "win-probability",
    1,
    (
        ("number_first", NUMBER_SIZE, 64),
        ("number_second", 64, 32),
        ("game_first", 2 * 32 + GAME_SIZE, 128),
        ("game_second", 128, 64),
        ("sides", 64, MAX_SEATS),  # in the order of play
    ),
    linear_layers,
)
_DOUBT = 1e-4  # 0 and 1 are kept for games that are over


def win_probability(view: View, model: str | os.PathLike[str] | None = None) -> float:
    """The chance that the view's side wins, if champions play on. Any seat, on move or not.

    It is exactly 0 or 1 once the game is over. `model` is a file from `trio-fit win-probability`.
    """
    check_view(view)
    layers = WIN_MODEL.load(model)
    if view.phase == "over":
        return float(view.seat in view.winners)
    return float(win_probabilities(view._record, layers)[0])


def win_probabilities(views: Array, layers: Layers) -> Array:
    """For VIEW records of games that go on."""
    numbers, game = facts_of(views)
    numbers = layers["number_second"](layers["number_first"](numbers, True), True)
    hidden = layers["game_first"](np.concatenate([*mean_and_max(numbers), game], 1), True)
    logits = layers["sides"](layers["game_second"](hidden, True), False).astype(np.float64)
    public = views["public"]
    sides = public["rules"]["num_sides"]
    logits[np.arange(MAX_SEATS) >= sides[:, None]] = -np.inf
    weights = np.exp(logits - logits.max(1, keepdims=True))
    own = weights[np.arange(len(views)), (views["seat"] - public["turn_player"]) % sides]
    return np.asarray(np.clip(own / weights.sum(1), _DOUBT, 1 - _DOUBT))
