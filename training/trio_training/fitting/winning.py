"""Fits `win_probability`, by TD(λ) along each game as one of its seats saw it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trio_env import TABLES, Settings
from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.view import joined
from trio_env.knowledge.win_features import features_of
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.records import GameRecord
from trio_env.records.arrays import replayed
from trio_training.fitting.optimiser import Optimiser

KIND, DEFAULT_TABLES = WIN_MODEL, tuple(TABLES)
_SHARES = {"champion-v2": 0.8, "champion-v1": 0.2}
MOST_MOVES = 1000
UNUSABLE = f"that nobody won by play within {MOST_MOVES:,} moves"
GAMES_AT_ONCE, POSITIONS_IN_STEP = 256, 384
LEARNING_RATE = 4e-3
_LAMBDA = 0.85  # a game has one result for all its positions, so later judgements are less noisy


class _Positions(NamedTuple):
    numbers: Tensor
    game: Tensor
    order: Tensor  # [position, 6]: the sides in the order of play, and then those that are absent
    is_absent: Tensor


def default_lineup(table: Settings, rng: np.random.Generator) -> list[str]:
    """One champion in every seat: a view cannot tell which side has the stronger one."""
    return [str(rng.choice(list(_SHARES), p=list(_SHARES.values())))] * table.num_players


def logits_of(layers: nn.ModuleDict, numbers: Tensor, game: Tensor, output: str) -> Tensor:
    """The twin of `Forecaster.logits`."""
    numbers = layers["number_second"](layers["number_first"](numbers).relu()).relu()
    hidden = layers["game_first"](torch.cat([numbers.mean(1), numbers.amax(1), game], 1)).relu()
    return layers[output](layers["game_second"](hidden).relu())  # type: ignore[no-any-return]


def fit(
    records: Sequence[GameRecord],
    epochs: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> dict[str, Array]:
    optimiser = Optimiser(KIND, LEARNING_RATE, rng)
    for batch in optimiser.batches(records, GAMES_AT_ONCE, epochs):
        views, steps = one_seats_views(batch, rng)
        positions = _positions(views)
        with torch.no_grad():
            targets = _targets(batch, steps, _log_chances(optimiser.layers, positions))
        half = rng.permutation(len(targets))[::2].copy()  # neighbours teach much the same
        for rows in torch.from_numpy(half).split(POSITIONS_IN_STEP):
            chances = _log_chances(
                optimiser.layers, _Positions(*(part[rows] for part in positions))
            )
            optimiser.step(-(targets[rows] * chances).sum() / POSITIONS_IN_STEP)
        report(optimiser.progress)
    return optimiser.weights()


def is_usable(record: GameRecord) -> bool:
    is_won = record.result and record.result.winners and not record.forfeit
    return bool(is_won) and len(record.moves) <= MOST_MOVES


def one_seats_views(
    records: Sequence[GameRecord], rng: np.random.Generator
) -> tuple[Array, list[Array]]:
    """A random seat's views of each game, step after step, and the games that made each step."""
    seats = rng.integers([record.settings.num_players for record in records])
    steps, seen = [], []
    for games, running in replayed(records, MOST_MOVES):
        steps.append(running)
        seen.append(games.views(running, seats[running]))
    return joined(seen), steps


def _positions(views: Array) -> _Positions:
    public, places = views["public"], np.arange(MAX_SEATS)
    sides = public["rules"]["num_sides"][:, None]
    order = np.where(places < sides, (public["turn_player"][:, None] + places) % sides, places)
    return _Positions(*map(torch.from_numpy, (*features_of(views), order, places >= sides)))


def _log_chances(layers: nn.ModuleDict, positions: _Positions) -> Tensor:
    """[position, side]."""
    logits = logits_of(layers, positions.numbers, positions.game, "sides")
    in_order = logits.masked_fill(positions.is_absent, -1e4).log_softmax(1)
    return torch.zeros_like(in_order).scatter(1, positions.order, in_order)


def _targets(records: Sequence[GameRecord], steps: list[Array], log_chances: Tensor) -> Tensor:
    winners = [min(record.result.winners) for record in records if record.result]
    later, judged = np.eye(MAX_SEATS, dtype=np.float32)[winners], log_chances.exp().numpy()
    targets, stop = np.empty_like(judged), len(judged)
    for running in reversed(steps):
        rows = slice(stop - len(running), stop)
        targets[rows] = later[running]
        later[running] = _LAMBDA * later[running] + (1 - _LAMBDA) * judged[rows]
        stop = rows.start
    return torch.from_numpy(targets)
