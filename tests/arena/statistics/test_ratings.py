import math
from types import SimpleNamespace

import numpy as np
import pytest

from trio_env import Settings
from trio_env.arena.statistics import ratings


def simulated_ratings(strengths, players, deals, rng):
    """Matches in which each seat wins with its share of the strength at the table."""
    match, tallies = SimpleNamespace(deals=deals, settings=Settings(players)), {}
    for agent, against in np.argwhere(~np.eye(len(strengths), dtype=bool)):
        chance = strengths[agent] / (strengths[agent] + (players - 1) * strengths[against])
        wins = rng.binomial(players, chance, deals).astype(np.int8)
        tallies[agent, against] = SimpleNamespace(match=match, wins=wins, losses=players - wins)
    wins = ratings.resampled_wins(len(strengths), tallies, rng)
    return ratings.fit_ratings(wins, rng)


def true_ratings(strengths):
    return [1000 + 400 * math.log10(strength / np.mean(strengths)) for strength in strengths]


@pytest.mark.parametrize("players", [3, 6])
def test_ratings_recover_known_strengths_at_any_table_size(players, monkeypatch):
    monkeypatch.setattr(ratings, "_DRAWS", 20)
    fitted = simulated_ratings([1, 2, 10], players, 50_000, np.random.default_rng(0))
    assert [one.value for one in fitted] == pytest.approx(true_ratings([1, 2, 10]), abs=3)


def test_rating_intervals_cover_the_truth(monkeypatch):
    monkeypatch.setattr(ratings, "_DRAWS", 100)
    rng, strengths = np.random.default_rng(0), [1, 2, 4]
    covered = [
        one.ci95[0] <= truth <= one.ci95[1]
        for _ in range(40)
        for one, truth in zip(
            simulated_ratings(strengths, 3, 300, rng), true_ratings(strengths), strict=True
        )
    ]
    assert 0.86 <= np.mean(covered) < 1


def test_agents_that_never_win_get_wide_intervals_and_spoil_no_others(monkeypatch):
    monkeypatch.setattr(ratings, "_DRAWS", 200)
    worst, bad, *good = simulated_ratings([1e-30, 1e-15, 1, 2], 3, 5000, np.random.default_rng(0))
    assert -math.inf < worst.value < bad.value < 0
    assert bad.ci95[1] - bad.ci95[0] > 200
    assert all(one.ci95[1] - one.ci95[0] < 15 for one in good)


def test_the_only_strong_agents_interval_keeps_a_width(monkeypatch):
    monkeypatch.setattr(ratings, "_DRAWS", 20)
    _, (_, (low, high)) = simulated_ratings([1e-30, 1], 3, 50_000, np.random.default_rng(0))
    assert low < 1000 + 400 * math.log10(2) < high
