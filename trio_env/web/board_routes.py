"""The routes of the analysis board."""

import functools
import io
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request

from trio_env._util.checks import check_choice, check_int
from trio_env.play.analysis import Analysis
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.web import board
from trio_env.web.board import Jump, Position
from trio_env.web.game_list import Search, list_games
from trio_env.web.open_files import OpenFiles
from trio_env.web.open_games import OpenGames
from trio_env.web.threads import in_thread


def board_routes(files: OpenFiles, games: OpenGames, offered: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api")

    def open_file(content: bytes, name: str) -> dict[str, Any]:
        file = RecordFile(io.BytesIO(content), name)
        game, problem = file.first_whole_game()
        return {"id": files.add(file), "game": game, "problem": problem}

    @functools.lru_cache(maxsize=4)
    def analysis_of(file: RecordFile, game: int) -> Analysis:
        return Analysis(file.game(game))

    def analysis_at(key: str, asked: Position) -> Analysis:
        if asked.agent is not None:
            check_choice("an agent", asked.agent, offered)
        analysis = analysis_of(files[key], asked.game)
        check_int("move", asked.move, 0, len(analysis.record.moves))
        if asked.seat is not None:
            check_int("seat", asked.seat, 0, analysis.record.settings.num_players - 1)
        return analysis

    @router.post("/files")
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)] = "file") -> Any:
        return open_file(await request.body(), name)

    @router.post("/games/{key}/review")
    async def review(key: str) -> Any:
        if games[key].waiting_for is not None:
            raise HTTPException(409, "A game can be analysed once it is over.")
        return open_file(to_line(games[key].record()).encode(), "Your game")

    @router.get("/files/{key}")
    async def position(key: str, asked: Annotated[Position, Query()]) -> Any:
        about_file = {"name": files[key].name, "games": len(files[key])}
        return about_file | await in_thread(board.position, analysis_at(key, asked), asked)

    @router.get("/files/{key}/games")
    async def games_in_file(key: str, search: Annotated[Search, Query()]) -> Any:
        return await in_thread(list_games, files[key], search)

    @router.get("/files/{key}/moves")
    async def moves(key: str, asked: Annotated[Position, Query()]) -> Any:
        return await in_thread(board.move_list, analysis_at(key, asked), asked)

    @router.get("/files/{key}/chances")
    async def chances(key: str, asked: Annotated[Position, Query()]) -> Any:
        return await in_thread(board.graph, analysis_at(key, asked), asked)

    @router.get("/files/{key}/next")
    async def next_marked_move(key: str, asked: Annotated[Jump, Query()]) -> Any:
        return await in_thread(board.next_marked_move, analysis_at(key, asked), asked)

    return router
