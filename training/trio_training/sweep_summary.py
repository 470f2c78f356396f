"""The mean over a sweep's seeds, with its 95% interval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from trio_env.arena import Evaluation
    from trio_training.run import Finished


def summarise(runs: Sequence["Finished"]) -> dict[str, Any]:
    """Of the runs of one setting, which differ only in their seeds."""
    scores = zip(*(run.scores for run in runs), strict=True)
    return {"curve": _curve(runs), "scores": list(map(_score, scores))}


def margin_of_mean(values: Any, margins: Any) -> Any:
    """Student's margin across seeds (axis 0), but at least what the seeds' own margins add up to.

    Seeds that agree by chance, as on no win at all, do not make their mean exact.
    """
    from scipy import stats

    seeds = len(values)
    over_deals = np.linalg.norm(margins, axis=0) / seeds
    if seeds == 1:
        return over_deals
    across_seeds = np.std(values, 0, ddof=1) / seeds**0.5 * stats.t.ppf(0.975, seeds - 1)
    return np.maximum(across_seeds, over_deals)


def _curve(runs: Sequence["Finished"]) -> dict[str, Any]:
    by_steps = [{point.steps: point for point in run.progress.curve} for run in runs]
    # A run that was extended has one point more, where it first ended.
    steps = [at for at in by_steps[0] if all(at in points for points in by_steps)]
    values, margins, truncated = (
        [[getattr(points[at], name) for at in steps] for points in by_steps]
        for name in ("times_fair_share", "margin95", "truncated")
    )
    return {
        "steps": steps,
        "times_fair_share": np.mean(values, 0).tolist(),
        "margin95": margin_of_mean(values, margins).tolist(),
        "truncated": np.mean(truncated, 0).tolist(),
    }


def _score(by_seed: Sequence["Evaluation"]) -> dict[str, Any]:
    rates = [one.win_rate for one in by_seed]
    mean, distances = float(np.mean(rates)), abs(np.array([one.ci95 for one in by_seed]).T - rates)
    below, above = (float(margin_of_mean(rates, side)) for side in distances)
    where = ("against", "partner", "table", "fair_share", "stands_for")
    return {key: getattr(by_seed[0], key) for key in where} | {
        "by_seed": rates,
        "win_rate": mean,
        "margin95": max(below, above),
        "ci95": [max(mean - below, 0.0), min(mean + above, 1.0)],
        "games": sum(one.games for one in by_seed),
        "truncated": sum(one.truncated for one in by_seed),
    }
