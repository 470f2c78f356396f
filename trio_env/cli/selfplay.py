"""`trio selfplay`: records to learn from, with no game repeated."""

import argparse
import contextlib
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from trio_env._util.console import as_argument, printable
from trio_env._util.figures import truncation
from trio_env.cli.matches import ENTRANT_HELP, entrant
from trio_env.cli.tables import add_table_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents",
        nargs="+",
        type=entrant,
        metavar="AGENT",
        help=f"one, or one for each seat: {ENTRANT_HELP}",
    )
    parser.add_argument(
        "--records", type=Path, required=True, metavar="FILE", help="a new file for the games"
    )
    parser.add_argument(
        "--games", type=int, default=1000, metavar="N", help="how many (default: %(default)s)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses the deals (default: %(default)s)"
    )
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trio_env.records import self_play, write_records
    from trio_env.records.writing import check_records_path

    if check_records_path(args.records):
        raise ValueError(f"{args.records} holds games already: choose another name, or delete it")
    console, endings = Console(stderr=True), Counter[str]()

    def counted(record: Any) -> Any:
        endings[record.result.ending] += 1
        return record

    with contextlib.redirect_stdout(sys.stderr):  # the records may be going there
        games = self_play(args.agents, args.games, settings_from(args), seed=args.seed)
        quiet = not console.is_terminal
        shown = track(games, "Games", args.games, console=console, transient=True, disable=quiet)
        # By appending, Ctrl-C keeps the games so far.
        with contextlib.closing(shown):  # type: ignore[type-var]
            count = write_records(args.records, map(counted, shown), append=True)
    said = f"Wrote {count:,} games to {as_argument(args.records)}"
    said += truncation(endings["truncated"], count)
    for ending, word in (("draw", "drawn"), ("forfeit", "forfeited")):
        said += f"; {endings[ending]:,} {word}" if endings[ending] else ""
    print(printable(said), file=sys.stderr)
