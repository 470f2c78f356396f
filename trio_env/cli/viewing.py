"""What `trio play` and `trio replay` share."""

import argparse
import warnings
from typing import TYPE_CHECKING

from trio_env._util.checks import check_int
from trio_env._util.extras import require

if TYPE_CHECKING:
    from trio_env.play.human_game import Dealer
    from trio_env.web.server import StartPosition

DEFAULT_HELP = "champion, or bayes on a table of another size"
_PACE, _SLOWEST_PACE = 1.0, 10
_HOST, _PORT = "127.0.0.1", 7777


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= _SLOWEST_PACE:
        raise argparse.ArgumentTypeError(f"must be from 0 to {_SLOWEST_PACE} seconds, not {text!r}")
    return seconds


def add_viewing_arguments(parser: argparse.ArgumentParser, web_help: str) -> None:
    """Defaults stay None here, so that `warn_if_given` can tell what was typed."""
    parser.add_argument(
        "--pace",
        type=_seconds,
        metavar="SECONDS",
        help=f"how long each move is on show (default: {_PACE})",
    )
    web = parser.add_argument_group("browser")
    web.add_argument("--web", action="store_true", help=web_help)
    web.add_argument("--host", help=f"the address to listen on (default: {_HOST})")
    web.add_argument("--port", type=int, help=f"0 takes a free one (default: {_PORT})")
    web.add_argument(
        "--no-browser", action="store_true", default=None, help="only print the page's address"
    )


def pace_from(args: argparse.Namespace) -> float:
    return _PACE if args.pace is None else float(args.pace)


def warn_if_given(args: argparse.Namespace, flags: str, when: str) -> None:
    for flag in flags.split():
        if getattr(args, flag.removeprefix("--").replace("-", "_")) is not None:
            warnings.warn(f"{flag} has no effect {when}", stacklevel=2)


def check_web_arguments(args: argparse.Namespace) -> None:
    if args.port is not None:
        check_int("--port", args.port, 0, 65_535)
    if not args.web:
        warn_if_given(args, "--host --port --no-browser", "without --web")
        return
    if args.host is not None and not args.host.strip():  # a socket takes that for every address
        raise ValueError(f"--host needs an address, such as {_HOST}")
    for module in ("fastapi", "uvicorn"):
        require(module, "web")


def serve_page(
    args: argparse.Namespace, dealer: "Dealer", opening: "StartPosition | None" = None
) -> None:
    from trio_env.web.server import make_app
    from trio_env.web.serving import serve

    address, port = args.host or _HOST, _PORT if args.port is None else args.port
    serve(make_app(dealer, opening, address), address, port, not args.no_browser)
