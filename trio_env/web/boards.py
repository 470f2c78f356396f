"""The routes of the analysis board. From a seat, they send nothing that it could not know."""

import contextlib
import functools
import io
import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict

from trio_env._util.checks import check_choice, check_int
from trio_env.games.single import Game
from trio_env.knowledge.view import Reveal, View
from trio_env.play.analysis import Analysis, believed_places, may_follow, positions, win_chances
from trio_env.play.review import disagrees, followed_moves, mistake_in
from trio_env.records import GameRecord
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.render.scene import Card, game_scene
from trio_env.render.words import Narrator, rules_in_words
from trio_env.web.catalogue import Search, list_games
from trio_env.web.shelf import Shelf
from trio_env.web.tables import OpenGames

MOVES_IN_LIST = 200


class Moment(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `seat` would show every card

    agent: str
    game: int = 1
    move: int = 0
    seat: int | None = None
    reading: bool = False  # which belief the heat map shows


class Jump(Moment):
    kind: Literal["disagreement", "mistake"]


def _opinion(analysis: Analysis, agent: str, game: Game, seat: int | None) -> dict[str, Any]:
    record, view = analysis.record, game.view()
    opinion: dict[str, Any] = {"mover": view.seat, "actions": []}
    opinion |= dict.fromkeys(("problem", "mistake", "disagrees"))
    if not may_follow(seat, view.seat):
        return opinion
    words, played = Narrator(record.settings, record.agents), record.moves[len(game.moves)]
    opinion["mistake"] = mistake_in(view, played)
    try:
        advice = analysis.advice(agent, view)
    except ValueError as error:  # such as a policy for another table; the board is still of use
        return opinion | {"problem": str(error)}
    chances = advice.probabilities or {}
    ranked = sorted(chances, key=chances.__getitem__, reverse=True)
    actions = [
        {
            "label": words.action(view.seat, action),
            "probability": chances.get(action),
            "chosen": action == advice.action,
            "played": action == played,
        }
        for action in ranked or dict.fromkeys((advice.action, played))
    ]
    return opinion | {"actions": actions, "disagrees": disagrees(analysis, agent, view, played)}


def _move_list(analysis: Analysis, asked: Moment, first: int) -> list[dict[str, Any]]:
    record, rows = analysis.record, []
    words = Narrator(record.settings, record.agents)
    stop = min(first + MOVES_IN_LIST, len(record.moves))
    views = (game.view() for game in positions(record, first, stop))
    agent_works = True
    for move, (view, after) in enumerate(itertools.pairwise(views), first):
        action, followed = record.moves[move], may_follow(asked.seat, view.seat)
        is_secret = view.phase == "swap" and not followed
        row: dict[str, Any] = {
            "move": move,
            "who": words.names[view.seat],
            "label": "Choose in secret" if is_secret else words.action(view.seat, action),
            "card": _card_shown(after) if view.phase == "reveal" else None,
            "mistake": mistake_in(view, action) if followed else None,
            "disagrees": None,
        }
        if followed and agent_works:
            agent_works = False  # until it has answered; the opinion says why it has not
            with contextlib.suppress(ValueError):
                row["disagrees"] = disagrees(analysis, asked.agent, view, action)
                agent_works = True
        rows.append(row)
    return rows


def _graph(record: GameRecord, seat: int | None, first: int) -> list[dict[str, Any]]:
    names, sides = Narrator(record.settings, record.agents).names, record.settings.num_sides
    lines = win_chances(record, seat, first, min(first + MOVES_IN_LIST, len(record.moves)))
    return [
        {"side": side, "name": " & ".join(names[side::sides]), "chances": chances}
        for side, chances in lines.items()
    ]


def _card_shown(view: View) -> Card:
    (event,) = view.last_events(1)
    assert isinstance(event, Reveal)
    return Card(event.result, event.number)


def board_routes(shelf: Shelf, games: OpenGames, offered: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api")

    def keep(content: bytes, name: str) -> dict[str, Any]:
        file = RecordFile(io.BytesIO(content), name)
        game, problem = file.first_whole_game()
        return {"id": shelf.add(file), "game": game, "problem": problem}

    @functools.lru_cache(maxsize=4)
    def analysis_of(file: RecordFile, game: int) -> Analysis:
        return Analysis(file.game(game))

    def analysis_at(key: str, asked: Moment) -> Analysis:
        check_choice("an agent", asked.agent, offered)
        analysis = analysis_of(shelf[key], asked.game)
        check_int("move", asked.move, 0, len(analysis.record.moves))
        if asked.seat is not None:
            check_int("seat", asked.seat, 0, analysis.record.settings.num_players - 1)
        return analysis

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
        analysis, seat = analysis_at(key, asked), asked.seat
        record = analysis.record
        now, at_end = record.replay(asked.move), asked.move == len(record.moves)
        return {
            "name": shelf[key].name,
            "games": len(shelf[key]),
            "moves": len(record.moves),
            "unfinished": record.result is None,
            "scene": game_scene(now, seat, record.agents),
            "believer": now.player if seat is None else seat,
            "belief": [place._asdict() for place in believed_places(now, seat, asked.reading)],
            "opinion": None if at_end else _opinion(analysis, asked.agent, now, seat),
            "rules": rules_in_words(record.settings),
        }

    @router.get("/files/{key}/games")
    async def games_in_file(key: str, search: Annotated[Search, Query()]) -> Any:
        return list_games(shelf[key], search)

    @router.get("/files/{key}/moves")
    async def moves(key: str, asked: Annotated[Moment, Query()]) -> Any:
        first = asked.move - asked.move % MOVES_IN_LIST
        rows = _move_list(analysis_at(key, asked), asked, first)
        return {"first": first, "size": MOVES_IN_LIST, "moves": rows}

    @router.get("/files/{key}/chances")
    async def chances(key: str, asked: Annotated[Moment, Query()]) -> Any:
        first = asked.move - asked.move % MOVES_IN_LIST
        sides = _graph(analysis_at(key, asked).record, asked.seat, first)
        return {"first": first, "size": MOVES_IN_LIST, "sides": sides}

    @router.get("/files/{key}/next")
    async def next_that_matters(key: str, asked: Annotated[Jump, Query()]) -> Any:
        analysis = analysis_at(key, asked)
        by_agent = functools.partial(disagrees, analysis, asked.agent)
        matters = mistake_in if asked.kind == "mistake" else by_agent
        later = followed_moves(analysis, asked.seat, asked.move + 1)
        return {"move": next((move for move, view, action in later if matters(view, action)), None)}

    return router
