"""The routes for playing. All that they send about a running game comes from the person's view."""

import logging
import secrets
import time
from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict

from trio_env._util.checks import check_choice
from trio_env.engine.settings import Settings
from trio_env.play.human_game import PERSON, Host, HumanGame
from trio_env.render.scene import FACE_UP, Scene
from trio_env.render.words import Narrator, move_of, rules_in_words

MAX_OPEN_GAMES = 64
ABANDONED_AFTER = 3600  # seconds

_log = logging.getLogger(__name__)


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewGame(_Body):
    table: str
    agents: list[str]
    replaces: str | None = None


class Step(_Body):
    moves: int  # the number of moves that the page has seen, so that a stale click is refused
    action: int | None = None  # None lets the agent on move play


class OpenGames:
    def __init__(self) -> None:
        self._games: dict[str, HumanGame] = {}
        self._last_used: dict[str, float] = {}

    def __contains__(self, key: str | None) -> bool:
        return key in self._games

    def __getitem__(self, key: str) -> HumanGame:
        if key not in self._games:
            raise HTTPException(404, "that game is no longer open")
        self._last_used[key] = time.monotonic()
        return self._games[key]

    def make_room(self) -> None:
        """Close a finished or abandoned game if need be, but never one that is being played."""
        if len(self._games) < MAX_OPEN_GAMES:
            return
        for key in sorted(self._games, key=self._last_used.__getitem__):
            idle = time.monotonic() - self._last_used[key]
            if self._games[key].waiting_for is None or idle > ABANDONED_AFTER:
                self.close(key)
                return
        raise HTTPException(429, f"{MAX_OPEN_GAMES} games are open already; finish one first")

    def add(self, game: HumanGame) -> str:
        key = secrets.token_hex(12)
        self._games[key], self._last_used[key] = game, time.monotonic()
        return key

    def close(self, key: str | None) -> str | None:
        """Return what went wrong with saving it, if anything."""
        if key not in self._games:
            return None
        problem = _save(self._games[key])
        del self._games[key], self._last_used[key]
        return problem

    def save_all(self) -> None:
        for game in list(self._games.values()):
            _save(game)


def _save(game: HumanGame) -> str | None:
    """The page deals as soon as it opens, so only the person's move shows that a game was meant."""
    known = game.problem
    if game.person_has_moved:
        game.save()
    if game.problem == known:
        return None
    _log.warning("%s", game.problem)
    return game.problem


def _choice(action: int, scene: Scene, words: Narrator) -> dict[str, Any]:
    """A legal action, with the cards that play it when they are clicked."""
    move = move_of(action, PERSON, len(scene.seats))
    cards = []
    if move.holder is not None:
        hand = scene.seats[move.holder].cards
        down = [index for index, card in enumerate(hand) if card.look not in FACE_UP]
        cards = [f"{move.holder}-{down[0 if move.end == 'low' else -1]}"]
    elif move.place is not None:
        cards = [f"middle-{move.place}"]
    elif move.offer:
        hand = scene.seats[PERSON].cards
        cards = [f"{PERSON}-{i}" for i, card in enumerate(hand) if card.number == move.offer]
    return {
        "action": action,
        "label": words.action(PERSON, action),
        "end": move.end,
        "cards": cards,
    }


def frame(key: str, game: HumanGame) -> dict[str, Any]:
    view, names = game.view, game.names
    words, cleared = Narrator(view.settings, names), game.scene(linger=False)
    legal = view.legal_actions if game.waiting_for == "person" else []
    return {
        "id": key,
        "table": view.settings.name,
        "agents": names[1:],
        "moves": game.moves,
        "waiting_for": game.waiting_for,
        "scene": game.scene(),
        "cleared": cleared,
        "choices": [_choice(action, cleared, words) for action in legal],
        "rules": rules_in_words(view.settings),
        "problem": game.problem,
    }


def table_routes(host: Host, games: OpenGames, offered: Sequence[str]) -> APIRouter:
    router = APIRouter(prefix="/api/games")

    @router.post("")
    async def start(new: NewGame) -> Any:
        for name in new.agents:
            check_choice("an agent", name, offered)
        settings = Settings.from_name(new.table, host.settings.max_turns)
        if new.replaces not in games:
            games.make_room()
        game = host.deal(settings, new.agents)
        problem = games.close(new.replaces)
        return frame(games.add(game), game) | {"problem": problem}

    @router.get("/{key}")
    async def look(key: str) -> Any:
        return frame(key, games[key])

    @router.post("/{key}/step")
    async def step(key: str, step: Step) -> Any:
        game = games[key]
        if step.moves != game.moves:
            raise HTTPException(409, "the game has moved on")
        if step.action is None:
            game.let_agent_move()
        else:
            game.play(step.action)
        return frame(key, game)

    @router.get("/{key}/hint")
    async def hint(key: str) -> Any:
        return {"action": games[key].hint().action, "moves": games[key].moves}

    return router
