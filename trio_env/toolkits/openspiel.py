"""OpenSpiel: importing this registers the game `trio`. Every move is played by `Game`."""

from trio_env.toolkits import require_toolkit

require_toolkit("openspiel")

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from trio_env._native.structs import Array
from trio_env._util.checks import check_choice, check_real
from trio_env.engine.actions import ACTION_NAMES, NUM_ACTIONS, as_action
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.state import COPIES, MAX_SEATS, NUM_SOURCES, TOP_NUMBER
from trio_env.envs.base import MAX_TRIO_REWARD
from trio_env.games.refusal import FORFEIT_HINT, ILLEGAL_ACTION_CHOICES, explain_refusal
from trio_env.games.single import Game
from trio_env.knowledge.view import View, check_view
from trio_env.observation.inputs import input_set
from trio_env.toolkits.openspiel_observer import Observer, describe_table, tell

# OpenSpiel fills in the defaults, so only this shows which of two spellings was given.
_NOT_GIVEN = -1
_DEFAULTS: dict[str, Any] = {
    "players": _NOT_GIVEN,
    "num_players": _NOT_GIVEN,
    "mode": "simple",
    "teams": False,
    "observation": "recall",
    "max_turns": 10_000,
    "illegal_action": "raise",
    "trio_reward": 0.0,
}


def _game_type(pays_for_trios: bool) -> pyspiel.GameType:
    models = pyspiel.GameType.RewardModel
    return pyspiel.GameType(
        short_name="trio",
        long_name="Trio",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=models.REWARDS if pays_for_trios else models.TERMINAL,
        max_num_players=MAX_SEATS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_DEFAULTS,
    )


def _checked_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults. `num_players` is always there, and `players` where it was given."""
    for name in given:
        check_choice("a parameter", name, _DEFAULTS)
    chosen = _DEFAULTS | dict(given)
    counts = [chosen[name] for name in ("players", "num_players") if chosen[name] != _NOT_GIVEN]
    if len(set(counts)) > 1:
        raise ValueError(f"players is {counts[0]}, but num_players is {counts[1]}: give only one")
    chosen["num_players"] = counts[0] if counts else Settings().num_players
    if chosen["players"] == _NOT_GIVEN:
        del chosen["players"]
    check_choice("illegal_action", chosen["illegal_action"], ILLEGAL_ACTION_CHOICES)
    chosen["trio_reward"] = check_real("trio_reward", chosen["trio_reward"], 0, MAX_TRIO_REWARD)
    return chosen


class TrioGame(pyspiel.Game):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        chosen = _checked_parameters(params or {})
        settings = Settings(*(chosen[n] for n in ("num_players", "mode", "teams", "max_turns")))
        # A round of swaps opens the game, and one follows each trio but the last.
        swap_choices = settings.num_players * settings.top_number if settings.teams else 0
        best_return = 1.0 + chosen["trio_reward"] * settings.top_number
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=TOP_NUMBER,
            num_players=settings.num_players,
            min_utility=-best_return,
            max_utility=best_return,
            utility_sum=0.0,
            max_game_length=COPIES * settings.max_turns + swap_choices,
        )
        super().__init__(_game_type(chosen["trio_reward"] > 0), info, chosen)
        self.settings, self._inputs = settings, input_set(chosen["observation"])
        self._forfeits = chosen["illegal_action"] == "forfeit"
        self._trio_reward = chosen["trio_reward"]

    def max_chance_nodes_in_history(self) -> int:
        """OpenSpiel adds this to `max_game_length` for `max_history_length`."""
        return COPIES * self.settings.top_number + 1

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling of a game drops the attributes set in Python.
        return TrioGame, (self.get_parameters(),)

    def new_initial_state(self) -> "TrioState":
        return TrioState(self)

    def state_that_fits(self, view: View, seed: int | None = None) -> "TrioState":
        """A state that the view's seat cannot tell from its own. Its `history()` starts empty."""
        if check_view(view).settings != self.settings:
            raise ValueError(f"the view is of {view.settings}, and this game of {self.settings}")
        state = TrioState(self)
        state._game = Game.sample(view, seed)
        state._returns = state._earned_in(state._game)
        return state

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        if params or (isinstance(iig_obs_type, dict) and iig_obs_type):
            raise ValueError("observers take no parameters: set the game's `observation` instead")
        return Observer(
            iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False), self._inputs
        )


