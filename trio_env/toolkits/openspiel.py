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
from trio_env.engine.settings import Settings, as_settings
from trio_env.engine.state import COPIES, MAX_SEATS, NUM_SOURCES, TOP_NUMBER
from trio_env.games.refusal import FORFEIT_HINT, ILLEGAL_ACTION_CHOICES, explain_refusal
from trio_env.games.rewards import MAX_TRIO_REWARD
from trio_env.games.single import Game
from trio_env.knowledge.view import View, check_view
from trio_env.observation.inputs import input_set
from trio_env.toolkits.openspiel_observer import Observer, describe_event, describe_table

# OpenSpiel fills in the defaults, so only this shows which of two spellings was given.
_NOT_GIVEN = -1
_SIZES = ("top_number", "hand_size", "trios_to_win")
_DEFAULTS: dict[str, Any] = {
    "table": "",
    **dict.fromkeys(_SIZES, _NOT_GIVEN),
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


def _table_of(chosen: dict[str, Any]) -> Settings:
    given = {name: value for name, value in chosen.items() if value != _DEFAULTS[name]}
    seats = {name: given[name] for name in ("num_players", "mode", "teams") if name in given}
    sizes = {name: given[name] for name in _SIZES if name in given}
    if "table" not in given:
        return Settings(**seats, **sizes, max_turns=chosen["max_turns"])
    if sizes:
        raise ValueError(f"give either table or {' and '.join(sizes)}, not both")
    return as_settings(given["table"], **seats, max_turns=given.get("max_turns"))


def _checked_parameters(given: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The table, and parameters that make the same game again, with `table` for other sizes."""
    for name in given:
        check_choice("a parameter", name, _DEFAULTS)
    chosen = _DEFAULTS | dict(given)
    counts = [chosen[name] for name in ("players", "num_players") if chosen[name] != _NOT_GIVEN]
    if len(set(counts)) > 1:
        raise ValueError(f"players is {counts[0]}, but num_players is {counts[1]}: give only one")
    settings = _table_of(chosen | {"num_players": counts[0] if counts else _NOT_GIVEN})
    chosen |= {n: getattr(settings, n) for n in ("num_players", "mode", "teams", "max_turns")}
    chosen |= dict.fromkeys(_SIZES, _NOT_GIVEN) | {"table": settings.name}
    if settings.is_standard:
        del chosen["table"]
    check_choice("illegal_action", chosen["illegal_action"], ILLEGAL_ACTION_CHOICES)
    chosen["trio_reward"] = check_real("trio_reward", chosen["trio_reward"], 0, MAX_TRIO_REWARD)
    return settings, {name: value for name, value in chosen.items() if value != _NOT_GIVEN}


class TrioGame(pyspiel.Game):
    """Trio as an OpenSpiel game. `pyspiel.load_game("trio", params)` makes one too.

    Args:
        params: Any of `table`, `num_players` (or `players`), `mode`, `teams`, `observation`,
            `max_turns`, `illegal_action` and `trio_reward`, as in `trio_v0.env`, and `top_number`,
            `hand_size` and `trios_to_win`, as in `Settings`.

    Attributes:
        settings: The table that is played.

    Raises:
        ValueError: If a parameter is unknown, or its value is not valid.
    """

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        settings, chosen = _checked_parameters(params or {})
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
        self._inputs.check_table(settings)
        self._forfeits = chosen["illegal_action"] == "forfeit"
        self._trio_reward = chosen["trio_reward"]

    def max_chance_nodes_in_history(self) -> int:
        """Counts the chance nodes, which OpenSpiel needs for `max_history_length`.

        Returns:
            One for each card, and one for the first player.
        """
        return COPIES * self.settings.top_number + 1

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling of a game drops the attributes set in Python.
        return TrioGame, (self.get_parameters(),)

    def new_initial_state(self) -> "TrioState":
        """Starts a game.

        Returns:
            The state before the first card is dealt.
        """
        return TrioState(self)

    def state_that_fits(self, view: View, seed: int | None = None) -> "TrioState":
        """Draws a state that a seat cannot tell from its own view.

        Args:
            view: What the seat knows.
            seed: The seed for the draw of the hidden cards.

        Returns:
            The state. Its `history()` starts empty.

        Raises:
            ValueError: If the view is of another table.
        """
        if check_view(view).settings != self.settings:
            raise ValueError(f"the view is of {view.settings}, and this game of {self.settings}")
        state = TrioState(self)
        state._game = Game.sample(view, seed)
        state._returns = state._earned_in(state._game)
        return state

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        """Makes the object through which OpenSpiel reads strings and tensors from a state.

        Args:
            iig_obs_type: Which public and private information to show. The default is what one seat
                sees now.
            params: Must be empty.

        Returns:
            The observer.

        Raises:
            ValueError: If parameters are given.
        """
        if params or (isinstance(iig_obs_type, dict) and iig_obs_type):
            raise ValueError("observers take no parameters: set the game's `observation` instead")
        return Observer(
            iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False), self._inputs
        )


class TrioState(pyspiel.State):
    """One position of a `TrioGame`.

    Chance deals the hands and then the middle, each card as `number - 1`. Then it picks the first
    player.

    Args:
        game: The game that the state belongs to.
    """

    def __init__(self, game: TrioGame) -> None:
        super().__init__(game)
        self._settings, self._forfeits = game.settings, game._forfeits
        self._dealt: list[int] = []
        self._game: Game | None = None
        # An offer that led to no swap is in no view, but perfect recall includes it.
        self._swap_choices = [""] * game.settings.num_players
        # The public events as text, and their count: a long game must not be retold at each move.
        self._history_text = "", 0
        self._trio_reward = game._trio_reward
        self._returns = self._rewards = np.zeros(game.settings.num_players)

    def view(self, player: int | None = None) -> View:
        """Gives all that one seat may know, in the form that this project's agents take.

        Args:
            player: The seat. The default is the one on move.

        Returns:
            That seat's view.

        Raises:
            ValueError: If the cards are still being dealt.
        """
        if self._game is None:
            raise ValueError("the cards are still being dealt, so there is no view yet")
        return self._game.view(player)

    def current_player(self) -> int:
        """Says who acts next.

        Returns:
            The seat on move, or OpenSpiel's id for chance or for a finished game.
        """
        if self._game is None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self._game.over else self._game.player

    def is_terminal(self) -> bool:
        """Says whether the game is over.

        Returns:
            True after a win, a draw, a forfeit or the last allowed turn.
        """
        return self._game is not None and self._game.over

    def payoffs(self) -> list[float]:
        """Gives the result of the game alone.

        Returns:
            Each seat's return without the rewards for trios.
        """
        return list(self._game.payoffs) if self._game else [0.0] * self._settings.num_players

    def returns(self) -> list[float]:
        """Gives the total reward so far.

        Returns:
            The sum of each seat's rewards.
        """
        return self._returns.tolist() if self._trio_reward else self.payoffs()

    def rewards(self) -> list[float]:
        """Gives the rewards of the last move.

        Returns:
            Each seat's reward. Trios are paid when the seat next comes on move, and at the end.
        """
        return self._rewards.tolist() if self._trio_reward else self.payoffs()

    def _earned_in(self, game: Game) -> Array:
        return game._pay(self._trio_reward)

    def _pay(self, game: Game) -> None:
        """A seat is paid when it comes on move, and at the end: only then do DQN and NFSP look."""
        is_due = (np.arange(self._settings.num_players) == game.player) | game.over
        returns = np.where(is_due, self._earned_in(game), self._returns)
        self._returns, self._rewards = returns, returns - self._returns

    def _legal_actions(self, player: int) -> list[int]:
        return self.view(player).legal_actions

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Lists what chance can do next.

        Returns:
            Pairs of an outcome and its probability.
        """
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
        """Draws a state in which one seat has the same information, from that seat's belief.

        Args:
            player: The seat whose information is kept.
            sampler: A function that returns a random number from 0 to 1.

        Returns:
            The new state. Its `history()` starts empty.

        Raises:
            ValueError: If the cards are still being dealt.
        """
        if self._game is None:
            raise ValueError("the cards are still being dealt, so there is nothing to resample")
        state = self.get_game().state_that_fits(self.view(player), int(sampler() * 2**53))
        state._swap_choices[player], state._told = self._swap_choices[player], self._history_text
        state._returns, state._rewards = self._returns, self._rewards
        return state

    def _public_history(self, view: View) -> str:
        text, count = self._history_text
        news = view.last_events(len(view._events) - count)
        text += "".join(f" {describe_event(event)}" for event in news)
        self._history_text = text, count + len(news)
        return text

    def __str__(self) -> str:
        if self._game is None:
            return f"dealing {[card + 1 for card in self._dealt]}"
        return f"hands {self._game.hands} middle {self._game.middle} {describe_table(self.view())}"


pyspiel.register_game(_game_type(pays_for_trios=False), TrioGame)
