"""The web application.

Every route is `async`, so requests run one at a time and no game needs a lock.
"""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from trio_env.engine.settings import TABLES
from trio_env.play.human_game import Host
from trio_env.records.files import RecordFile
from trio_env.registry import BUILT_IN
from trio_env.render.scene import COLOURS
from trio_env.render.words import title_of
from trio_env.web.boards import board_routes
from trio_env.web.guard import MAX_UPLOAD_BYTES, Guard
from trio_env.web.shelf import Shelf
from trio_env.web.tables import OpenGames, table_routes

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
class Opening:
    """The moment of a record at which the page opens."""

    file: RecordFile
    game: int = 1
    move: int = 0
    seat: int | None = None


def make_app(host: Host, opening: Opening | None = None, bound_to: str = "127.0.0.1") -> FastAPI:
    # A request picks among these names. Paths and modules come only from the command line.
    offered = list(dict.fromkeys((*BUILT_IN, *host.specs, host.hint)))
    games, shelf = OpenGames(), Shelf(opening.file if opening else None)

    @contextlib.asynccontextmanager
    async def saving_open_games(_: FastAPI) -> AsyncIterator[None]:
        yield
        games.save_all()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(openapi_url=None, lifespan=saving_open_games)
    app.state.games = games
    app.middleware("http")(Guard(bound_to))
    for kind in (ValueError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)

    @app.get("/api/setup")
    async def setup() -> Any:
        return {
            "tables": [
                {"name": name, "title": title_of(t), "players": t.num_players, "sides": t.num_sides}
                for name, t in TABLES.items()
            ],
            "offered": offered,
            "table": host.settings.name,
            "agents": host.specs,
            "adviser": host.hint,
            "pace": host.pace,
            "memory_aid": host.memory_aid,
            "colours": COLOURS,
            "max_upload": MAX_UPLOAD_BYTES,
            "opening": opening and vars(opening) | {"file": shelf.given_key},
        }

    app.include_router(table_routes(host, games, offered))
    app.include_router(board_routes(shelf, games, offered))
    app.mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        detail = f"{fault['loc'][-1]!r}: {fault['msg']}"
    status = 500 if isinstance(error, OSError) else 422
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
