"""The HTML report: one file with its plots inside, and no script."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from trio_env.arena.ratings import AVERAGE_RATING
from trio_env.arena.standings import Standings

_MOST_TICKS = 6
_MOST_BARS = 36
_BARS_COVER = 0.98  # of the games; the rest share a last bar


class Axis(NamedTuple):
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float]) -> "Axis":
        """Round ticks that take in all of `values`."""
        values = list(values)
        low, high = min(values), max(values)
        least_step = max(high - low, 1e-3) / (_MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(least_step))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls([round(step * index, 9) for index in range(first, last + 1)])

    def at(self, value: float) -> str:
        """Where `value` lies, as a length for SVG."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"


class Bar(NamedTuple):
    first_turn: int
    label: str
    games: int


def length_bars(games_by_turns: Mapping[int, int]) -> list[Bar]:
    turns, games = np.array(sorted(games_by_turns.items())).T
    usual = int(turns[np.searchsorted(games.cumsum(), _BARS_COVER * games.sum())])
    width = next(
        width
        for power in range(9)
        for width in (10**power, 2 * 10**power, 5 * 10**power)
        if usual // width < _MOST_BARS
    )
    last = usual // width + 1
    counts = np.bincount(np.minimum(turns // width, last), games, last + 1).astype(int).tolist()
    starts = range(0, last * width, width)
    labels = [f"{start} to {start + width - 1}" if width > 1 else f"{start}" for start in starts]
    return list(map(Bar, [*starts, last * width], [*labels, f"{last * width} or more"], counts))


def shade(win_rate: float, fair_share: float) -> str:
    """Blue above the fair share and orange below, deeper the further from it."""
    lead = win_rate - fair_share
    colour, reach = ("37 119 205", 1 - fair_share) if lead >= 0 else ("230 126 34", fair_share)
    return f"rgb({colour} / {0.55 * (abs(lead) / reach) ** 0.7:.2f})"


def html_report(standings: Standings) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": "{:.1%}".format,
        "count": "{:,.0f}".format,
        "points": lambda share: f"{100 * share:+.1f}".replace("-", "\N{MINUS SIGN}"),
    }
    templates.globals |= {"Axis": Axis, "length_bars": length_bars, "shade": shade}
    return templates.get_template("report.html").render(run=standings, average=AVERAGE_RATING)
