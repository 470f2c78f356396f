import numpy as np
import pytest

from trio_env.arena.statistics.intervals import mean_over_deals
from trio_env.arena.statistics.seeds import difference_over_seeds, mean_over_seeds

DEALS, TRIALS = 60, 250


def wins_of(rng, seeds, rate, spread, cards):
    """Seeds are spread evenly, which Student's t likes least. All share the luck of the cards."""
    return rng.binomial(3, rate + rng.uniform(-spread, spread, (seeds, 1)) + cards)


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("spread", [0, 0.05, 0.2])
def test_intervals_hold_the_truth(seeds, spread):
    rng, held = np.random.default_rng(seeds), np.zeros(2)
    for _ in range(TRIALS):
        cards = rng.choice([-0.15, 0.15], DEALS)
        one, other = (wins_of(rng, seeds, rate, spread, cards) for rate in (0.5, 0.4))
        mean, lead = mean_over_seeds(one, 3).ci95, difference_over_seeds(one, other, 3).ci95
        held += mean[0] <= 0.5 <= mean[1], lead[0] <= 0.1 <= lead[1]
    assert min(held) / TRIALS >= 0.93


def test_one_seed_and_its_copies_get_the_interval_over_deals():
    wins = np.random.default_rng(0).binomial(3, 0.4, DEALS)
    assert mean_over_seeds([wins], 3) == mean_over_deals(wins, 3)
    assert mean_over_seeds([wins] * 3, 3).ci95 == pytest.approx(mean_over_deals(wins, 3).ci95)


def test_luck_that_two_groups_share_cancels_in_their_difference():
    wins = np.random.default_rng(0).binomial(3, 0.4, (1, 1000))
    low, high = difference_over_seeds(wins, wins, 3).ci95
    assert -0.005 < low < 0 < high < 0.005


def test_seeds_that_never_win_are_not_certain_to():
    assert mean_over_seeds(np.zeros((3, DEALS)), 3).ci95 == (0, pytest.approx(0.06, abs=0.001))
