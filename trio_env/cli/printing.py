"""How the arena's commands print their results."""

import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from trio_env._util.console import printable
from trio_env._util.figures import interval, interval_in_points, points, remarks, unusual_games

_PIPE_WIDTH = 10_000  # so that nothing wraps in a file


def say(text: str = "") -> None:
    print(printable(text))


def print_table(title: str, header: list[str], rows: list[list[str]], names: int = 1) -> None:
    """The first `names` columns are text, and the rest numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(header):
        justify: Any = "left" if index < names else "right"
        table.add_column(Text(printable(heading)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    console.print(Text(f"\n{printable(title)}", "bold"), table, sep="\n")


def describe_agents(result: Any) -> None:
    """What their names stand for, and what language models used."""
    for name, spec in result.stands_for.items():
        say(f"{name} is {spec}")
    for name, usage in result.usage.items():
        say(f"{name}: {usage}")


def win_rate(row: Any) -> str:
    """A table's cell, for anything with a win rate and its counts of games."""
    return _share(row.win_rate, row.ci95, row)


def _share(share: float, ci95: tuple[float, float], row: Any) -> str:
    ends = interval(ci95, "f", scale=100).replace(" to ", "-")
    return f"{share:.1%} ({ends}){remarks(row, ', ')}"


def in_points(difference: float, row: Any) -> list[str]:
    """Two cells: a difference between win rates, and the interval that `row` gives it."""
    return [
        points(difference),
        interval_in_points(row.ci95) + remarks(row, ", "),
    ]


def games_apart(result: Any) -> str:
    return ", ".join(["0 truncated"] * (not result.truncated) + unusual_games(result))


def describe_games(result: Any) -> list[str]:
    """For an `Evaluation`, or one table of a tournament."""
    ways = [
        f"{way.replace('_', ' ')} {games / result.games:.1%}"
        for way, games in result.won_by.items()
        if games
    ]
    first_player = _share(result.first_player_win_rate, result.first_player_ci95, result)
    return [
        f"Games         {result.games:,}, of which {games_apart(result)}",
        f"Length        {result.mean_turns:,.1f} turns on average",
        f"Won by        {', '.join(ways) or 'nobody'}",
        f"Moving first  wins {first_player}",
    ]
