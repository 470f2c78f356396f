"""`trio tournament`"""

import argparse
import itertools
import time
from pathlib import Path
from typing import TYPE_CHECKING

from trio_env.cli import matches
from trio_env.cli.common import add_table_arguments, settings_from
from trio_env.engine.settings import TABLES, Settings

if TYPE_CHECKING:
    from trio_env.arena.standings import Standings, TableStandings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents",
        nargs="*",
        default=["random", "forgetful", "memory", "bayes"],
        metavar="AGENT",
        help=f"{matches.AGENT_HELP} (default: the four scripted bots)",
    )
    matches.add_deal_arguments(parser, deals=1000)
    parser.add_argument(
        "--tables",
        nargs="+",
        metavar="TABLE",
        help="several tables by name, such as simple-3 spicy-4-teams nana-2, or all",
    )
    add_table_arguments(parser)
    matches.add_running_arguments(
        parser, "the folder for the report, and to resume from (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import to_json, tournament

    tables = _tables_from(args)
    with matches.running(args, _new_folder()) as options:
        standings = tournament(args.agents, tables, args.deals, args.seed, **options)
    if args.json:
        print(to_json(standings))
        return
    matches.say(
        f"{standings.games:,} games; {standings.deals:,} deals a table from seed {args.seed}"
    )
    for table in standings.tables:
        _print_win_rates(standings.agents, table)
    _print_ranking(standings)
    matches.say()
    matches.say(f"Report: {Path(options['out'], 'report.html')}, with JSON and CSV beside it")


def _tables_from(args: argparse.Namespace) -> list[Settings]:
    table = settings_from(args)
    if not args.tables:
        return [table]
    if table.name != Settings().name:
        raise ValueError("choose tables either by --tables or by --players, --mode and --teams")
    names = ",".join(args.tables).replace(",", " ").split()
    return [
        Settings.from_name(name, args.max_turns) for name in (TABLES if "all" in names else names)
    ]


def _new_folder() -> Path:
    stem = time.strftime("tournament-%Y%m%d-%H%M%S")
    folders = (Path("runs", f"{stem}-{number}" if number else stem) for number in itertools.count())
    return next(folder for folder in folders if not folder.exists())


def _print_win_rates(agents: list[str], table: "TableStandings") -> None:
    cells = {
        (match.agent, match.against): matches.with_interval(match.win_rate, match.ci95)
        for match in table.matches
    }
    matches.print_table(
        f"{table.table}: row's win rate against column (95% interval); "
        f"fair share {table.fair_share:.1%}",
        ["", *agents],
        [[agent, *(cells.get((agent, other), "") for other in agents)] for agent in agents],
    )
    matches.say()
    for line in matches.describe_games(table):
        matches.say(line)


def _print_ranking(standings: "Standings") -> None:
    scope = f" over {len(standings.tables)} tables" if len(standings.tables) > 1 else ""
    matches.print_table(
        f"Ratings{scope}",
        ["agent", "rating", "95% interval"],
        [
            [row.agent, f"{row.rating:.0f}", f"{row.ci95[0]:.0f} to {row.ci95[1]:.0f}"]
            for row in standings.ratings
        ],
    )
    matches.print_table(
        f"Is A better than B{scope}? Its lead in percentage points, on the same deals",
        ["A", "B", "answer", "lead", "95% interval"],
        [
            [
                row.agent,
                row.other,
                {row.agent: "yes", row.other: "no, worse", None: "can't tell"}[row.better],
                f"{100 * row.difference:+.1f}",
                f"{100 * row.ci95[0]:+.1f} to {100 * row.ci95[1]:+.1f}",
            ]
            for row in standings.differences
        ],
        names=3,
    )
