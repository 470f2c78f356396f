"""`trio crossplay`"""

import argparse
from pathlib import Path
from typing import Any

from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, settings_from
from trio_env.engine.settings import TABLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "agents", nargs="+", type=matches.entrant, metavar="AGENT", help=matches.ENTRANT_HELP
    )
    matches.add_against_argument(parser)
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser, TABLES["simple-4-teams"])
    matches.add_running_arguments(
        parser, "the folder for the picture and the games (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import crossplay, to_json
    from trio_env.arena.teams import PICTURE

    settings, against = settings_from(args), args.against or matches.DEFAULT_OPPONENT
    with matches.running(args, "crossplay") as options:
        result = crossplay(args.agents, against, settings, args.deals, args.seed, **options)
    if args.json:
        print(to_json(result))
        return
    printing.say(f"{result.games:,} games; {result.deals:,} deals from seed {result.seed}")
    printing.describe_agents(result)
    with_others = {row.agent: row for row in result.with_others}
    rows: dict[str, list[Any]] = {
        agent: [*(result.match(agent, partner) for partner in result.agents), with_others[agent]]
        for agent in result.agents
    }
    printing.print_table(
        f"The team's win rate against {result.against} on {result.table} (95% interval); "
        f"fair share {result.fair_share:.1%}",
        ["", *(f"with {agent}" for agent in result.agents), "with others"],
        [[agent, *(printing.win_rate(cell) for cell in cells)] for agent, cells in rows.items()],
    )
    printing.say()
    printing.say(f"Picture: {Path(options['out'], PICTURE)}, with JSON beside it")
