"""The HTML report and the cross-play picture: each is one file, with no script."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trio_env._util import figures
from trio_env.arena.statistics.ratings import AVERAGE_RATING
from trio_env.arena.statistics.standings import Standings

_MINUS = "\N{MINUS SIGN}"
_LONG_NAME = 24  # characters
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

    def share(self, value: float) -> float:
        """Where `value` lies, from 0 at the first tick to 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def at(self, value: float) -> str:
        """The same as a length for SVG."""
        return f"{self.share(value):.2%}"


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


def shade(win_rate: float, fair_share: float) -> tuple[str, float]:
    """A colour and its opacity: blue above the fair share and orange below, deeper further off."""
    lead = win_rate - fair_share
    colour, reach = ("#2577cd", 1 - fair_share) if lead >= 0 else ("#e67e22", fair_share)
    return colour, round(0.55 * (abs(lead) / reach) ** 0.7, 2)


def split_names(names: Sequence[str]) -> dict[str, tuple[str, str, str]]:
    """Each name as the start that long names share, what tells it apart, and the end they share."""
    parts = {name: ("", name, "") for name in names}
    families = defaultdict(list)  # by their first word
    for name in names:
        if len(name) > _LONG_NAME:
            words = re.split(r"(?<=[/\\ @,:])", name)
            families[words[0]].append(words)
    for family in families.values():
        if len(family) > 1:
            start = _shared_start(family)
            end = _shared_start(one[start + 1 :][::-1] for one in family)
            for one in family:
                stop = len(one) - end
                split = "".join(one[:start]), "".join(one[start:stop]), "".join(one[stop:])
                parts["".join(one)] = split
    return parts


def _shared_start(lists: Iterable[list[str]]) -> int:
    columns = zip(*lists, strict=False)
    return len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))


def _remarks(row: object, before: str = "") -> str:
    return figures.remarks(row, before)


def html_report(standings: Standings) -> str:
    names = split_names(standings.agents)
    return render("report.html", run=standings, names=names, average=AVERAGE_RATING)


def render(template: str, **values: object) -> str:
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
        "points": lambda share: figures.points(share).replace("-", _MINUS),
        "in_points": lambda ends: figures.interval_in_points(ends).replace("-", _MINUS),
        "interval": figures.interval,
        "remarks": _remarks,
        "unusual_games": figures.unusual_games,
        "printable": lambda text: "".join(filter(str.isprintable, text)),  # XML takes no others
    }
    templates.globals |= {"Axis": Axis, "length_bars": length_bars, "shade": shade}
    return templates.get_template(template).render(values)
