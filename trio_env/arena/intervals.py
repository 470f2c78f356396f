"""95% intervals over deals. The games of one deal share their cards, so they count as one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trio_env.engine.structs import Array

_Z = 1.959963984540054  # the normal distribution's 97.5% point


class Estimate(NamedTuple):
    value: float
    ci95: tuple[float, float]


def mean_over_deals(counts: Array, out_of: int, lowest: float = 0.0) -> Estimate:
    """The mean of `counts / out_of`, one count a deal, where that share lies in [lowest, 1].

    This is Agresti and Coull's interval, carried over from wins and losses to shares: the normal
    interval after adding about two deals at each extreme. Without them it would shrink to a point
    whenever all deals went alike, as they do at 0% and 100% and often among few deals.
    """
    values, deals = np.unique(counts, return_counts=True)
    mean = int(counts.sum()) / (len(counts) * out_of)
    shares = np.append(values / out_of, [lowest, 1.0])
    weights = np.append(deals, [_Z**2 / 2] * 2)
    centre = np.average(shares, weights=weights)
    margin = _Z * math.sqrt(np.average((shares - centre) ** 2, weights=weights) / weights.sum())
    # With a handful of deals that is too bold: a kind of deal this common can go unseen.
    unseen = 1 - 0.025 ** (1 / len(counts))
    low = min(float(centre - margin), mean - unseen * (mean - lowest))
    high = max(float(centre + margin), mean + unseen * (1 - mean))
    return Estimate(mean, (max(lowest, low), min(1.0, high)))


def mean_of_independent(estimates: Sequence[Estimate]) -> Estimate:
    """Their plain mean. On each side, the distances to the bounds add up as variances do."""
    count = len(estimates)
    mean = math.fsum(value for value, _ in estimates) / count
    below = math.hypot(*(value - low for value, (low, _) in estimates)) / count
    above = math.hypot(*(high - value for value, (_, high) in estimates)) / count
    return Estimate(mean, (mean - below, mean + above))
