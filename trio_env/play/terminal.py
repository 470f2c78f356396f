"""Playing in a terminal."""

import functools
import re
import time

from trio_env._util.signals import saving_on_exit
from trio_env.engine.actions import DECLINE, OFFER
from trio_env.engine.settings import MODES, Settings
from trio_env.knowledge.view import View
from trio_env.play.human_game import PERSON, Dealer, HumanGame
from trio_env.play.screen import Screen
from trio_env.render.words import Narrator, move_of, rules_in_words

_TURN_END_PAUSE = 2  # times the pace
_OTHER_COMMANDS = "hint, rules, quit"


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
