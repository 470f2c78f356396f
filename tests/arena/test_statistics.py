import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from trio_env import Settings
from trio_env.arena import ratings
from trio_env.arena.intervals import Estimate, mean_of_independent, mean_over_deals


def test_with_one_game_a_deal_it_is_the_published_agresti_coull_interval():
    wins = np.array([1] * 81 + [0] * 182)
    assert mean_over_deals(wins, 1).ci95 == pytest.approx((0.2552, 0.3663), abs=1e-4)


def test_games_that_always_agree_within_a_deal_count_once():
    wins = np.arange(60) % 2
    assert mean_over_deals(6 * wins, 6) == mean_over_deals(wins, 1)


@pytest.mark.parametrize("deals", [1, 2, 10, 1000])
def test_the_interval_never_shrinks_to_a_point(deals):
    for wins in range(4):
        value, (low, high) = mean_over_deals(np.full(deals, wins, np.int8), 3)
        assert 0 <= low <= value == wins / 3 <= high <= 1
        exact_for_no_wins = stats.binomtest(0, deals).proportion_ci().high
        assert high - low >= exact_for_no_wins - 1e-9


@pytest.mark.parametrize("deals", [1, 3, 10, 40, 300])
def test_coverage_holds_for_few_deals_and_extreme_rates(deals):
    # The worst case: the cards decide all games of a deal alike.
    outcomes = np.arange(deals + 1)
    low, high = np.array([mean_over_deals(3 * (outcomes[:-1] < n), 3).ci95 for n in outcomes]).T
    for rate in (0.001, 0.01, 0.1, 1 / 3, 0.5, 0.9, 0.999):
        covered = (low <= rate) & (rate <= high)
        assert stats.binom.pmf(outcomes, deals, rate)[covered].sum() >= 0.92


def test_four_independent_estimates_halve_the_margin():
    value, ci95 = mean_of_independent([Estimate(x, (x - 0.1, x + 0.2)) for x in (1, 2, 3, 4)])
    assert (value, *ci95) == pytest.approx((2.5, 2.45, 2.6))


def simulated_ratings(strengths, players, deals, rng):
    """Matches in which each seat wins with its share of the strength at the table."""
    match, tallies = SimpleNamespace(deals=deals, settings=Settings(players)), {}
    for agent, against in np.argwhere(~np.eye(len(strengths), dtype=bool)):
        chance = strengths[agent] / (strengths[agent] + (players - 1) * strengths[against])
        wins = rng.binomial(players, chance, deals).astype(np.int8)
        tallies[agent, against] = SimpleNamespace(match=match, wins=wins, losses=players - wins)
    wins = ratings.resampled_wins(len(strengths), tallies, rng)
    fitted = ratings.fit_ratings([str(number) for number in range(len(strengths))], wins, rng)
    return sorted(fitted, key=lambda rating: rating.agent)


def true_ratings(strengths):
    return [1000 + 400 * math.log10(strength / np.mean(strengths)) for strength in strengths]


@pytest.mark.parametrize("players", [3, 6])
def test_ratings_recover_known_strengths_at_any_table_size(players, monkeypatch):
    monkeypatch.setattr(ratings, "_DRAWS", 20)
    fitted = simulated_ratings([1, 2, 10], players, 50_000, np.random.default_rng(0))
    assert [one.rating for one in fitted] == pytest.approx(true_ratings([1, 2, 10]), abs=3)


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
    assert -math.inf < worst.rating < bad.rating < 0
    assert bad.ci95[1] - bad.ci95[0] > 200
    assert all(one.ci95[1] - one.ci95[0] < 15 for one in good)
