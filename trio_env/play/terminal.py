"""Playing in a terminal."""

import contextlib
import functools
import time

from trio_env._util.signals import saving_on_exit
from trio_env.engine.settings import MODES, Settings
from trio_env.knowledge.view import View
from trio_env.play.human_game import PERSON, Dealer, HumanGame
from trio_env.play.screen import Screen
from trio_env.render.words import Narrator, rules_in_words
from trio_env.text.moves import BadReply, legal_moves, move_name, parse_move

_TURN_END_PAUSE = 2  # times the pace
_OTHER_COMMANDS = "hint, rules, quit"


def _how_to_move(view: View) -> str:
    if view.phase == "swap":
        return f"offer {view.hand[0]}: offer that card | decline | {_OTHER_COMMANDS}"
    middle = "".join(f" | mid {place}: middle place {place}" for place in view.middle_places[-1:])
    return f"low 1, high 1: seat 1's lowest, highest card{middle} | {_OTHER_COMMANDS}"


def _rules(settings: Settings) -> list[str]:
    marks = (
        "low 2 is the low end of seat 2's hand, and mid 4 is middle place 4. "
        "You can type l2, h2 and m4 for short, and 9 or no in a swap."
    )
    if MODES[settings.mode].connected_trios_win:
        marks += " The trio 2(~5,9) is connected to those of 5s and 9s."
    return [*rules_in_words(settings), marks]


def play_in_terminal(dealer: Dealer) -> None:
    screen = Screen()
    while True:
        game = dealer.deal()
        with saving_on_exit(functools.partial(_save, game)):
            finished = _play_game(game, dealer, screen)
        if not finished or screen.ask("Rematch? [y/N] ") not in ("y", "yes"):
            return


def _save(game: HumanGame) -> None:
    game.save()
    if game.problem:
        raise ValueError(game.problem)


def _play_game(game: HumanGame, dealer: Dealer, screen: Screen) -> bool:
    while True:
        scene = game.scene(remember=dealer.memory_aid)
        if game.waiting_for != "person" or scene.lingering:
            screen.show(scene)
            if game.waiting_for is None:
                return True
            time.sleep(dealer.pace * (_TURN_END_PAUSE if scene.lingering else 1))
        if game.waiting_for == "agent":
            game.play_for_agent(game.ask_agent())
            continue
        scene = game.scene(remember=dealer.memory_aid, linger=False)
        screen.show(scene, _how_to_move(game.view))
        action = _ask_for_move(game, screen)
        if action is None:
            return False
        game.play(action)


def _ask_for_move(game: HumanGame, screen: Screen) -> int | None:
    view = game.view
    while (answer := screen.ask()) != "quit":
        with contextlib.suppress(BadReply):
            return parse_move(view, answer)
        if answer == "hint":
            screen.say(_hint(game))
        elif answer in ("rules", "help", "?"):
            screen.say("\n".join(f"- {line}" for line in _rules(view.settings)))
        else:
            screen.say(f"Type one of: {', '.join(legal_moves(view))} | {_OTHER_COMMANDS}")
    return None


def _hint(game: HumanGame) -> str:
    try:
        action = game.hint().action
    except ValueError as error:  # no reason to end the game
        return f"No hint: {error}"
    words = Narrator(game.view.settings, game.names).action(PERSON, action)
    return f"Hint: {words} ({move_name(game.view, action)})."
