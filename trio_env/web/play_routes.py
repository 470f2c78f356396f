"""The routes for playing. All that they send about a running game comes from the person's view."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict

from trio_env._util.checks import check_choice
from trio_env.agents.replies import Decision
from trio_env.engine.settings import Settings
from trio_env.play.human_game import PERSON, Dealer, HumanGame
from trio_env.render.words import Narrator, rules_in_words
from trio_env.web.choices import describe_choice
from trio_env.web.errors import log_failure
from trio_env.web.open_games import OpenGames, save_if_played
from trio_env.web.threads import in_thread


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGame(_Body):
    table: str
    agents: list[str]
    replaces: str | None = None


class Step(_Body):
    moves: int  # the number of moves that the page has seen, so that a stale click is refused
    action: int | None = None  # None lets the agent on move play


def frame(key: str, game: HumanGame) -> dict[str, Any]:
    view, names = game.view, game.names
    words, cleared = Narrator(view.settings, names), game.scene(linger=False)
    legal = view.legal_actions if game.waiting_for == "person" else []
    return {
        "id": key,
        "table": view.settings.name,
        "agents": game.specs,
        "adviser": game.hint_spec,
        "moves": game.moves,
        "waiting_for": game.waiting_for,
        "scene": game.scene(),
        "cleared": cleared,
        "choices": [describe_choice(action, PERSON, cleared, words) for action in legal],
        "rules": rules_in_words(view.settings),
        "problem": game.problem,
        "failure": game.failure,
    }


async def _choice_of_agent(game: HumanGame) -> Decision:
    try:
        return await in_thread(game.ask_agent)
    except ValueError as error:
        log_failure(error)
        raise HTTPException(422, game.failure or str(error)) from None


def play_routes(dealer: Dealer, games: OpenGames, offered: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api/games")

    @router.post("")
    async def start(new: NewGame) -> Any:
        for name in new.agents:
            check_choice("an agent", name, offered)
        settings = Settings.from_name(new.table, dealer.settings.max_turns)
        game = await in_thread(dealer.deal, settings, new.agents)
        problem = games.close(new.replaces)
        return frame(games.add(game), game) | {"problem": problem}

    @router.get("/{key}")
    async def look(key: str) -> Any:
        return frame(key, games[key])

    @router.post("/{key}/step")
    async def step(key: str, step: Step) -> Any:
        async with games.lock(key):
            game = games[key]
            if step.moves != game.moves:
                raise HTTPException(409, "The game has moved on.")
            if step.action is None:
                decision = await _choice_of_agent(game)
                games[key].play_for_agent(decision)  # a new game may have closed it meanwhile
            else:
                game.play(step.action)
            if game.waiting_for is None:
                save_if_played(game)
            return frame(key, game)

    @router.get("/{key}/hint")
    async def hint(key: str) -> Any:
        moves = games[key].moves
        return {"action": (await in_thread(games[key].hint)).action, "moves": moves}

    return router
