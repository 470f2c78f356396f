"""`network.reader_learning_rate`: a reader that learns alongside the policy.

Against a fixed reader, a policy only learns to fool that one, and any other still reads it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trio_env import Settings
from trio_env.knowledge.reading.reader import Reader
from trio_env.registry import Player
from trio_training.config import Config
from trio_training.fitting import reading
from trio_training.fitting.games import MAX_TURNS, played
from trio_training.league import League

_STEPS_A_GAME = 64  # of a rollout; the reader then takes about a fifth of the time
_TABLES_A_ROLLOUT = 12
_SLOWEST = 0.15  # of its first rate: it must keep up with the policy to the end


class LearningReader(Reader):
    """Its weights change in place, so the env and the league all read with the latest."""

    def __init__(self, start: Reader, config: Config, seed: int) -> None:
        super().__init__(start.weights, start.tables)
        self.digest = "learning"  # games under way keep their traces, apart from `start`'s
        self._config, self._rng = config, np.random.default_rng(seed)

    def frozen(self) -> Reader:
        return Reader(self.weights, self.tables)

    def learn(
        self, league: League, steps: int, pace: float, mean: Callable[[Tensor], Tensor]
    ) -> None:
        """From fresh games of the league, for a worker's `steps`. `mean` is over all workers."""
        config, rng = self._config, self._rng
        settings = config.settings(min(config.max_turns, MAX_TURNS))
        table_weights = dict(zip(settings, config.tables.values(), strict=True))
        tables = [self._draw(table_weights) for _ in range(_TABLES_A_ROLLOUT)]

        def lineup(table: Settings, _: np.random.Generator) -> list[Player]:
            seats = [league.own[0], *[self._draw(league.opponents())] * (table.num_players - 1)]
            if table.teams:
                seats[table.num_sides] = self._draw(league.partners())
            return seats

        records = list(played(lineup, tables, steps // _STEPS_A_GAME + 1, rng))
        rate = config.network.reader_learning_rate * max(pace, _SLOWEST)
        fitted = reading.fit(records, 1, rng, lambda _: None, self, rate)
        self.weights = {
            name: mean(torch.from_numpy(one).flatten()).view(one.shape).numpy()
            for name, one in fitted.items()
        }
        self._packed[:] = self.frozen()._packed

    def _draw(self, weights: Any) -> Any:
        shares = np.array(list(weights.values()))
        return list(weights)[self._rng.choice(len(shares), p=shares / shares.sum())]
