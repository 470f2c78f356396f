"""`trio score`"""

import argparse

from trio_env.cli import matches, printing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", type=matches.entrant, metavar="AGENT", help=matches.ENTRANT_HELP)
    parser.add_argument(
        "--suite",
        default="classic-v1",
        metavar="NAME",
        help="classic-v1 for three players in Simple (the default), full-v1 for all 16 tables, "
        "teamwork-v1 for teams with unknown partners, or expert-v1 against the champions",
    )
    matches.add_running_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import score, to_json

    with matches.running(args) as options:
        result = score(args.agent, args.suite, **options)
    if args.json:
        print(to_json(result))
        return
    rows: dict[str, list[str]] = {}
    for match in result.matches:
        row = rows.setdefault(match.table, [match.table, f"{match.fair_share:.1%}"])
        row.append(printing.win_rate(match))
    company = dict.fromkeys(
        f"with {match.partner}" if match.partner else f"against {match.against}"
        for match in result.matches
    )
    printing.say(str(result))
    printing.say(
        "The score is its wins as a multiple of the fair share, averaged over the matches."
    )
    printing.describe_agents(result)
    title = f"Win rates (95% interval) in {result.games:,} games, {printing.games_apart(result)}"
    printing.print_table(title, ["table", "fair share", *company], list(rows.values()))
