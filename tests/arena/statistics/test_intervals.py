import math
import os
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from trio_env.arena import suites
from trio_env.arena.statistics.intervals import Estimate, mean_of_independent, mean_over_deals

TRIALS = int(os.environ.get("TRIO_TRIALS", 1000))  # 20,000 show each tail to be below 2.9%


def test_with_one_game_a_deal_it_is_the_exact_binomial_interval():
    wins = np.array([1] * 81 + [0] * 182)
    assert mean_over_deals(wins, 1).ci95 == pytest.approx(stats.binomtest(81, 263).proportion_ci())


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


def wins_on_deals(rng, sides, rate, cards, shape):
    """How many seatings are won. The cards decide none of it, much of it, or all."""
    if cards == "none":
        return rng.binomial(sides, rate, shape)
    if cards == "much":
        return rng.binomial(sides, rng.beta(2 * rate, 2 * (1 - rate), shape))
    # As between equals that play alike: a deal's wins are as even as the rate allows.
    return int(sides * rate) + (rng.random(shape) < sides * rate % 1)


def assert_tails_are_small(intervals, truth):
    """Each is 2.5% at most, within three standard errors of this many trials."""
    low, high = np.array(intervals).T
    limit = 0.025 + 3 * math.sqrt(0.025 * 0.975 / len(low))
    assert np.mean(truth < low) <= limit
    assert np.mean(truth > high) <= limit


@pytest.mark.parametrize("cards", ["none", "much", "all"])
@pytest.mark.parametrize("sides", [2, 3, 6])
def test_each_tail_of_a_win_rates_interval_is_small(sides, cards):
    rng = np.random.default_rng(0)
    for rate in (0.5 / sides, 1 / sides, min(2 / sides, 0.89)):
        samples = wins_on_deals(rng, sides, rate, cards, (TRIALS, 200))
        assert_tails_are_small([mean_over_deals(wins, sides).ci95 for wins in samples], rate)


@pytest.mark.parametrize("sides", [2, 3, 6])
def test_each_tail_of_a_paired_differences_interval_is_small(sides):
    rng, shape = np.random.default_rng(0), (TRIALS, 200)
    strong, weak = min(2 / sides, 0.89), 0.5 / sides
    wins = [wins_on_deals(rng, sides, rate, "much", shape) for rate in (strong, weak)]
    rare_gains = rng.binomial(sides, 0.04, shape) - rng.binomial(sides, 0.005, shape)
    for leads, truth in ((wins[0] - wins[1], strong - weak), (rare_gains, 0.035)):
        assert_tails_are_small([mean_over_deals(one, sides, -1).ci95 for one in leads], truth)


def test_each_tail_of_a_scores_interval_is_small():
    rng, multiples = np.random.default_rng(0), (1.7, 1.0, 0.5)

    def simulated(sides):
        match = SimpleNamespace(settings=SimpleNamespace(num_sides=sides), seatings=sides)
        wins = (wins_on_deals(rng, sides, one / sides, "much", 200) for one in multiples)
        return suites._fair_shares([SimpleNamespace(match=match, wins=one) for one in wins])

    scores = [mean_of_independent([simulated(2), simulated(6)]).ci95 for _ in range(TRIALS)]
    assert_tails_are_small(scores, np.mean(multiples))


@pytest.mark.parametrize("sides", [2, 3, 6])
def test_the_interval_is_close_to_the_normal_one_from_200_deals_on(sides):
    wins = np.random.default_rng(0).binomial(sides, 1 / sides, 200)
    rate, (low, high) = mean_over_deals(wins, sides)
    margin = 1.96 * stats.sem(wins / sides)
    assert (low, high) == pytest.approx((rate - margin, rate + margin), abs=0.09 * margin)


def test_four_independent_estimates_halve_the_margin():
    value, ci95 = mean_of_independent([Estimate(x, (x - 0.1, x + 0.2)) for x in (1, 2, 3, 4)])
    assert (value, *ci95) == pytest.approx((2.5, 2.45, 2.6))
