"""`trio compare`"""

import argparse

from trio_env._util.files import user_path
from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, chooses_a_table, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--group",
        nargs="+",
        action="append",
        required=True,
        metavar=("NAME", "AGENT"),
        help="a method's name, then an agent for each of its seeds. Give it once for each method. "
        f"An agent is {matches.ENTRANT_HELP}",
    )
    matches.add_against_argument(parser)
    matches.add_partner_argument(parser)
    parser.add_argument(
        "--suite", metavar="NAME", help="a suite of `trio score`, in place of opponents and deals"
    )
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    parser.set_defaults(deals=None, seed=None)  # to tell whether they were given
    matches.add_running_arguments(
        parser, "the folder for the tables, the plots and the games (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import compare, to_json
    from trio_env.arena.comparing import FILES
    from trio_env.arena.reports.tables import tables_of

    groups = {}
    for name, *agents in args.group:
        if not agents:
            raise ValueError(f"--group takes a name and then its agents, but {name!r} has none")
        if name in groups:
            raise ValueError(f"two groups are called {name!r}: give each a name of its own")
        groups[name] = list(map(matches.entrant, agents))
    is_chosen = chooses_a_table(args) or args.max_turns != args.default_table.max_turns
    played = args.against, settings_from(args) if is_chosen else None, args.deals, args.seed
    with matches.running(args, "comparison") as options:
        result = compare(groups, *played, suite=args.suite, partner=args.partner, **options)
    if args.json:
        print(to_json(result))
        return
    for table in tables_of(result):
        printing.print_table(*table)
    printing.say()
    printing.describe_agents(result)
    written = [name for name in FILES if (user_path(options["out"]) / name).exists()]
    printing.say(f"In {options['out']}: {', '.join(written)}")
