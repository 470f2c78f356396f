"""Learning curves as pictures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trio_env._util.files import replacing
from trio_env.arena.reports.curves import Curve


def plot_curves(path: Path, curves: Mapping[str, Curve], title: str) -> None:
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.axhline(1, color="0.4", linewidth=1, linestyle="--")
    lines = []
    for curve in curves.values():
        steps, mean, margin, truncated = map(np.array, curve)
        millions = steps / 1e6
        lines += axes.plot(millions, mean, marker=".")
        axes.fill_between(
            millions, mean - margin, mean + margin, alpha=0.2, color=lines[-1].get_color()
        )
        axes.plot(millions[truncated > 0], mean[truncated > 0], "x", color="black")
    if most := max(max(curve.truncated, default=0) for curve in curves.values()):
        title += f"\n×: up to {most:.1%} of the games were truncated, and count as lost"
    axes.set(xlabel="learner steps (millions)", ylabel="wins ÷ fair share, with 95% interval")
    axes.set_title(title, parse_math=False)
    axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))
    axes.grid(alpha=0.3)
    if len(curves) > 1:
        for label in axes.legend(lines, list(curves)).get_texts():
            label.set_parse_math(False)
    with replacing(path) as file:
        figure.savefig(file, format="png")
