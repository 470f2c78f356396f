"""95% intervals for a method, whose seeds are agents that all play the same deals.

A mean over seeds and deals is off for two reasons. Other seeds would give other agents: the spread
of the seeds' win rates shows that, along with the luck that each had on its own. Other deals would
move all seeds together, which that spread cannot show, so it is added.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from trio_env._native.structs import Array
from trio_env.arena.statistics.intervals import Estimate, mean_over_deals

# Student's t takes the seeds to be normal. With a tail of 2.5%, a few seeds that are flat or
# skewed would hold the truth only 92% of the time.
_TAIL = 0.0175


def mean_over_seeds(wins: ArrayLike, out_of: int) -> Estimate:
    """The mean of `wins / out_of`, for wins as [seed, deal]. One seed gets that over deals."""
    wins = np.asarray(wins, np.int64)
    over_deals = mean_over_deals(wins.sum(0), out_of * len(wins))
    return _with_seeds(over_deals, wins.mean(0) / out_of, [wins / out_of], lowest=0.0)


def difference_over_seeds(wins: ArrayLike, other: ArrayLike, out_of: int) -> Estimate:
    """One mean minus the other. The two share their deals, and their seeds are independent."""
    wins, other = np.asarray(wins, np.int64), np.asarray(other, np.int64)
    lead, scale = wins.sum(0) * len(other) - other.sum(0) * len(wins), len(wins) * len(other)
    over_deals = mean_over_deals(lead, out_of * scale, lowest=-1.0)
    groups = [wins / out_of, other / out_of]
    return _with_seeds(over_deals, lead / (out_of * scale), groups, lowest=-1.0)


def margin_over_seeds(*groups: Array) -> Array:
    """Student's margin for one mean over axis 0, or Welch's for the difference of two.

    Each group has two seeds or more.
    """
    from scipy import special

    variances = [group.var(0, ddof=1) / len(group) for group in groups]
    total = sum(variances)
    doubt = sum(one**2 / (len(group) - 1) for one, group in zip(variances, groups, strict=True))
    freedom = np.divide(total**2, doubt, out=np.ones_like(total), where=doubt > 0)
    # Welch's degrees of freedom are too many where a few seeds of one group agree by chance.
    freedom = (freedom + min(map(len, groups)) - 1) / 2
    return np.asarray(special.stdtrit(freedom, 1 - _TAIL) * np.sqrt(total))


def _with_seeds(
    over_deals: Estimate, by_deal: Array, groups: Sequence[Array], lowest: float
) -> Estimate:
    """Widen the interval that would hold if these very seeds were all that mattered."""
    if not (groups := [group for group in groups if len(group) > 1]):
        return over_deals
    of_seeds = float(margin_over_seeds(*(group.mean(1) for group in groups)))
    # The part of the deals' variance that the seeds have in common (a two-way analysis of variance)
    own_luck = sum(
        (group - group.mean(0)).var(1).sum() / math.perm(len(group), 2) for group in groups
    )
    shared = max(0.0, 1 - own_luck / by_deal.var()) if by_deal.var() else 1.0
    mean, (low, high) = over_deals
    below, above = (
        max(of_deals, math.hypot(of_seeds, of_deals * math.sqrt(shared)))
        for of_deals in (mean - low, high - mean)
    )
    return Estimate(mean, (max(lowest, mean - below), min(1.0, mean + above)))
