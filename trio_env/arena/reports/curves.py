"""The learning curves in the folders of training runs, averaged over a method's seeds."""

import tomllib
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydantic

from trio_env.arena.reports.plots import Line, line_plot
from trio_env.arena.statistics.seeds import margin_over_seeds


class Curve(NamedTuple):
    steps: Sequence[float]
    times_fair_share: Sequence[float]
    margin95: Sequence[float]
    truncated: Sequence[float]  # the share of each point's games that reached the limit on turns


class _Point(pydantic.BaseModel, allow_inf_nan=False):
    steps: int
    times_fair_share: float
    margin95: float
    truncated: float = 0.0


class _Results(pydantic.BaseModel):
    curve: list[_Point] = pydantic.Field(min_length=1)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Over the steps that all reach. Each seed was validated on deals of its own."""
    first, last = max(one.steps[0] for one in curves), min(one.steps[-1] for one in curves)
    steps = [at for at in min((one.steps for one in curves), key=len) if first <= at <= last]
    values, margins, truncated = (
        np.array([np.interp(steps, one.steps, getattr(one, name)) for one in curves])
        for name in Curve._fields[1:]
    )
    # Seeds that agree by chance, as on no win at all, do not make their mean exact.
    margin = np.linalg.norm(margins, axis=0) / len(curves)
    if len(curves) > 1:
        margin = np.maximum(margin, margin_over_seeds(values))
    return Curve(steps, values.mean(0).tolist(), margin.tolist(), truncated.mean(0).tolist())


def curves_plot(runs: Mapping[str, Sequence[Path]]) -> str | None:
    """A line for each name with training folders. None if no folder has a curve."""
    lines, most_truncated = [], 0.0
    for name, folders in runs.items():
        found = list(filter(None, map(_read, folders)))
        if found:
            mean = mean_curve([curve for curve, _ in found])
            seeds = f"{len(found)} seeds" if len(found) > 1 else "1 seed, interval over deals"
            label = f"{name} ({seeds}) {' or '.join(dict.fromkeys(text for _, text in found))}"
            heights, margins = np.array(mean.times_fair_share), np.array(mean.margin95)
            band = np.maximum(heights - margins, 0).tolist(), (heights + margins).tolist()
            lines.append(Line(label, mean.steps, mean.times_fair_share, *band))
            most_truncated = max([most_truncated, *mean.truncated])
    if not lines:
        return None
    note = f"Up to {most_truncated:.1%} of the games were truncated, and are not wins."
    return line_plot(
        lines,
        "Validation during training, with 95% intervals",
        "learner steps",
        "wins ÷ fair share",
        ("fair share", 1),
        percent=False,
        notes=[note] * bool(most_truncated),
    )


def _read(folder: Path) -> tuple[Curve, str] | None:
    """A run's curve, and what it was validated against."""
    try:
        points = _Results.model_validate_json((folder / "results.json").read_bytes()).curve
        config: Any = tomllib.loads((folder / "config.toml").read_text(encoding="utf-8-sig"))
        played = f"against {config['evaluation']['against']} on {', '.join(config['tables'])}"
    except (OSError, ValueError, LookupError, TypeError):
        warnings.warn(f"{folder} has no finished run, so its curve is left out", stacklevel=2)
        return None
    return Curve(*([getattr(one, name) for one in points] for name in Curve._fields)), played
