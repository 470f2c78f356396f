"""`trio eval`"""

import argparse
from typing import Any

from trio_env._util.figures import interval, remarks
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
    seatings = result.games // result.deals
    payoffs = interval(result.payoff_ci95, "f", 3, "+")
    for line in (
        f"{result.side} against {result.against} on {result.table}",
        f"Win rate      {result.win_rate:.1%} (95% interval {interval(result.ci95)}), "
        f"{_verdict(result)}"
        f"{remarks(result)}",
        f"Mean payoff   {result.mean_payoff:+.3f} (95% interval {payoffs}){remarks(result)}",
        f"Deals         {result.deals:,} from seed {result.seed}, each in {seatings} seatings",
        *printing.describe_games(result),
    ):
        printing.say(line)
    printing.describe_agents(result)
    if result.seatings:
        printing.print_table(
            "By seating",
            ["opponents, in turn after the agent", "games", "win rate (95% interval)"],
            [
                [", ".join(row.opponents), f"{row.games:,}", printing.win_rate(row)]
                for row in result.seatings
            ],
        )


def _verdict(result: Any) -> str:
    fair = result.fair_share * (1 - result.draws / result.games)
    # Had they been played out, it might have won every truncated game, and lost those given to it.
    low = result.ci95[0] - (result.forfeits - result.own_forfeits) / result.games
    high = result.ci95[1] + result.truncated / result.games
    verdict = "above" if low > fair else "below" if high < fair else "not clearly off"
    return f"{verdict} the fair share of {fair:.1%}{' after draws' * bool(result.draws)}"
