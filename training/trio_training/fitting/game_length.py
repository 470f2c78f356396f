"""Fits the turn in which a game ends, on the same games and features as the chance of winning."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from trio_env._native.structs import Array
from trio_env.knowledge.win_features import features_of
from trio_env.knowledge.winning import HORIZON, LENGTH_MODEL
from trio_env.records import GameRecord
from trio_training.fitting import winning
from trio_training.fitting.optimiser import Optimiser

KIND, DEFAULT_TABLES, default_lineup = LENGTH_MODEL, winning.DEFAULT_TABLES, winning.default_lineup
UNUSABLE = f"that did not end by play within {winning.MOST_MOVES:,} moves"


def is_usable(record: GameRecord) -> bool:
    is_drawn = record.result is not None and record.result.ending == "draw"
    return winning.is_usable(record) or (is_drawn and len(record.moves) <= winning.MOST_MOVES)


def fit(
    records: Sequence[GameRecord],
    epochs: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
) -> dict[str, Array]:
    optimiser = Optimiser(KIND, winning.LEARNING_RATE, rng)
    for batch in optimiser.batches(records, winning.GAMES_AT_ONCE, epochs):
        views, steps = winning.one_seats_views(batch, rng)
        last_turns = np.array([record.result.turns - 1 for record in batch if record.result])
        ahead = (last_turns[np.concatenate(steps)] - views["public"]["turn"]).clip(0, HORIZON - 1)
        numbers, game, targets = map(torch.tensor, (*features_of(views), ahead))
        for rows in torch.from_numpy(rng.permutation(len(views))).split(winning.POSITIONS_IN_STEP):
            logits = winning.logits_of(optimiser.layers, numbers[rows], game[rows], "turns")
            loss = nn.functional.cross_entropy(logits, targets[rows], reduction="sum")
            optimiser.step(loss / winning.POSITIONS_IN_STEP)
        report(optimiser.progress)
    return optimiser.weights()
