"""Fits `win_probability`, by TD(λ) along each game as one of its seats saw it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.engine.settings import TABLES, Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.knowledge.win_features import facts_of
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.records import GameRecord
from trio_training.fitting.descent import Descent
from trio_training.fitting.games import joined, replayed

KIND, DEFAULT_TABLES = WIN_MODEL, tuple(TABLES)
_SHARES = {"champion-v2": 0.8, "champion-v1": 0.2}
_MOST_MOVES = 1000
_GAMES_AT_ONCE, _POSITIONS_IN_STEP = 256, 384
_LEARNING_RATE = 4e-3
_LAMBDA = 0.85  # a game has one result for all its positions, so later judgements are less noisy


class _Positions(NamedTuple):
    numbers: Tensor
    game: Tensor
    order: Tensor  # [position, 6]: the sides in the order of play, and then those that are absent
    is_absent: Tensor


def default_lineup(table: Settings, rng: np.random.Generator) -> list[str]:
    """One champion in every seat: a view cannot tell which side has the stronger one."""
    return [str(rng.choice(list(_SHARES), p=list(_SHARES.values())))] * table.num_players


def side_logits(layers: nn.ModuleDict, numbers: Tensor, game: Tensor) -> Tensor:
    numbers = layers["number_second"](layers["number_first"](numbers).relu()).relu()
    hidden = layers["game_first"](torch.cat([numbers.mean(1), numbers.amax(1), game], 1)).relu()
    return layers["sides"](layers["game_second"](hidden).relu())  # type: ignore[no-any-return]


def fit(
    records: Sequence[GameRecord],
    epochs: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> dict[str, Array]:
    won = [one for one in records if len(one.moves) <= _MOST_MOVES and _has_a_winner(one)]
    if not won:
        raise ValueError(f"none of these games was won within {_MOST_MOVES:,} moves")
    descent = Descent(KIND, _LEARNING_RATE, rng)
    for batch in descent.batches(won, _GAMES_AT_ONCE, epochs):
        positions, steps = _positions(batch, rng)
        with torch.no_grad():
            targets = _targets(batch, steps, _log_chances(descent.layers, positions))
        half = rng.permutation(len(targets))[::2].copy()  # neighbours teach much the same
        for rows in torch.from_numpy(half).split(_POSITIONS_IN_STEP):
            chances = _log_chances(descent.layers, _Positions(*(part[rows] for part in positions)))
            descent.step(-(targets[rows] * chances).sum() / _POSITIONS_IN_STEP)
        report(descent.progress)
    return descent.weights()


def _has_a_winner(record: GameRecord) -> bool:
    return bool(record.result and record.result.winners and not record.forfeit)


def _positions(
    records: Sequence[GameRecord], rng: np.random.Generator
) -> tuple[_Positions, list[Array]]:
    """Step after step, and for each step the games that made it."""
    seats = rng.integers([record.settings.num_players for record in records])
    steps, seen = [], []
    for games, running in replayed(records, _MOST_MOVES):
        steps.append(running)
        seen.append(games.views(running, seats[running]))
    views = joined(seen)
    public, places = views["public"], np.arange(MAX_SEATS)
    sides = public["rules"]["num_sides"][:, None]
    order = np.where(places < sides, (public["turn_player"][:, None] + places) % sides, places)
    return _Positions(*map(torch.from_numpy, (*facts_of(views), order, places >= sides))), steps


def _log_chances(layers: nn.ModuleDict, positions: _Positions) -> Tensor:
    """[position, side]."""
    logits = side_logits(layers, positions.numbers, positions.game)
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
