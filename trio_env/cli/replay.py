"""`trio replay`: step through a recorded game, analyse it in the browser, or make a GIF of it."""

import argparse
import sys
from pathlib import Path

from trio_env.cli.common import printable
from trio_env.cli.viewing import DEFAULT_AGENT, add_viewing_arguments, require_web, serve_page
from trio_env.engine.settings import check_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="game records, in JSON Lines")
    parser.add_argument(
        "--game", type=int, default=1, metavar="N", help="which game, from 1 (default: 1)"
    )
    parser.add_argument(
        "--seat", type=int, metavar="N", help="show only what this seat saw (default: every card)"
    )
    parser.add_argument("--start", type=int, default=0, metavar="N", help="begin after N moves")
    parser.add_argument(
        "--stop", type=int, metavar="N", help="end a GIF or a printed game after N moves"
    )
    parser.add_argument("--gif", type=Path, metavar="OUT", help="write a GIF")
    parser.add_argument(
        "--width", type=int, default=720, help="of the GIF, in pixels (default: %(default)s)"
    )
    parser.add_argument(
        "--agent",
        default=DEFAULT_AGENT,
        help="whose choices the analysis board shows (default: %(default)s)",
    )
    add_viewing_arguments(parser, "open the analysis board")


def run(args: argparse.Namespace) -> None:
    if args.web and args.gif:
        raise ValueError("choose one of --web and --gif")
    if args.gif and args.gif.suffix.lower() != ".gif":
        raise ValueError(f"--gif needs a name that ends in .gif, not {str(args.gif)!r}")
    if args.web:
        require_web()

    from trio_env.play.film import MAX_GIF_MOVES, scenes, write_gif
    from trio_env.play.sitting import Host
    from trio_env.play.terminal import step_through
    from trio_env.records.files import RecordFile
    from trio_env.registry import make_agent
    from trio_env.render.text import draw_text

    with args.file.expanduser().open("rb") as stream:
        file = RecordFile(stream, printable(str(args.file)))
    record = file.game(args.game)
    settings, total = record.settings, len(record.moves)
    if args.seat is not None:
        check_whole("--seat", args.seat, 0, settings.num_players - 1)
    start = check_whole("--start", args.start, 0, total)
    stop = total if args.stop is None else check_whole("--stop", args.stop, start, total)
    film = scenes(record, args.seat, start, stop)

    if args.web:
        from trio_env.web.server import Opening

        make_agent(args.agent)
        host = Host(settings, [args.agent] * (settings.num_players - 1), args.agent, pace=args.pace)
        serve_page(args, host, Opening(file, args.game, start, args.seat))
    elif args.gif:
        if stop - start > MAX_GIF_MOVES:
            raise ValueError(
                f"a GIF holds at most {MAX_GIF_MOVES} moves, not {stop - start:,}: "
                "choose a part with --start and --stop"
            )
        write_gif(args.gif, list(film), check_whole("--width", args.width, 240, 1920), args.pace)
        print(f"Wrote {printable(str(args.gif))} ({args.gif.stat().st_size / 1000:,.0f} kB)")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        step_through(record, args.seat, start)
    else:
        for move, scene in enumerate(film, start):
            print(f"Move {move:,} of {total:,}\n{draw_text(scene, log=False).plain}\n")
