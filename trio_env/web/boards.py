"""The routes of the analysis board."""

import functools
import io
import secrets
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict

from trio_env.engine.settings import check_choice
from trio_env.games.single import Game
from trio_env.play.analysis import Analysis, believed_places, may_follow
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.render.scene import game_scene
from trio_env.render.words import Narrator, rules_in_words
from trio_env.web.tables import OpenGames

MAX_OPEN_FILES = 16
GIVEN_FILE = "given"  # the key of the command line's file, which stays open


class Moment(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `seat` would show every card

    agent: str
    game: int = 1
    move: int = 0
    seat: int | None = None


def _opinion(analysis: Analysis, agent: str, game: Game, seat: int | None) -> dict[str, Any]:
    record, mover = analysis.record, game.player
    if not may_follow(seat, mover):
        return {"mover": mover, "actions": [], "problem": None}
    words, played = Narrator(record.settings, record.agents), record.moves[len(game.moves)]
    try:
        advice = analysis.advice(agent, game.view())
    except ValueError as error:  # such as a policy for another table; the board is still of use
        return {"mover": mover, "actions": [], "problem": str(error)}
    chances = advice.probabilities or {}
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    actions = [
        {
            "label": words.action(mover, action),
            "probability": chances.get(action),
            "chosen": action == advice.action,
            "played": action == played,
        }
        for action in ranked or dict.fromkeys((advice.action, played))
    ]
    return {"mover": mover, "actions": actions, "problem": None}


def board_routes(given: RecordFile | None, games: OpenGames, offered: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api")
    files: dict[str, RecordFile] = {}

    def keep(content: bytes, name: str) -> dict[str, str]:
        file, key = RecordFile(io.BytesIO(content), name), secrets.token_hex(12)
        file.game(1)
        files[key] = file
        if len(files) > MAX_OPEN_FILES:
            del files[next(iter(files))]
        return {"id": key}

    @functools.lru_cache(maxsize=4)
    def analysis_of(file: RecordFile, game: int) -> Analysis:
        return Analysis(file.game(game))

    @router.post("/files")
    async def upload(request: Request, name: Annotated[str, Query(max_length=255)] = "file") -> Any:
        return keep(await request.body(), name)

    @router.post("/games/{key}/review")
    async def review(key: str) -> Any:
        if games[key].waiting_for is not None:
            raise HTTPException(409, "a game can be analysed once it is over")
        return keep(to_line(games[key].record()).encode(), "Your game")

    @router.get("/files/{key}")
    async def position(key: str, asked: Annotated[Moment, Query()]) -> Any:
        agent, game, move, seat = asked.agent, asked.game, asked.move, asked.seat
        check_choice("an agent", agent, offered)
        file = given if key == GIVEN_FILE else files.get(key)
        if file is None:
            raise HTTPException(404, "that record is no longer open")
        analysis = analysis_of(file, game)
        record = analysis.record
        now = record.replay(move)
        at_end = move == len(record.moves)
        return {
            "name": file.name,
            "games": len(file),
            "moves": len(record.moves),
            "scene": game_scene(now, seat, record.agents),
            "believer": now.player if seat is None else seat,
            "belief": [place._asdict() for place in believed_places(now, seat)],
            "opinion": None if at_end else _opinion(analysis, agent, now, seat),
            "rules": rules_in_words(record.settings),
        }

    return router
