"""The games that are being played on the page, each by a key."""

import asyncio
import logging
import secrets
import time
from dataclasses import dataclass, field

from fastapi import HTTPException

from trio_env.play.human_game import HumanGame

MAX_OPEN_GAMES = 64
ABANDONED_AFTER = 3600  # seconds

_log = logging.getLogger(__name__)


@dataclass
class _Entry:
    game: HumanGame
    last_used: float = field(default_factory=time.monotonic)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class OpenGames:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def __getitem__(self, key: str) -> HumanGame:
        return self._entry(key).game

    def lock(self, key: str) -> asyncio.Lock:
        """Held during a move, so that a second tab does not ask an agent for the same one."""
        return self._entry(key).lock

    def _entry(self, key: str) -> _Entry:
        if key not in self._entries:
            raise HTTPException(404, "That game is no longer open.")
        self._entries[key].last_used = time.monotonic()
        return self._entries[key]

    def add(self, game: HumanGame) -> str:
        if len(self._entries) >= MAX_OPEN_GAMES:
            self._make_room()
        key = secrets.token_hex(12)
        self._entries[key] = _Entry(game)
        return key

    def _make_room(self) -> None:
        """Close a finished or abandoned game, but never one that is being played."""
        for key, entry in sorted(self._entries.items(), key=lambda item: item[1].last_used):
            idle = time.monotonic() - entry.last_used
            if entry.game.waiting_for is None or idle > ABANDONED_AFTER:
                self.close(key)
                return
        raise HTTPException(429, f"{MAX_OPEN_GAMES} games are open already. Finish one first.")

    def close(self, key: str | None) -> str | None:
        """Return what went wrong with saving it, if anything."""
        if key not in self._entries:
            return None
        problem = save_if_played(self._entries[key].game)
        del self._entries[key]
        return problem

    def save_all(self) -> None:
        for entry in list(self._entries.values()):
            save_if_played(entry.game)


def save_if_played(game: HumanGame) -> str | None:
    """The page deals as soon as it opens, so only the person's move shows that a game was meant."""
    known = game.problem
    if game.person_has_moved:
        game.save()
    if game.problem == known:
        return None
    _log.warning("%s", game.problem)
    return game.problem
