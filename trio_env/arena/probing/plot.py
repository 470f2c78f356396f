"""The probe's results as a plot."""

import os
from collections.abc import Sequence
from pathlib import Path

from trio_env._util.files import atomic_write, user_path
from trio_env.arena.probing.probe import Probe
from trio_env.arena.reports.plots import Line, line_plot

_X_LABEL = "turns since the card was last shown"  # it also marks a file as such a plot


def checked_plot_path(path: str | os.PathLike[str]) -> Path:
    target = user_path(path)
    if target.suffix.lower() != ".svg":
        raise ValueError(f"the plot is an SVG file, so its name must end in .svg, unlike {target}")
    if target.is_dir() or (target.exists() and _X_LABEL.encode() not in target.read_bytes()):
        raise ValueError(f"{target} is not a plot of the probe, so it is not replaced")
    return target


def write_probe_plot(results: Probe | Sequence[Probe], path: str | os.PathLike[str]) -> None:
    """Plot accuracy against age, with a line and a band of 95% intervals for each agent.

    Args:
        results: One result of `probe`, or several from the same table.
        path: The SVG file to write. An earlier plot of the probe is replaced, and no other file.

    Raises:
        ValueError: If the results are of different tables or sets, or if `path` does not end in
            ".svg" or holds another file.
    """
    results, target = [results] if isinstance(results, Probe) else results, checked_plot_path(path)
    if len({(one.set, one.table) for one in results}) != 1:
        raise ValueError("a plot takes one or more results, all of the same table and set")
    lines = []
    for result in results:
        rows = [(row.age, row.accuracy, *row.ci95) for row in result.by_age]
        lines.append(
            Line(f"{result.agent} ({result.positions:,} positions)", *zip(*rows, strict=True))
        )
    title = f"Sure trios found on {results[0].table} ({results[0].set})"
    plot = line_plot(lines, title, _X_LABEL, "accuracy", ("random moves", results[0].chance))
    target.parent.mkdir(parents=True, exist_ok=True)
    atomic_write(target, plot.encode())
