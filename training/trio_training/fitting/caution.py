"""`Caution`: the parts of a fit that teach a reader to tell players apart, and to doubt."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.records import GameRecord

_CENTRING = 0.1  # the share of a style unit's mean that each step takes off its bias
_NAMING, _NAMING_RATE, _MOST_NAMES = 0.1, 0.01, 300
_CARE, _MOST_WEIGHT = 3.0, 6.0  # a line-up's weight grows by _CARE for each nat of overconfidence
_MEMORY_IN_VIEWS = 100


class Caution:
    """Call `weights` and `naming_loss` once after each forward pass."""

    def __init__(self, style_layer: Any) -> None:
        style_layer.register_forward_hook(self._centred)
        self._naming = torch.zeros(style_layer.out_features, _MOST_NAMES, requires_grad=True)
        self._adam = torch.optim.Adam([self._naming], _NAMING_RATE)
        self._names: dict[str, int] = {}
        self._styles = torch.empty(0)  # of the latest forward pass
        self._overconfidence: dict[object, float] = defaultdict(float)  # by line-up

    def _centred(self, layer: nn.Linear, _: object, outputs: Tensor) -> Tensor:
        """Left alone, the style units all sink below 0 before their faint signal is found."""
        mean = outputs.mean(0)
        layer.bias.data -= _CENTRING * mean.detach()
        outputs = outputs - mean + mean.detach()
        self._styles = outputs.relu()
        return outputs

    def naming_loss(self, games: Sequence[GameRecord], seats: Array) -> Tensor:
        """Of guessing each hand's player from its style. `games` and `seats` are by hand."""
        self._adam.step()  # on the gradient of the batch before
        self._adam.zero_grad()
        names = (game.agents[seat] for game, seat in zip(games, seats, strict=True))
        labels = [self._names.setdefault(name, len(self._names) % _MOST_NAMES) for name in names]
        guesses = self._styles @ self._naming
        return _NAMING * nn.functional.cross_entropy(guesses, torch.tensor(labels), reduction="sum")

    def weights(self, games: Sequence[GameRecord], overconfidence: Tensor) -> Tensor:
        """For each view, more where the hints have been too strong for that game's line-up.

        A view's `overconfidence` is the slope of its loss as all its hints grow in proportion.
        """
        means = self._overconfidence
        lineups = [(one.settings.name, one.agents, str(one.info.get("seed"))) for one in games]
        weights = torch.tensor([1 + _CARE * means[lineup] for lineup in lineups])
        for lineup, slope in zip(lineups, overconfidence.tolist(), strict=True):
            means[lineup] += (slope - means[lineup]) / _MEMORY_IN_VIEWS
        return weights.clamp(1, _MOST_WEIGHT)
