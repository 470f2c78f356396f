"""Playing, and stepping through a record, in a terminal."""

import functools
import re
import time

from rich.console import Console
from rich.text import Text

from trio_env._util.signals import saving_on_exit
from trio_env.engine.actions import DECLINE, OFFER
from trio_env.engine.settings import MODES, Settings
from trio_env.games.single import Game
from trio_env.knowledge.view import View
from trio_env.play.analysis import Analysis, may_follow, positions
from trio_env.play.human_game import PERSON, Host, HumanGame
from trio_env.records import GameRecord
from trio_env.render.scene import Scene, game_scene
from trio_env.render.text import draw_text
from trio_env.render.words import Narrator, move_of, rules_in_words, shortened

_TURN_END_PAUSE = 2  # times the pace
_OTHER_COMMANDS = "hint, rules, quit"
_STEPPING = "Enter: next | b: back | N: go to move N | end | seat N | all | quit"


class _Screen:
    """Redraws a terminal, so that old tables do not give the cards away; adds to a pipe."""

    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False)

    def show(self, scene: Scene, footer: str = "") -> None:
        self._console.clear()
        self._console.print(draw_text(scene), end="\n\n")
        if footer:
            self.say(footer, "dim")

    def say(self, words: str, style: str = "") -> None:
        self._console.print(Text(words, style))

    def ask(self, prompt: str = "> ") -> str:
        try:
            answer = " ".join(input(prompt).lower().split())
        except EOFError:
            return "quit"
        return "quit" if answer in ("q", "exit") else answer


def command_for(action: int, view: View) -> str:
    """What a person types for `action`."""
    move = move_of(action, view.seat, view.settings.num_players)
    if move.end:
        return f"{move.end[0]}{move.holder}"
    if move.place is not None:
        return f"m{move.place}"
    return "no" if action == DECLINE else str(action - OFFER)


def _in_short(answer: str) -> str:
    """ "low 1", "lowest 1" and "l 1" are all "l1"."""
    if reveal := re.fullmatch(r"(l|low|lowest|h|high|highest|m|mid|middle) ?(\d+)", answer):
        return reveal[1][0] + reveal[2]
    return "no" if answer in ("n", "d", "decline") else answer.removeprefix("offer ")


def _how_to_move(view: View) -> str:
    if view.phase == "swap":
        return f"Type a card's number to offer it, or no | {_OTHER_COMMANDS}"
    middle = " | m4: middle place 4" if view.middle_places else ""
    return f"l1, h1: seat 1's lowest, highest card{middle} | {_OTHER_COMMANDS}"


def _rules(settings: Settings) -> list[str]:
    marks = (
        "In the last round, (low 2) is the low end of seat 2's hand, and (mid 4) middle place 4."
    )
    if MODES[settings.mode].connected_trios_win:
        marks += " The trio 2(~5,9) is connected to those of 5s and 9s."
    return [*rules_in_words(settings), marks]


def play_in_terminal(host: Host) -> None:
    screen = _Screen()
    while True:
        game = host.deal()
        with saving_on_exit(functools.partial(_save, game)):
            finished = _play_game(game, host, screen)
        if not finished or screen.ask("Rematch? [y/N] ") not in ("y", "yes"):
            return


def _save(game: HumanGame) -> None:
    game.save()
    if game.problem:
        raise ValueError(game.problem)


def _play_game(game: HumanGame, host: Host, screen: _Screen) -> bool:
    while True:
        scene = game.scene(remember=host.memory_aid)
        if game.waiting_for != "person" or scene.lingering:
            screen.show(scene)
            if game.waiting_for is None:
                return True
            time.sleep(host.pace * (_TURN_END_PAUSE if scene.lingering else 1))
        if game.waiting_for == "agent":
            game.let_agent_move()
            continue
        scene = game.scene(remember=host.memory_aid, linger=False)
        screen.show(scene, _how_to_move(game.view))
        action = _ask_for_move(game, screen)
        if action is None:
            return False
        game.play(action)


def _ask_for_move(game: HumanGame, screen: _Screen) -> int | None:
    view = game.view
    actions = {command_for(action, view): action for action in view.legal_actions}
    while (answer := _in_short(screen.ask())) not in actions:
        if answer == "quit":
            return None
        if answer == "hint":
            screen.say(_hint(game))
        elif answer in ("rules", "help", "?"):
            screen.say("\n".join(f"- {line}" for line in _rules(view.settings)))
        else:
            screen.say(f"Type one of: {' '.join(actions)} | {_OTHER_COMMANDS}")
    return actions[answer]


def _hint(game: HumanGame) -> str:
    try:
        action = game.hint().action
    except ValueError as error:  # no reason to end the game
        return f"No hint: {error}"
    words = Narrator(game.view.settings, game.names).action(PERSON, action)
    return f"Hint: {words} ({command_for(action, game.view)})."


class _Commentary:
    """The lines that go with each move of a replay."""

    def __init__(self, record: GameRecord, agent: str | None, which: str) -> None:
        self._analysis, self._agent, self._which = Analysis(record), agent, which
        self._words = Narrator(record.settings, record.agents)

    def place(self, move: int) -> str:
        record = self._analysis.record
        which = ", ".join(filter(None, (self._which, "" if record.result else "unfinished")))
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
        print(f"{commentary.place(move)}\n{table}\n{commentary.opinion(game, seat)}")


def step_through(
    record: GameRecord,
    seat: int | None,
    move: int,
    stop: int | None = None,
    agent: str | None = None,
    which: str = "",
) -> None:
    screen, commentary = _Screen(), _Commentary(record, agent, which)
    last = len(record.moves) if stop is None else stop
    seats: dict[str, int | None] = {f"seat {n}": n for n in range(record.settings.num_players)}
    seats["all"] = None
    complaint = ""
    while True:
        game = record.replay(move)
        footer = f"{commentary.opinion(game, seat)}{complaint}{commentary.place(move)}"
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
