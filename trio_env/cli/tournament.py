"""`trio tournament`"""

import argparse
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

from trio_env._util.figures import interval, remarks
from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, chooses_a_table, settings_from

if TYPE_CHECKING:
    from trio_env.arena.statistics.standings import Standings, TableStandings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents",
        nargs="*",
        type=matches.entrant,
        default=["random", "forgetful", "memory", "bayes"],
        metavar="AGENT",
        help=f"{matches.ENTRANT_HELP} (default: the four scripted bots)",
    )
    matches.add_deal_arguments(parser, deals=1000)
    parser.add_argument(
        "--tables",
        nargs="+",
        action="extend",
        metavar="TABLE",
        help="several tables by name, such as simple-3 spicy-4-teams nana-2, or all",
    )
    add_table_arguments(parser)
    matches.add_running_arguments(
        parser, "the folder for the report and the games (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import to_json, tournament

    tables, limit = _tables_from(args), args.max_turns
    with matches.running(args, "tournament") as options:
        standings = tournament(
            args.agents, tables, args.deals, args.seed, max_turns=limit, **options
        )
    if args.json:
        print(to_json(standings))
        return
    printing.say(
        f"{standings.games:,} games; {standings.deals:,} deals a table from seed {args.seed}"
    )
    for table in standings.tables:
        _print_win_rates(standings.agents, table)
    _print_ranking(standings)
    printing.say()
    printing.describe_agents(standings)
    printing.say(f"Report: {Path(options['out'], 'report.html')}, with JSON and CSV beside it")


def _tables_from(args: argparse.Namespace) -> list[str]:
    if not args.tables:
        return [settings_from(args).name]
    names = ",".join(args.tables).replace(",", " ").split()
    if chooses_a_table(args) and names != [settings_from(args).name]:
        raise ValueError("choose tables either by --tables or by --players and the like")
    return names


def _print_win_rates(agents: list[str], table: "TableStandings") -> None:
    cells = {(match.agent, match.against): printing.win_rate(match) for match in table.matches}
    printing.print_table(
        f"{table.table}: row's win rate against column (95% interval); "
        f"fair share {table.fair_share:.1%}",
        ["", *agents],
        [[agent, *(cells.get((agent, other), "") for other in agents)] for agent in agents],
    )
    printing.say()
    for line in printing.describe_games(table):
        printing.say(line)


def _print_ranking(standings: "Standings") -> None:
    scope = f" over {len(standings.tables)} tables" if len(standings.tables) > 1 else ""
    printing.print_table(
        f"Ratings{scope}",
        ["agent", "rating", "95% interval"],
        [
            [
                row.agent,
                f"{row.rating:.0f}",
                interval(row.ci95, "f", 0) + remarks(row, ", "),
            ]
            for row in standings.ratings
        ],
    )
    printing.print_table(
        f"Is A better than B{scope}? Its lead in percentage points, on the same deals",
        ["A", "B", "answer", "lead", "95% interval"],
        [
            [
                row.agent,
                row.other,
                {row.agent: "yes", row.other: "no, worse", None: "can't tell"}[row.better],
                *printing.in_points(row.difference, row),
            ]
            for row in standings.differences
        ],
        names=3,
    )
    if len(standings.tables) > 1:
        printing.print_table(
            "On which tables? On the rest, one can't tell",
            ["A", "B", "A is better on", "B is better on"],
            [
                [one, other, _better_on(standings, one, other), _better_on(standings, other, one)]
                for one, other in itertools.combinations(standings.agents, 2)
            ],
            names=4,
        )


def _better_on(standings: "Standings", agent: str, other: str) -> str:
    leads = standings.by_table(agent, other)
    tables = [table for table, lead in leads.items() if lead.better == agent]
    return "all" if len(tables) == len(leads) else ", ".join(tables) or "none"
