"""`trio eval`"""

import argparse

from trio_env._util.figures import interval, truncation
from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    matches.add_match_arguments(parser)
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    matches.add_running_arguments(parser)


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
    # Had the truncated games been played out, the agent might have won them all.
    is_below = high + result.truncated / result.games < result.fair_share
    verdict = "above" if low > result.fair_share else "below" if is_below else "not clearly off"
    for line in (
        f"{result.side} against {result.against} on {result.table}",
        f"Win rate      {result.win_rate:.1%} (95% interval {interval(result.ci95)}), "
        f"{verdict} the fair share of {result.fair_share:.1%}"
        f"{truncation(result.truncated, result.games)}",
        f"Deals         {result.deals:,} from seed {result.seed}, each in {seatings} seatings",
        *printing.describe_games(result),
    ):
        printing.say(line)
    printing.say_what_names_stand_for(result)
    if result.seatings:
        printing.print_table(
            "By seating",
            ["opponents, in turn after the agent", "games", "win rate (95% interval)"],
            [
                [", ".join(row.opponents), f"{row.games:,}", printing.win_rate(row)]
                for row in result.seatings
            ],
        )
