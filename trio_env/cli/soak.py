"""`trio soak`: random moves, with the rules' invariants checked after each."""

import argparse
import sys
import time

from rich.console import Console
from rich.progress import Progress

from trio_env._util.checks import check_int
from trio_env._util.console import FAILED
from trio_env.cli.tables import add_table_arguments, chooses_a_table, settings_from
from trio_env.engine.settings import TABLES, Settings

_MOST_MOVES = 10**15


def number(text: str) -> int | float:
    value = float(text)  # so that 1e9 works
    return int(value) if value.is_integer() else value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--moves",
        type=number,
        default=10**9,
        metavar="N",
        help="in all, shared evenly among the tables (default: 1e9)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: %(default)s)")
    add_table_arguments(parser)
    parser.epilog = "Unless an option chooses a table, all 16 standard tables are played."


def run(args: argparse.Namespace) -> int | None:
    from trio_env.games.soak import BrokenInvariant, soak

    names = [settings_from(args).name] if chooses_a_table(args) else list(TABLES)
    tables = {name: Settings.from_name(name, args.max_turns) for name in names}
    moves = check_int("--moves", args.moves, len(tables), _MOST_MOVES)
    console, started, played, games = Console(stderr=True), time.perf_counter(), 0, 0
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Soaking", total=moves)
        for index, (name, settings) in enumerate(tables.items()):
            try:
                for tally in soak(settings, (moves + index) // len(tables), args.seed):
                    progress.update(bar, completed=played + tally.moves)
            except BrokenInvariant as error:
                print(f"trio: {error}", file=sys.stderr)
                return FAILED
            played, games = played + tally.moves, games + tally.games
            print(f"{name:<16}{tally.moves:>15,} moves{tally.games:>11,} games", flush=True)
    print(f"{played:,} moves in {games:,} games took {time.perf_counter() - started:.0f} s.")
    print("Cards were conserved, hands sorted, a legal move existed and payoffs summed to zero.")
    return None
