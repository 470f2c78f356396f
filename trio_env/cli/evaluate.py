"""`trio eval`"""

import argparse

from trio_env.cli import matches
from trio_env.cli.tables import add_table_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    matches.add_match_arguments(parser)
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    matches.add_running_arguments(parser)
    # It stood for --players before there was --partner.
    parser.add_argument("--p", dest="players", type=int, help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import evaluate, to_json

    (agent, against), settings = matches.seated_from(args), settings_from(args)
    with matches.running(args) as options:
        result = evaluate(
            agent, against, settings, args.deals, args.seed, partner=args.partner, **options
        )
    if args.json:
        print(to_json(result))
        return
    (low, high), seatings = result.ci95, result.games // result.deals
    verdict = "above" if low > result.fair_share else "below" if high < result.fair_share else None
    for line in (
        f"{result.side} against {result.against} on {result.table}",
        f"Win rate      {result.win_rate:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"{verdict or 'not clearly off'} the fair share of {result.fair_share:.1%}",
        f"Deals         {result.deals:,} from seed {result.seed}, each in {seatings} seatings",
        *matches.describe_games(result),
    ):
        matches.say(line)
    matches.say_what_names_stand_for(result)
    if result.seatings:
        matches.print_table(
            "By seating",
            ["opponents, in turn after the agent", "games", "win rate (95% interval)"],
            [
                [
                    ", ".join(row.opponents),
                    f"{row.games:,}",
                    matches.with_interval(row.win_rate, row.ci95),
                ]
                for row in result.seatings
            ],
        )
