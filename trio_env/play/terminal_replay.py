"""Stepping through a record in a terminal, or printing it."""

import re

from trio_env.games.single import Game
from trio_env.play.analysis import Analysis, may_follow, positions, shows_as_unfinished
from trio_env.play.screen import Screen
from trio_env.records import GameRecord
from trio_env.render.names import shortened
from trio_env.render.scene import game_scene
from trio_env.render.text import draw_text
from trio_env.render.words import Narrator

_STEPPING = "Enter: next | b: back | N: go to move N | end | seat N | all | quit"


class _Commentary:
    """The lines that go with each move of a replay."""

    def __init__(self, record: GameRecord, agent: str | None, which: str) -> None:
        self._analysis, self._agent, self._which = Analysis(record), agent, which
        self._words = Narrator(record.settings, record.agents)

    def place(self, move: int, seat: int | None) -> str:
        record = self._analysis.record
        unfinished = "unfinished" if shows_as_unfinished(record, seat, move) else ""
        which = ", ".join(filter(None, (self._which, unfinished)))
        return f"Move {move:,} of {len(record.moves):,}{f' ({which})' if which else ''}"

    def opinion(self, game: Game, seat: int | None) -> str:
        """With its line break, if there is one to give."""
        at_end = len(game.moves) == len(self._analysis.record.moves)
        if self._agent is None or at_end or not may_follow(seat, game.player):
            return ""
        action = self._analysis.advice(self._agent, game.view()).action
        return f"{shortened(self._agent)} would play: {self._words.action(game.player, action)}.\n"


def print_game(
    record: GameRecord, seat: int | None, start: int, stop: int, agent: str | None, which: str
) -> None:
    """`which` says which game of its file this is."""
    commentary = _Commentary(record, agent, which)
    for move, game in enumerate(positions(record, start, stop), start):
        table = draw_text(game_scene(game, seat, record.agents), log=False).plain
        print(f"{commentary.place(move, seat)}\n{table}\n{commentary.opinion(game, seat)}")


def step_through(
    record: GameRecord,
    seat: int | None,
    move: int,
    stop: int | None = None,
    agent: str | None = None,
    which: str = "",
) -> None:
    screen, commentary = Screen(), _Commentary(record, agent, which)
    last = len(record.moves) if stop is None else stop
    seats: dict[str, int | None] = {f"seat {n}": n for n in range(record.settings.num_players)}
    seats["all"] = None
    complaint = ""
    while True:
        game = record.replay(move)
        footer = f"{commentary.opinion(game, seat)}{complaint}{commentary.place(move, seat)}"
        screen.show(game_scene(game, seat, record.agents), f"{footer}\n{_STEPPING}")
        answer, complaint = screen.ask(), ""
        steps = {"": move + 1, "n": move + 1, "b": move - 1, "end": last}
        if answer == "quit":
            return
        if answer in seats:
            seat = seats[answer]
        elif answer in steps or re.fullmatch(r"\d{1,9}", answer):
            move = min(max(steps[answer] if answer in steps else int(answer), 0), last)
        else:
            complaint = f"{answer!r:.40} is not a command here.\n"
