"""`trio probe`"""

import argparse
import contextlib
import sys
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress

from trio_env._util.console import stdout_to_stderr
from trio_env._util.figures import interval
from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, settings_from

if TYPE_CHECKING:
    from trio_env.arena import Probe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("agent", type=matches.entrant, metavar="AGENT", help=matches.ENTRANT_HELP)
    option(
        "--positions",
        type=int,
        metavar="N",
        help="ask only this many, spread evenly over the ages (default: all, up to 2,250)",
    )
    option("--json", action="store_true", help="print the results as one JSON object")
    option("--plot", metavar="FILE.svg", help="also draw the accuracy at each age")
    add_table_arguments(parser)
    matches.add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import probe, to_json, write_probe_plot
    from trio_env.arena.probing.plot import checked_plot_path

    plot = None if args.plot is None else checked_plot_path(args.plot)
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Positions", total=None)
    with (
        contextlib.nullcontext() if bar.disable else bar,
        stdout_to_stderr() if args.json else contextlib.redirect_stdout(sys.stderr),
    ):
        result = probe(
            args.agent,
            settings_from(args),
            args.positions,
            concurrency=args.concurrency,
            max_calls=args.max_calls,
            max_total_tokens=args.max_total_tokens,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    if args.json:
        print(to_json(result))
    else:
        _print(result)
    if plot:
        write_probe_plot(result, plot)


def _print(result: "Probe") -> None:
    printing.say(f"{result.agent} on {result.table} ({result.set})")
    printing.say(
        f"Accuracy      {result.accuracy:.1%} (95% interval {interval(result.ci95)}); "
        f"random moves find {result.chance:.1%}"
    )
    stopped = f"; {result.stopped}" if result.stopped else ""
    printing.say(f"Positions     {result.positions:,} of {result.positions_in_set:,}{stopped}")
    if result.usage:
        printing.say(f"Unanswered    {result.unanswered:,}, which count as misses")
    printing.describe_agents(result)
    printing.print_table(
        "By the turns since the card was last shown",
        ["age", "positions", "accuracy", "95% interval"],
        [
            [str(row.age), f"{row.positions:,}", f"{row.accuracy:.1%}", interval(row.ci95)]
            for row in result.by_age
        ],
        names=0,
    )
