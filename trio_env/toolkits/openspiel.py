"""OpenSpiel: importing this registers the game `trio`. Every move is played by `Game`."""

from trio_env.toolkits import require_toolkit

require_toolkit("openspiel")

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from trio_env.engine.actions import ACTION_NAMES, NUM_ACTIONS, as_action
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings, check_choice
from trio_env.engine.state import COPIES, MAX_SEATS, NUM_SOURCES, TOP_NUMBER
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.games.single import Game
from trio_env.knowledge.view import Reveal, SwapRound, View
from trio_env.observation.encoders import observe
from trio_env.observation.layout import observation_layout

_DEFAULTS: dict[str, Any] = {
    "num_players": 3,
    "mode": "simple",
    "teams": False,
    "observation": "recall",
    "max_turns": 10_000,
    "illegal_action": "raise",
}
_GAME_TYPE = pyspiel.GameType(
    short_name="trio",
    long_name="Trio",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_SEATS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=False,  # no tensor of a useful size holds a whole history
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_DEFAULTS,
)


class TrioGame(pyspiel.Game):
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        chosen = _DEFAULTS | dict(params or {})
        settings = Settings(*(chosen[n] for n in ("num_players", "mode", "teams", "max_turns")))
        observation_layout(chosen["observation"])
        check_choice("illegal_action", chosen["illegal_action"], ILLEGAL_ACTION_CHOICES)
        swap_choices = settings.num_players * settings.top_number if settings.teams else 0
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=TOP_NUMBER,
            num_players=settings.num_players,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=COPIES * settings.max_turns + swap_choices,
        )
        super().__init__(_GAME_TYPE, info, chosen)
        self.settings, self._level = settings, chosen["observation"]
        self._forfeits = chosen["illegal_action"] == "forfeit"

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling of a game drops the attributes set in Python.
        return TrioGame, (self.get_parameters(),)

    def new_initial_state(self) -> "TrioState":
        return TrioState(self)

    def state_that_fits(self, view: View, seed: int | None = None) -> "TrioState":
        """A state that the view's seat cannot tell from its own. Its `history()` starts empty."""
        if view.settings != self.settings:
            raise ValueError(f"the view is of {view.settings}, and this game of {self.settings}")
        state = TrioState(self)
        state._game = Game.sample(view, seed)
        return state

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        if params or (isinstance(iig_obs_type, dict) and iig_obs_type):
            raise ValueError("observers take no parameters: set the game's `observation` instead")
        return _Observer(
            iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False), self._level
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

    def returns(self) -> list[float]:
        return list(self._game.payoffs) if self._game else [0.0] * self._settings.num_players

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
        if self._forfeits and not self._game.over and action not in self._game.legal_actions:
            self._game._forfeit()
            return
        self._game.step(action)
        if action >= NUM_SOURCES:
            self._swap_choices[seat] += f" {ACTION_NAMES[action]}"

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
            return ACTION_NAMES[action]
        return f"first_player_{action}" if self._is_all_dealt() else f"deal_{action + 1}"

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "TrioState":
        """A state with the same information for `player`, and the rest drawn from its belief."""
        if self._game is None:
            raise ValueError("the cards are still being dealt, so there is nothing to resample")
        state = self.get_game().state_that_fits(self.view(player), int(sampler() * 2**53))
        state._swap_choices[player], state._told = self._swap_choices[player], self._told
        return state

    def _public_history(self, view: View) -> str:
        text, count = self._told
        news = view.last_events(len(view._events) - count)
        self._told = text + "".join(f" {_tell(event)}" for event in news), count + len(news)
        return self._told[0]

    def __str__(self) -> str:
        if self._game is None:
            return f"dealing {[card + 1 for card in self._dealt]}"
        return f"hands {self._game.hands} middle {self._game.middle} {_table(self.view())}"


def _tell(event: Reveal | SwapRound) -> str:
    if isinstance(event, SwapRound):
        return f"swaps{list(event.teams)}"
    source = f"middle{event.place}" if event.end is None else f"{event.end}{event.holder}"
    return f"p{event.player}:{source}={event.number}"


def _table(view: View) -> str:
    return (
        f"turn {view.turn} p{view.player} {view.ending or view.phase} sizes {view.hand_sizes} "
        f"places {view.middle_places} trios {view.trios} face up {list(map(_tell, view.face_up))}"
    )


class _Observer:
    """The tensor is the environments' observation, which mixes public and private facts."""

    def __init__(self, kind: Any, level: str) -> None:
        self._kind, self._level, layout = kind, level, observation_layout(level)
        is_usual = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        self.tensor = (
            np.zeros(layout.size, np.float32) if is_usual and not kind.perfect_recall else None
        )
        self.dict = {} if self.tensor is None else {"observation": self.tensor}

    def set_from(self, state: TrioState, player: int) -> None:
        if self.tensor is not None:
            is_dealing = state.is_chance_node()
            self.tensor[:] = (
                0 if is_dealing else observe(state.view(player), self._level)["observation"]
            )

    def string_from(self, state: TrioState, player: int) -> str:
        if state.is_chance_node():
            return "dealing"
        seats = {
            pyspiel.PrivateInfoType.NONE: range(0),
            pyspiel.PrivateInfoType.SINGLE_PLAYER: range(player, player + 1),
            pyspiel.PrivateInfoType.ALL_PLAYERS: range(state._settings.num_players),
        }[self._kind.private_info]
        lines = [self._private(state, state.view(seat)) for seat in seats]
        if self._kind.public_info:
            lines.append(self._public(state, state.view(player)))
        return "\n".join(lines)

    def _private(self, state: TrioState, view: View) -> str:
        text = f"p{view.seat} holds {view.hand}"
        if not view.settings.teams:
            return text
        text += f" offers {view.offer}"
        if self._kind.perfect_recall:
            text += f" swapped {list(map(tuple, view.swaps))} chose{state._swap_choices[view.seat]}"
        return text

    def _public(self, state: TrioState, view: View) -> str:
        if self._kind.perfect_recall:
            now = f"p{view.player} {view.ending or view.phase}"
            return f"{now} after{state._public_history(view)}"
        return f"{_table(view)} last {list(map(_tell, view.last_events(1)))}"


pyspiel.register_game(_GAME_TYPE, TrioGame)
