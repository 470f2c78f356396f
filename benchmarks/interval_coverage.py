"""How often the intervals of `compare` hold the truth, by simulation.

python benchmarks/interval_coverage.py --trials 2000
"""

import argparse
import itertools

import numpy as np

from trio_env.arena.statistics.seeds import difference_over_seeds, mean_over_seeds

DEALS, GAMES_A_DEAL, RATE, OTHER_RATE = 200, 3, 0.45, 0.40
SHAPES = {  # of the seeds' win rates, each with mean 0 and variance 1
    "normal": lambda rng, seeds: rng.normal(size=seeds),
    "even": lambda rng, seeds: rng.uniform(-1, 1, seeds) * 3**0.5,
    "skewed": lambda rng, seeds: (8 - rng.gamma(8, size=seeds)) / 8**0.5,
}


def coverage(seeds, shape, spread, trials):
    """For a group, for its lead over a like group, and for that over a group with no spread."""
    rng, held, lead = np.random.default_rng(0), np.zeros(3), RATE - OTHER_RATE
    for _ in range(trials):
        cards = rng.choice([-0.15, 0.15], DEALS)  # all seeds share this luck
        one, like, steady = (
            rng.binomial(
                GAMES_A_DEAL, np.clip(rate + wide * SHAPES[shape](rng, (seeds, 1)) + cards, 0, 1)
            )
            for rate, wide in ((RATE, spread), (OTHER_RATE, spread), (OTHER_RATE, 0))
        )
        estimates = [
            mean_over_seeds(one, GAMES_A_DEAL),
            *(difference_over_seeds(one, other, GAMES_A_DEAL) for other in (like, steady)),
        ]
        low, high = np.array([estimate.ci95 for estimate in estimates]).T
        held += (low <= [RATE, lead, lead]) & (high >= [RATE, lead, lead])
    return held / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print("| Seeds | Spread | Shape | A group | Two alike | Against no spread |")
    print("|--:|--:|---|--:|--:|--:|")
    cases = [("normal", 0), ("normal", 0.02), *((shape, 0.1) for shape in SHAPES)]
    for seeds, (shape, spread) in itertools.product((3, 5, 10), cases):
        shares = " | ".join(f"{share:.1%}" for share in coverage(seeds, shape, spread, trials))
        print(f"| {seeds} | {spread:.0%} | {shape} | {shares} |")


if __name__ == "__main__":
    main()