class TrioState(pyspiel.State):
    """Chance deals the hands and then the middle, as `number - 1`, and picks the first seat."""

    def __init__(self, game: TrioGame) -> None:
        super().__init__(game)
        self._settings, self._forfeits = game.settings, game._forfeits
        self._dealt: list[int] = []
        self._game: Game | None = None
        # An offer that led to no swap is in no view, but perfect recall includes it.
        self._swap_choices = [""] * game.settings.num_players
        # The public events as text, and their count: a long game must not be retold at each move.
        self._told = "", 0
        self._trio_reward = game._trio_reward
        self._returns = self._rewards = np.zeros(game.settings.num_players)

    def view(self, player: int | None = None) -> View:
        """All that `player` may know; by default, the one on move. `Agent.act` takes this."""
        if self._game is None:
            raise ValueError("the cards are still being dealt, so there is no view yet")
        return self._game.view(player)

    def current_player(self) -> int:
        if self._game is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._game.over else self._game.player

    def is_terminal(self) -> bool:
        return self._game is not None and self._game.over

    def payoffs(self) -> list[float]:
        """The returns without the rewards for trios."""
        return list(self._game.payoffs) if self._game else [0.0] * self._settings.num_players

    def returns(self) -> list[float]:
        return self._returns.tolist() if self._trio_reward else self.payoffs()

    def rewards(self) -> list[float]:
        return self._rewards.tolist() if self._trio_reward else self.payoffs()

    def _earned_in(self, game: Game) -> Array:
        return game.payoffs + self._trio_reward * game._trio_leads()

    def _pay(self, game: Game) -> None:
        """A seat is paid when it comes on move, and at the end: only then do DQN and NFSP look."""
        is_due = (np.arange(self._settings.num_players) == game.player) | game.over
        returns = np.where(is_due, self._earned_in(game), self._returns)
        self._returns, self._rewards = returns, returns - self._returns

    def _legal_actions(self, player: int) -> list[int]:
        return self.view(player).legal_actions

    def chance_outcomes(self) -> list[tuple[int, float]]:
        left = Counter(COPIES * list(range(self._settings.top_number))) - Counter(self._dealt)
        left = left or Counter(range(self._settings.num_players))
        total = left.total()
        return [(outcome, count / total) for outcome, count in sorted(left.items())]

    def _apply_action(self, action: int) -> None:
        if self._game is None:
            self._deal(action)
            return
        action, seat = as_action(action), self._game.player
        if self._game._try_step(action):
            if action >= NUM_SOURCES:
                self._swap_choices[seat] += f" {ACTION_NAMES[action]}"
        elif self._game.over:
            raise ValueError(explain_refusal(self.view(), action))
        elif self._forfeits:
            self._game._forfeit()
        else:
            raise ValueError(explain_refusal(self.view(), action) + FORFEIT_HINT)
        if self._trio_reward:
            self._pay(self._game)

    def _deal(self, outcome: int) -> None:
        check_choice("the chance outcome", outcome, dict(self.chance_outcomes()))
        if not self._is_all_dealt():
            self._dealt.append(outcome)
            return
        cards, size = [card + 1 for card in self._dealt], self._settings.hand_size
        in_hands = size * self._settings.num_players
        hands = tuple(tuple(cards[start : start + size]) for start in range(0, in_hands, size))
        self._game = Game(self._settings, deal=Deal(hands, tuple(cards[in_hands:]), outcome))

    def _is_all_dealt(self) -> bool:
        return len(self._dealt) == COPIES * self._settings.top_number

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return ACTION_NAMES[as_action(action)]
        return f"first_player_{action}" if self._is_all_dealt() else f"deal_{action + 1}"

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "TrioState":
        """A state with the same information for `player`, and the rest drawn from its belief."""
        if self._game is None:
            raise ValueError("the cards are still being dealt, so there is nothing to resample")
        state = self.get_game().state_that_fits(self.view(player), int(sampler() * 2**53))
        state._swap_choices[player], state._told = self._swap_choices[player], self._told
        state._returns, state._rewards = self._returns, self._rewards
        return state

    def _public_history(self, view: View) -> str:
        text, count = self._told
        news = view.last_events(len(view._events) - count)
        self._told = text + "".join(f" {tell(event)}" for event in news), count + len(news)
        return self._told[0]

    def __str__(self) -> str:
        if self._game is None:
            return f"dealing {[card + 1 for card in self._dealt]}"
        return f"hands {self._game.hands} middle {self._game.middle} {describe_table(self.view())}"


pyspiel.register_game(_game_type(pays_for_trios=False), TrioGame)
