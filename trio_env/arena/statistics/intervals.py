"""95% intervals over deals. The games of one deal share their cards, so they count as one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array

_TAIL = 0.025


class Estimate(NamedTuple):
    value: float
    ci95: tuple[float, float]


def mean_over_deals(counts: Array, out_of: int, lowest: float = 0.0) -> Estimate:
    """The mean of `counts / out_of`, one count a deal, where that share lies in [lowest, 1].

    This is Korn and Graubard's interval for clustered samples: Clopper and Pearson's, for the
    number of independent games that would vary as much as these deals do.
    """
    values, deals = np.unique(counts, return_counts=True)
    mean, span = int(counts.sum()) / (len(counts) * out_of), 1 - lowest
    # However alike the deals went, a kind of deal this common can go unseen.
    unseen = 1 - _TAIL ** (1 / len(counts))
    low, high = mean - unseen * (mean - lowest), mean + unseen * (1 - mean)
    if len(values) > 1:
        variance = np.average((values / out_of - mean) ** 2, weights=deals) / span**2
        least, most = _korn_graubard((mean - lowest) / span, float(variance), len(counts))
        low, high = min(low, lowest + span * least), max(high, lowest + span * most)
    return Estimate(mean, (max(lowest, low), min(1.0, high)))


def _korn_graubard(share: float, variance: float, deals: int) -> tuple[float, float]:
    from scipy import special

    # Student's correction for the variance being an estimate. It never makes for fewer games than
    # deals, since shares vary most where each deal is won or lost outright.
    correction = (special.ndtri(_TAIL) / special.stdtrit(deals - 1, _TAIL)) ** 2
    games = max(deals, correction * (deals - 1) * share * (1 - share) / variance)
    wins, losses = games * share, games * (1 - share)
    low = special.betaincinv(wins, losses + 1, _TAIL)
    return float(low), float(special.betaincinv(wins + 1, losses, 1 - _TAIL))


def mean_of_independent(estimates: Sequence[Estimate]) -> Estimate:
    """Their plain mean. On each side, the distances to the bounds add up as variances do."""
    count = len(estimates)
    mean = math.fsum(value for value, _ in estimates) / count
    below = math.hypot(*(value - low for value, (low, _) in estimates)) / count
    above = math.hypot(*(high - value for value, (_, high) in estimates)) / count
    return Estimate(mean, (mean - below, mean + above))
