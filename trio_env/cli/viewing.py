"""What `trio play` and `trio replay` share."""

import argparse
from typing import TYPE_CHECKING

from trio_env.engine.settings import check_whole
from trio_env.extras import require

if TYPE_CHECKING:
    from trio_env.play.sitting import Host
    from trio_env.web.server import Opening

DEFAULT_AGENT = "champion"
_SLOWEST_PACE = 10


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= _SLOWEST_PACE:
        raise argparse.ArgumentTypeError(f"must be from 0 to {_SLOWEST_PACE} seconds, not {text!r}")
    return seconds


def add_viewing_arguments(parser: argparse.ArgumentParser, web_help: str) -> None:
    parser.add_argument(
        "--pace",
        type=_seconds,
        default=1.0,
        metavar="SECONDS",
        help="how long each move is on show (default: %(default)s)",
    )
    web = parser.add_argument_group("browser")
    web.add_argument("--web", action="store_true", help=web_help)
    web.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    web.add_argument(
        "--port", type=int, default=7777, help="0 takes a free one (default: %(default)s)"
    )
    web.add_argument("--no-browser", action="store_true", help="only print the page's address")


def serve_page(args: argparse.Namespace, host: "Host", opening: "Opening | None" = None) -> None:
    from trio_env.web.server import make_app, serve

    port = check_whole("--port", args.port, 0, 65_535)
    serve(make_app(host, opening, args.host), args.host, port, not args.no_browser)


def require_web() -> None:
    for module in ("fastapi", "uvicorn"):
        require(module, "web")
