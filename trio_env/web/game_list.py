"""A file's games as the page lists them: filtered, and a page at a time."""

import bisect
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from trio_env._util.checks import check_choice
from trio_env.engine.settings import TABLES, Settings
from trio_env.records.files import RecordFile
from trio_env.records.summary import Summary
from trio_env.render.words import WINS, label_of

PAGE_SIZE = 50
_MOST_NAMES = 1000  # in the menu of agents
_ENDINGS = {ending: f"Won with {way}" for ending, way in WINS.items()} | {
    "draw": "Drawn",
    "truncated": "Cut off",
    "forfeit": "Forfeited",
    "unfinished": "Unfinished",
    "damaged": "Damaged",
}
_FOR_AN_AGENT = {"won": "The agent won", "lost": "The agent lost"}


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    agent: str | None = None
    table: str | None = None
    result: str | None = None
    first: NonNegativeInt = 0  # among the games that fit
    near: int | None = None  # a game whose page is wanted instead
    seat: int | None = None  # with one, the list does not tell how any game ends

    def fits(self, game: Summary) -> bool:
        if self.table not in (None, game.table) or self.agent not in (None, *game.agents):
            return False
        if self.result in _FOR_AN_AGENT and game.winners:
            won = any(game.agents[seat : seat + 1] == (self.agent,) for seat in game.winners)
            return won == (self.result == "won")
        return self.result in (None, game.ending)


def list_games(file: RecordFile, search: Search) -> dict[str, Any]:
    results = _ENDINGS if search.agent is None else _FOR_AN_AGENT | _ENDINGS
    check_choice("result", search.result, (None, *results))
    if search.table is not None:
        search = search.model_copy(update={"table": Settings.from_name(search.table).name})
    spoilers = search.seat is None
    if not spoilers and search.result is not None:
        raise ValueError("a seat does not know the result: leave out either seat or result")
    games = file.summaries
    numbers = [number for number, game in enumerate(games, 1) if search.fits(game)]
    first = search.first
    if search.near is not None and numbers:
        place = min(bisect.bisect_left(numbers, search.near), len(numbers) - 1)
        first = place - place % PAGE_SIZE
    names = sorted({name for game in games for name in game.agents if name})[:_MOST_NAMES]
    seen = {game.table for game in games if game.table}
    tables = [*(name for name in TABLES if name in seen), *sorted(seen - TABLES.keys())]
    endings = {game.ending for game in games} | set(_FOR_AN_AGENT) if spoilers else set(results)
    page = numbers[first : first + PAGE_SIZE]
    return {
        "choices": {
            "agent": [(name, name) for name in names],
            "table": [(name, _label(name)) for name in tables],
            "result": [(name, words) for name, words in results.items() if name in endings],
        },
        "matches": len(numbers),
        "first": first,
        "size": PAGE_SIZE,
        "games": [_row(number, games[number - 1], spoilers) for number in page],
    }


def _label(table: str) -> str:
    return label_of(Settings.from_name(table))


def _row(number: int, game: Summary, spoilers: bool) -> dict[str, Any]:
    return {
        "game": number,
        "title": game.table and _label(game.table),
        "agents": game.agents,
        "winners": game.winners if spoilers else (),
        "outcome": _ENDINGS[game.ending] if spoilers or game.ending == "damaged" else None,
    }
