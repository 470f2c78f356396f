"""The web application.

Every route is `async`, so games change on one thread. Agents think on threads of their own.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from trio_env.engine.settings import NAMED_TABLES, TABLES, Settings
from trio_env.play.human_game import Dealer
from trio_env.records.files import RecordFile
from trio_env.registry import ALIASES, BUILT_IN, CHAMPIONS, default_agent
from trio_env.render.scene import COLOURS
from trio_env.render.words import label_of
from trio_env.web import board
from trio_env.web.board_routes import board_routes
from trio_env.web.errors import error_response
from trio_env.web.guard import MAX_UPLOAD_BYTES, Guard
from trio_env.web.open_files import OpenFiles
from trio_env.web.open_games import OpenGames
from trio_env.web.play_routes import play_routes

_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


class _PageFiles(StaticFiles):
    """The Windows registry may call .js plain text, and a browser then runs no module."""

    def file_response(self, full_path: Any, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(full_path, *args, **kwargs)
        if media_type := _MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = media_type
        return response


@dataclass(frozen=True)
class StartPosition:
    """The position of a record at which the page opens."""

    file: RecordFile
    game: int = 1
    move: int = 0
    seat: int | None = None


def _table_entry(table: Settings) -> dict[str, Any]:
    return {
        "name": table.name,
        "title": label_of(table),
        "players": table.num_players,
        "sides": table.num_sides,
        "agent": default_agent(table),
        "unfit": [] if table.is_standard else [*ALIASES, *CHAMPIONS],
    }


def make_app(
    dealer: Dealer, opening: StartPosition | None = None, bound_to: str = "127.0.0.1"
) -> FastAPI:
    adviser = dealer.hint_for(dealer.settings)
    # A request picks among these names. Paths and modules come only from the command line.
    offered = list(dict.fromkeys((*BUILT_IN, *dealer.specs, adviser)))
    tables = {t.name: t for t in (*TABLES.values(), *NAMED_TABLES.values(), dealer.settings)}
    games, files = OpenGames(), OpenFiles(opening.file if opening else None)

    @contextlib.asynccontextmanager
    async def saving_open_games(_: FastAPI) -> AsyncIterator[None]:
        yield
        games.save_all()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(openapi_url=None, lifespan=saving_open_games)
    app.state.games = games
    app.middleware("http")(Guard(bound_to))
    for kind in (ValueError, OSError, RequestValidationError):
        app.add_exception_handler(kind, error_response)

    @app.get("/api/setup")
    async def setup() -> Any:
        return {
            "tables": [_table_entry(table) for table in tables.values()],
            "offered": offered,
            "table": dealer.settings.name,
            "agents": dealer.specs,
            "adviser": adviser,
            "pace": dealer.pace,
            "memory_aid": dealer.memory_aid,
            "colours": COLOURS,
            "max_upload": MAX_UPLOAD_BYTES,
            "moves_per_page": board.MOVES_PER_PAGE,
            "opening": opening and vars(opening) | {"file": files.given_key},
        }

    app.include_router(play_routes(dealer, games, offered))
    app.include_router(board_routes(files, games, offered))
    app.mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True))
    return app
