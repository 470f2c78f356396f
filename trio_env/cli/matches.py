"""What the arena's commands share."""

import argparse
import contextlib
import itertools
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from trio_env._util.console import printable, shell_command, stdout_to_stderr

AGENT_HELP = (
    "random, forgetful, forgetful@RATE, memory, bayes, champion, champion-v1, champion-v2, the "
    "path of a saved policy or of its run folder, or module:factory"
)
ENTRANT_HELP = f"{AGENT_HELP}; NAME=AGENT gives it a name"
DEFAULT_OPPONENT = "bayes"
_PIPE_WIDTH = 10_000  # so that nothing wraps in a file


def add_match_arguments(parser: argparse.ArgumentParser) -> None:
    """An agent, its opponents and its partner. `seated_from` reads them."""
    parser.add_argument("agent", nargs="?", type=entrant, metavar="AGENT", help=ENTRANT_HELP)
    add_against_argument(parser)
    parser.add_argument(
        "--partner", type=entrant, metavar="AGENT", help="with --teams (default: the agent itself)"
    )


def add_against_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        type=entrant,
        metavar="AGENT",
        help=f"one for all other sides, or one for each (default: {DEFAULT_OPPONENT})",
    )


def seated_from(args: argparse.Namespace) -> tuple[Any, list[Any]]:
    """The agent and its opponents."""
    against = args.against or [DEFAULT_OPPONENT]
    if args.partner is not None and not args.teams:
        raise ValueError("--partner needs --teams, with --players 4 or 6")
    if args.agent is not None:
        return args.agent, against
    if len(against) < 2:
        args.usage_error("the following arguments are required: AGENT")
    return against[-1], against[:-1]  # --against has taken the agent that follows it


def add_deal_arguments(parser: argparse.ArgumentParser, deals: int) -> None:
    parser.add_argument(
        "--deals",
        type=int,
        default=deals,
        metavar="N",
        help="each is played once with the agent on each side (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses the deals (default: %(default)s)"
    )


def entrant(word: str) -> Any:
    """`NAME=AGENT` as {NAME: AGENT}. A spec's arguments and a sweep's folders hold `=` too."""
    named = re.fullmatch(r"([^=@:/\\]+)=(.+)", word)
    is_path = os.path.lexists(word) or os.path.lexists(word.partition("@")[0])
    return {named[1]: named[2]} if named and not is_path else word


def new_folder(kind: str) -> Path:
    stem = time.strftime(f"{kind}-%Y%m%d-%H%M%S")
    folders = (Path("runs", f"{stem}-{number}" if number else stem) for number in itertools.count())
    return next(folder for folder in folders if not folder.exists())


def add_running_arguments(parser: argparse.ArgumentParser, out_help: str | None = None) -> None:
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print the results as one JSON object")
    out_help = out_help or "keep finished work in this folder, and resume from it"
    output.add_argument("--out", metavar="DIR", help=out_help)
    output.add_argument("--records", metavar="FILE", help="write every game, for `trio replay`")
    where = parser.add_argument_group("where games run").add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="processes (default: every core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler: tcp://HOST:PORT")


@contextlib.contextmanager
def running(args: argparse.Namespace, default_out: Path | None = None) -> Iterator[dict[str, Any]]:
    """The arena's options, with a progress bar. If the run stops, its error says how to resume."""
    out, command_line = args.out, args.command_line
    if out is None and default_out:
        out = default_out
        command_line = [*command_line[:2], "--out", str(out), *command_line[2:]]
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def show(played: int, total: int) -> None:
        if not bar.task_ids:
            if played:
                print(f"Resuming: {played:,} of {total:,} games are played.", file=sys.stderr)
            elif out:
                print(printable(f"Keeping finished games in {out}"), file=sys.stderr)
            bar.add_task("Games", total=total, completed=played)
        bar.update(bar.task_ids[0], completed=played)

    options = {name: getattr(args, name) for name in ("workers", "scheduler", "records")}
    try:
        # What an agent prints must not mix with the results. Without --json, records may go there.
        with (
            contextlib.nullcontext() if bar.disable else bar,
            stdout_to_stderr() if args.json else contextlib.redirect_stdout(sys.stderr),
        ):
            yield options | {"out": out, "progress": show}
    except BaseException as error:
        if bar.task_ids and out:
            error.add_note(f"Finished games are kept. To resume: {shell_command(command_line)}")
        elif bar.task_ids and isinstance(error, KeyboardInterrupt):
            error.add_note("Nothing was kept. With --out DIR, a run can be resumed.")
        raise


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


def say_what_names_stand_for(result: Any) -> None:
    for name, spec in result.stands_for.items():
        say(f"{name} is {spec}")


def with_interval(share: float, ci95: tuple[float, float]) -> str:
    return f"{share:.1%} ({100 * ci95[0]:.1f}-{100 * ci95[1]:.1f})"


def in_points(difference: float, ci95: tuple[float, float]) -> list[str]:
    return [f"{100 * difference:+.1f}", f"{100 * ci95[0]:+.1f} to {100 * ci95[1]:+.1f}"]


def describe_games(result: Any) -> list[str]:
    """For an `Evaluation`, or one table of a tournament."""
    ways = [
        f"{way.replace('_', ' ')} {games / result.games:.1%}"
        for way, games in result.won_by.items()
        if games
    ]
    first_player = with_interval(result.first_player_win_rate, result.first_player_ci95)
    return [
        f"Games         {result.games:,}, of which {result.truncated:,} truncated",
        f"Length        {result.mean_turns:,.1f} turns on average",
        f"Won by        {', '.join(ways) or 'nobody'}",
        f"Moving first  wins {first_player}",
    ]
