"""`trio replay`: step through a recorded game, analyse it in the browser, or make a GIF of it."""

import argparse
import sys
import warnings
from pathlib import Path

from trio_env._util.checks import check_int
from trio_env._util.console import printable
from trio_env._util.files import user_path
from trio_env.cli.viewing import (
    DEFAULT_HELP,
    add_viewing_arguments,
    check_web_arguments,
    pace_from,
    serve_page,
    warn_if_given,
)

_GIF_WIDTH = 720


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="game records, in JSON Lines")
    parser.add_argument("--game", type=int, metavar="N", help="which game, from 1 (default: 1)")
    parser.add_argument(
        "--seat", type=int, metavar="N", help="show only what this seat saw (default: every card)"
    )
    parser.add_argument("--start", type=int, default=0, metavar="N", help="begin after N moves")
    parser.add_argument("--stop", type=int, metavar="N", help="end after N moves")
    parser.add_argument("--gif", type=Path, metavar="OUT", help="write a GIF")
    parser.add_argument("--width", type=int, help=f"of the GIF, in pixels (default: {_GIF_WIDTH})")
    parser.add_argument(
        "--agent",
        help=f"show this agent's choice at each move (on the board: {DEFAULT_HELP})",
    )
    add_viewing_arguments(parser, "open the analysis board")


def _check_options(args: argparse.Namespace) -> None:
    if args.web and args.gif:
        raise ValueError("choose one of --web and --gif")
    if args.gif and args.gif.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {str(args.gif)!r}")
    if args.width is not None:
        check_int("--width", args.width, 240, 1920)
    check_web_arguments(args)
    if args.gif:
        warn_if_given(args, "--agent", "on a GIF")
    else:
        warn_if_given(args, "--width", "without --gif")
    if args.web:
        warn_if_given(args, "--stop", "with --web")
    elif not args.gif:
        warn_if_given(args, "--pace", "without --gif or --web")


def run(args: argparse.Namespace) -> None:
    _check_options(args)

    from trio_env.agents.base import check_table
    from trio_env.play.analysis import positions
    from trio_env.play.gif import MAX_GIF_MOVES, write_gif
    from trio_env.play.human_game import Dealer
    from trio_env.play.terminal_replay import print_game, step_through
    from trio_env.records.files import RecordFile
    from trio_env.registry import default_agent, make_agent
    from trio_env.render.scene import game_scene

    with user_path(args.file).open("rb") as stream:
        file = RecordFile(stream, printable(str(args.file)))
    number = 1 if args.game is None else args.game
    if args.web and args.game is None:  # the board leads to the other games
        number, damage = file.first_whole_game()
        if damage:
            warnings.warn(damage, stacklevel=1)
    record = file.game(number)
    settings, total = record.settings, len(record.moves)
    if args.seat is not None:
        check_int("--seat", args.seat, 0, settings.num_players - 1)
    start = check_int("--start", args.start, 0, total)
    stop = total if args.stop is None else check_int("--stop", args.stop, start, total)
    agent = None if args.agent is None else make_agent(args.agent)

    if args.web:
        from trio_env.web.server import StartPosition

        specs = [args.agent or default_agent(settings)] * (settings.num_players - 1)
        dealer = Dealer(settings, specs, args.agent, pace=pace_from(args))
        serve_page(args, dealer, StartPosition(file, number, start, args.seat))
    elif args.gif:
        if stop - start > MAX_GIF_MOVES:
            raise ValueError(
                f"a GIF holds at most {MAX_GIF_MOVES} moves, not {stop - start:,}: "
                "choose a part with --start and --stop"
            )
        scenes = [
            game_scene(now, args.seat, record.agents) for now in positions(record, start, stop)
        ]
        size = write_gif(args.gif, scenes, args.width or _GIF_WIDTH, pace_from(args))
        print(f"Wrote {printable(str(args.gif))} ({size / 1000:,.0f} kB)")
    else:
        check_table(agent, settings)
        show = step_through if sys.stdin.isatty() and sys.stdout.isatty() else print_game
        show(record, args.seat, start, stop, args.agent, f"game {number:,} of {len(file):,}")
