"""`trio diagnose`"""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from trio_env._util.console import shell_command
from trio_env._util.files import user_path
from trio_env.cli import matches
from trio_env.cli.tables import add_table_arguments, settings_from
from trio_env.engine.settings import Settings

if TYPE_CHECKING:
    from trio_env.arena.diagnosis import Diagnosis


def add_arguments(parser: argparse.ArgumentParser) -> None:
    matches.add_match_arguments(parser)
    parser.add_argument(
        "--coach",
        default="champion",
        type=matches.entrant,
        metavar="AGENT",
        help="takes over one kind of decision at a time (default: %(default)s)",
    )
    matches.add_deal_arguments(parser, deals=1000)
    add_table_arguments(parser)
    matches.add_running_arguments(
        parser, "the folder for example games, and to resume from (default: a new one in runs/)"
    )


def run(args: argparse.Namespace) -> None:
    from trio_env.arena import diagnose, to_json
    from trio_env.arena.diagnosis import EXAMPLES

    (agent, against), settings = matches.seated_from(args), settings_from(args)
    company = {"coach": args.coach, "partner": args.partner}
    with matches.running(args, matches.new_folder("diagnosis")) as options:
        result = diagnose(agent, against, settings, args.deals, args.seed, **company, **options)
    examples = user_path(options["out"]) / EXAMPLES
    if args.json:
        with contextlib.redirect_stdout(sys.stderr):
            _print_examples(result, settings, examples)
        print(to_json(result))
        return
    for line in str(result).splitlines():
        matches.say(line)
    _print_figures(result)
    _print_examples(result, settings, examples)


def _print_figures(result: "Diagnosis") -> None:
    matches.print_table(
        f"Win rates (95% interval) on {result.deals:,} deals from seed {result.seed}; "
        f"fair share {result.fair_share:.1%}",
        ["played by", "win rate"],
        [
            [result.agent, matches.with_interval(result.win_rate, result.ci95)],
            [result.coach, matches.with_interval(result.coach_win_rate, result.coach_ci95)],
        ],
    )
    matches.print_table(
        "The gain in percentage points when the coach takes over, on the same deals",
        ["decisions", "gain", "95% interval"],
        [[part.name, *matches.in_points(part.gain, part.ci95)] for part in result.parts],
    )
    matches.print_table(
        "Mistakes, of the moves at which each could be made. The coach's may be deliberate",
        ["mistake", "agent", "coach"],
        [
            [
                row.meaning,
                f"{row.made:,} of {row.chances:,} ({row.rate:.1%})",
                f"{row.coach_made:,} of {row.coach_chances:,} ({row.coach_rate:.1%})",
            ]
            for row in result.mistakes
        ],
    )
    matches.say()
    matches.say_what_names_stand_for(result)


def _print_examples(result: "Diagnosis", settings: Settings, file: Path) -> None:
    from trio_env.engine.actions import ACTION_NAMES
    from trio_env.render.words import Narrator

    words = Narrator(settings, [f"seat {seat}" for seat in range(settings.num_players)])
    findings = [(one.name, one.examples) for one in result.parts]
    findings += [(one.meaning, one.examples) for one in result.mistakes]
    coach = result.stands_for.get(result.coach, result.coach)
    if any(examples for _, examples in findings):
        matches.say("To see a move of each finding, with --web for the analysis board:")
    for name, examples in findings:
        for one in examples[:1]:
            where = "--game", one.game, "--start", one.move, "--seat", one.seat
            played, instead = (
                words.action(one.seat, ACTION_NAMES.index(move)).lower()
                for move in (one.played, one.instead)
            )
            matches.say(f"  {name}: it chose to {played}, not to {instead}")
            matches.say(f"    {shell_command(['trio', 'replay', file, *where, '--agent', coach])}")
