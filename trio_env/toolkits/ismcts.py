"""OpenSpiel's information-set tree search as an agent: `trio_env.toolkits.ismcts:ISMCTSAgent`."""

from trio_env.toolkits import require_toolkit

require_toolkit("openspiel")


import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.agents.memory import MemoryBot
from trio_env.engine.streams import Purpose, root_key
from trio_env.knowledge.view import View, check_view
from trio_env.observation.views import ROW_KEYS, Memories, Views
from trio_env.toolkits.openspiel import TrioGame, TrioState


class MemoryRollouts(mcts.Evaluator):
    """An evaluator for OpenSpiel's tree searches that plays on with `memory` in all seats.

    A random rollout is about 900 turns long, and says little about the position.

    Args:
        seed: The seed of the rollouts' random draws.
    """

    def __init__(self, seed: int | None = None) -> None:
        self._bot, self._rng = MemoryBot(), np.random.default_rng(seed)

    def evaluate(self, state: TrioState) -> Array:
        """Plays a copy of the game to its end.

        Args:
            state: The position to start from.

        Returns:
            Each seat's return in that one rollout.

        Raises:
            ValueError: If the cards are still being dealt.
        """
        if state._game is None:
            raise ValueError("the cards are still being dealt, so there is nothing to roll out")
        game, keys = state._game.clone(), np.zeros(1, ROW_KEYS)
        key = keys["move_key"]
        while not game.over:
            key[0] = self._rng.bit_generator.random_raw()
            game.step(self._bot.act_batch(Views(game.view()._record, keys, Memories(0)))[0])
        return state._earned_in(game)

    def prior(self, state: TrioState) -> list[tuple[int, float]]:
        """Gives every legal action the same prior probability.

        Args:
            state: The position that is searched.

        Returns:
            Pairs of an action and its probability.
        """
        actions = state.legal_actions()
        return [(action, 1 / len(actions)) for action in actions]


class ISMCTSAgent:
    """OpenSpiel's information-set Monte Carlo tree search as an agent.

    Each simulation draws the hidden cards anew, so that they fit the agent's view.

    Args:
        seed: The seed of the agent's own random draws.
        simulations: The number of simulations for each move, from 2 to a million.

    Raises:
        ValueError: If `simulations` is out of range.
    """

    def __init__(self, seed: int | None = None, simulations: int = 100) -> None:
        self._simulations = check_int("simulations", simulations, 2, 1_000_000)
        self._rng = np.random.RandomState(int(root_key(seed, Purpose.AGENT)) % 2**32)
        self._rollouts = MemoryRollouts(self._rng.randint(2**31))

    def act(self, view: View) -> int:
        """Searches for a move.

        Args:
            view: What the seat on move knows.

        Returns:
            A legal action.

        Raises:
            ValueError: If the view's seat is not on move.
        """
        if not check_view(view).legal_actions:
            raise ValueError(f"seat {view.seat} is not on move in this view, so it has no action")
        game = TrioGame({"table": view.settings})
        bot = ismcts.ISMCTSBot(game, self._rollouts, 1.0, self._simulations, random_state=self._rng)
        # OpenSpiel's own resampler draws from an unseeded generator.
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, self._rng.rand))
        return int(bot.step(game.state_that_fits(view, self._rng.randint(2**31))))
