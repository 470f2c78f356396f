"""Plots of figures with their intervals, as SVG."""

from collections.abc import Sequence
from typing import NamedTuple

from trio_env.arena.reports.pages import Axis, render

# Okabe and Ito's colours, which colour-blind readers can tell apart. Later lines are dashed.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


class Line(NamedTuple):
    """A series of points. `low` and `high` draw a band around it."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None


def line_plot(
    lines: Sequence[Line],
    title: str,
    x_label: str,
    y_label: str,
    reference: tuple[str, float] | None = None,
    percent: bool = True,
    notes: Sequence[str] = (),
) -> str:
    """`reference` is a named level. With `percent`, y is a share. `notes` go under the plot."""
    parts = (part for one in lines for part in (one.y, one.low, one.high) if part is not None)
    heights = [y for part in parts for y in part]
    return render(
        "lines.svg",
        lines=lines,
        title=title,
        x_label=x_label,
        y_label=y_label,
        reference=reference,
        percent=percent,
        notes=notes,
        colours=_COLOURS,
        across=Axis.over([x for one in lines for x in one.x] or [0]),
        up=Axis.over([*heights, reference[1]] if reference else heights or [0]),
    )
