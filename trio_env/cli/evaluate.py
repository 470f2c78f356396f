"""`trio eval`"""

import argparse

from trio_env.cli import matches
from trio_env.cli.common import add_table_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=matches.AGENT_HELP)
    parser.add_argument(
        "--against",
        default="bayes",
        metavar="AGENT",
        help="the agent in all other seats (default: %(default)s)",
    )
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    matches.add_running_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import evaluate, to_json

    settings = settings_from(args)
    with matches.running(args) as options:
        result = evaluate(args.agent, args.against, settings, args.deals, args.seed, **options)
    if args.json:
        print(to_json(result))
        return
    low, high = result.ci95
    verdict = "above" if low > result.fair_share else "below" if high < result.fair_share else None
    for line in (
        f"{result.agent} against {result.against} on {result.table}",
        f"Win rate      {result.win_rate:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"{verdict or 'not clearly off'} the fair share of {result.fair_share:.1%}",
        f"Deals         {result.deals:,} from seed {result.seed}, each played on every side",
        *matches.describe_games(result),
    ):
        matches.say(line)
