"""`trio diagnose`"""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from trio_env._util.console import as_argument, shell_command
from trio_env._util.files import user_path
from trio_env.cli import matches, printing
from trio_env.cli.tables import add_table_arguments, settings_from
from trio_env.engine.settings import Settings

if TYPE_CHECKING:
    from trio_env.arena.diagnosis.findings import Diagnosis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    matches.add_match_arguments(parser)
    parser.add_argument(
        "--coach",
        type=matches.entrant,
        metavar="AGENT",
        help="takes over one kind of decision at a time (default: champion, or bayes on a table of "
        "another size)",
    )
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    matches.add_running_arguments(
        parser, "the folder for the games and the examples (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import diagnose, to_json
    from trio_env.arena.diagnosis.diagnose import EXAMPLES

    (agent, against), settings = matches.seated_from(args), settings_from(args)
    company = {"coach": args.coach, "partner": args.partner}
    with matches.running(args, "diagnosis") as options:
        result = diagnose(agent, against, settings, args.deals, args.seed, **company, **options)
    examples = user_path(options["out"]) / EXAMPLES
    if args.json:
        with contextlib.redirect_stdout(sys.stderr):
            _print_examples(result, settings, examples)
        print(to_json(result))
        return
    for line in str(result).splitlines():
        printing.say(line)
    _print_figures(result)
    _print_examples(result, settings, examples)


def _print_figures(result: "Diagnosis") -> None:
    printing.print_table(
        f"Win rates (95% interval) on {result.deals:,} deals from seed {result.seed}; "
        f"fair share {result.fair_share:.1%}",
        ["played by", "win rate"],
        [[match.agent, printing.win_rate(match)] for match in result.matches],
    )
    printing.print_table(
        "The gain in percentage points when the coach takes over, on the same deals",
        ["decisions", "gain", "95% interval"],
        [[part.name, *printing.in_points(part.gain, part)] for part in result.parts],
    )
    printing.print_table(
        "Mistakes, of the moves at which each could be made. The coach's may be deliberate",
        ["mistake", "agent", "coach"],
        [
            [row.meaning, _share(row.made, row.chances), _share(row.coach_made, row.coach_chances)]
            for row in result.mistakes
        ],
    )
    printing.say()
    printing.describe_agents(result)


def _share(made: int, chances: int) -> str:
    return f"{made:,} of {chances:,} ({made / chances:.1%})" if chances else "no chance"


def _print_examples(result: "Diagnosis", settings: Settings, file: Path) -> None:
    from trio_env.engine.actions import ACTION_NAMES
    from trio_env.render.words import Narrator

    words = Narrator(settings, [f"seat {seat}" for seat in range(settings.num_players)])
    findings = [(one.name, one.examples) for one in result.parts]
    findings += [(one.meaning, one.examples) for one in result.mistakes]
    coach = as_argument(result.stands_for.get(result.coach, result.coach))
    if any(examples for _, examples in findings):
        printing.say("To see a move of each finding, with --web for the analysis board:")
    for name, examples in findings:
        for one in examples[:1]:
            where = "--game", one.game, "--start", one.move, "--seat", one.seat
            played, instead = (
                words.action(one.seat, ACTION_NAMES.index(move)).lower()
                for move in (one.played, one.instead)
            )
            printing.say(f"  {name}: it chose to {played}, not to {instead}")
            printing.say(f"    {shell_command(['trio', 'replay', file, *where, '--agent', coach])}")
