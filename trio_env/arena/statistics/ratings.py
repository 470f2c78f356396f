"""Ratings on Elo's scale, fitted by choix, with intervals from reweighting the deals.

Each side's chance to win is taken to be its share of the strength at the table. An agent that
faces `k` copies of another then has odds of its strength to `k` times theirs, so its wins and
a `k`-th of its losses are data for a Bradley-Terry model.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import GameCounts
from trio_env.arena.statistics.intervals import Estimate

AVERAGE_RATING = 1000
_POINTS_PER_LOG = 400 / math.log(10)
_DRAWS = 1000
_BLOCKS = 250  # deals are reweighted in at most this many blocks


@dataclass(frozen=True)
class Rating(GameCounts):
    """An agent's strength on Elo's scale. Ratings compare only within one tournament.

    Attributes:
        agent: The agent's name.
        rating: 1000 is the mean strength, and 400 more mean ten times the odds of winning.
        ci95: The 95% interval of the rating.
        games: The number of games in which the agent took part.
        truncated: How many of them reached the limit on turns. They count for no agent.
    """

    agent: str
    rating: float
    ci95: tuple[float, float]
    games: int
    truncated: int


def resampled_wins(
    count: int, tallies: Mapping[tuple[int, int], Tally], rng: np.random.Generator
) -> Array:
    """One table's wins as [draw, winner, loser]: first as played, then by the Bayesian bootstrap.

    A deal has the same weight in every match, since they all share it.
    """
    match = next(iter(tallies.values())).match
    blocks = min(match.deals, _BLOCKS)
    starts = np.arange(blocks) * match.deals // blocks
    wins = np.zeros((blocks, count, count))
    for (agent, against), tally in tallies.items():
        losses = np.add.reduceat(tally.losses, starts, dtype=np.int32)
        wins[:, agent, against] += np.add.reduceat(tally.wins, starts, dtype=np.int32)
        wins[:, against, agent] += losses / (match.settings.num_sides - 1)
    return np.tensordot(_weights(rng, blocks), wins, 1)


def _weights(rng: np.random.Generator, *shape: int) -> Array:
    return np.concatenate([np.ones((1, *shape)), rng.exponential(size=(_DRAWS, *shape))])


def fit_ratings(wins: Array, rng: np.random.Generator) -> list[Estimate]:
    """Each agent's rating, from `resampled_wins`."""
    import choix  # it loads SciPy, which `evaluate` does without

    # One imagined win each way keeps an agent that never won finite, and its interval wide.
    count = wins.shape[1]
    wins = (wins + _weights(rng, count, count)) * (1 - np.eye(count))
    fitted = choix.ilsr_pairwise_dense(wins[0], max_iter=100_000, tol=1e-6)
    redrawn = [choix.ilsr_pairwise_dense(draw, 0, fitted, 100_000, 1e-3) for draw in wins[1:]]
    logs = np.array([fitted, *redrawn])
    # The anchor is the mean strength. The mean of the logs would pass a hopeless agent's
    # uncertainty on to all others.
    logs -= np.log(np.exp(logs).mean(axis=1, keepdims=True))
    points = AVERAGE_RATING + _POINTS_PER_LOG * logs
    low, high = np.quantile(points[1:], [0.025, 0.975], axis=0)
    # Rounded outwards, so that no interval shrinks to a point.
    ends = zip((np.floor(10 * low) / 10).tolist(), (np.ceil(10 * high) / 10).tolist(), strict=True)
    return list(map(Estimate, points[0].round(1).tolist(), ends))
