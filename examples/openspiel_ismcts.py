"""Play a game in OpenSpiel with its ISMCTS bot in every seat, and then evaluate that bot."""

from trio_env.toolkits import exit_without

exit_without("openspiel")

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts

import trio_env.toolkits.openspiel  # noqa: F401  (registers the game)
from trio_env.cli.main import main as trio
from trio_env.toolkits.ismcts import ISMCTSAgent, MemoryRollouts


def make_agent(seed=None):
    return ISMCTSAgent(seed, simulations=100)


def play_one_game():
    game = pyspiel.load_game("trio", {"num_players": 3, "max_turns": 30})
    state = game.new_initial_state()
    bot = ismcts.ISMCTSBot(game, MemoryRollouts(), uct_c=1.0, max_simulations=30)
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(np.random.choice(outcomes, p=chances))
        else:
            state.apply_action(bot.step(state))
    print(f"{state}\nreturns: {state.returns()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="memory", help="the opponent in the evaluation")
    parser.add_argument("--deals", type=int, default=20, help="for the evaluation")
    args = parser.parse_args()
    play_one_game()
    options = ["--against", args.against, "--deals", str(args.deals), "--workers", "1"]
    trio(["eval", "openspiel_ismcts:make_agent", *options])
