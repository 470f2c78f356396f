"""The Gymnasium environment: one seat, with agents in all others."""

from typing import Any

import gymnasium
import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings, as_settings
from trio_env.envs.seated import LearnerEnv
from trio_env.envs.seeding import FollowsNpRandom
from trio_env.envs.spaces import action_space, observation_space
from trio_env.games.seating import Opponents, Players
from trio_env.games.series import series_of
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation
from trio_env.render import RENDER_MODES, Renderer


class SingleSeatEnv(LearnerEnv, FollowsNpRandom, gymnasium.Env[dict[str, Array], Any]):
    """Trio as a Gymnasium environment: `gymnasium.make("trio_env:Trio-v0", ...)`.

    The learner is `player_0`, and agents play the other seats. The first player is drawn anew for
    each game. If a game ends before the learner's first move, its first step ignores the action
    and returns the payoff.

    Args:
        num_players: The number of players: 3 (the default) to 6, or 2 to 5 in the mode `"nana"`.
        mode: `"simple"` (the default), `"spicy"` or `"nana"`. The mode decides which trios win.
        teams: True if partners play together. It needs 4 or 6 players, and a mode other than
            `"nana"`.
        observation: What the learner sees: `"table"`, `"recall"`, `"belief"`, `"odds"`, or any
            other name or entry of `INPUTS`.
        max_turns: The number of turns after which a game is truncated: 10,000, or that of `table`.
        illegal_action: `"raise"` refuses an action that the mask forbids. With `"forfeit"`, it ends
            the game and its side loses.
        render_mode: None, `"ansi"` for text, `"rgb_array"` for a picture, or `"human"` for a
            window.
        opponents: A spec such as `"bayes"`, an agent, or a class or function that makes one. A list
            gives one for each seat, in order. A dict gives weights, from which each game draws.
        partner: The learner's partner on a team table, in the same forms but for a list. By default
            it is the first opponent.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        trio_reward: What each trio pays to its taker's side, from 0 to 1,000. The other sides share
            the cost.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, there is no such table,
            or an agent is refused.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "recall",
        max_turns: int | None = None,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        *,
        table: Settings | str | None = None,
        trio_reward: float = 0.0,
    ) -> None:
        settings = as_settings(
            table, num_players=num_players, mode=mode, teams=teams, max_turns=max_turns
        )
        self._set_up(settings, observation, trio_reward, illegal_action)
        self.observation_space = observation_space(self.inputs)
        self.action_space = action_space()
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._seat(1, None, opponents, partner)
        self._count_steps()
        self._needs_reset = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Deal a new game, and let the agents play until the learner is on move.

        Args:
            seed: A whole number from 0 up, which starts a series of deals. With None, the series
                goes on to its next deal.
            options: A deal of your own, as in the AEC environment. The keys `"opponents"` and
                `"partner"` work like `set_opponents` and `set_partner`.

        Returns:
            The observation, with the keys `"observation"` and `"action_mask"`, and the info.

        Raises:
            ValueError: If the seed or an option is not valid.
        """
        with self._guard.resetting():
            of_deals = self._seed_of_deals(seed)
            self._reset_games(series_of(of_deals or 0), np.array([of_deals is not None]), [options])
            super().reset(seed=None if seed is None else of_deals)
            self._follow_np_random()
            self._needs_reset = False
            return self._observe(forfeited=False, payoff=0.0)

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        """Play the learner's move, and then the agents' moves until the learner is on move again.

        Args:
            action: A whole number from 0 to 34.

        Returns:
            The observation, the reward, whether the game terminated, whether it was truncated, and
            the info. That holds `"action_mask"`, `"forfeit"` and, with `trio_reward`, `"payoff"`.

        Raises:
            ValueError: If the action is refused, or if the game is over.
            RuntimeError: Before the first reset, or if an agent fails.
        """
        with self._guard.stepping():
            if self._needs_reset:
                raise ValueError("the game is over: call reset()")
            outcome = self._step_games([as_action(action)])
            reward, payoff, terminated, truncated, forfeited = (one.item() for one in outcome)
            self._needs_reset = terminated or truncated
            observation, info = self._observe(forfeited, payoff)
        if forfeited:
            self._warn_of_forfeit()
        return observation, reward, terminated, truncated, info

    def _observe(self, forfeited: bool, payoff: float) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = {name: rows[0] for name, rows in self._observe_games().items()}
        info = {"action_mask": observation["action_mask"].copy(), "forfeit": forfeited}
        return observation, info | {"payoff": payoff} if self._trio_reward else info

    def action_masks(self) -> Array:
        """Get the learner's legal actions, as MaskablePPO asks for them.

        Returns:
            An array of 35 booleans.
        """
        return np.asarray(super().action_masks()[0])

    def view(self) -> View:
        """Get all that the learner may know, in the form that `Agent.act` takes.

        Returns:
            A snapshot that later moves do not change.
        """
        return self._view(0)

    def state(self) -> Array:
        """Get the whole truth, hidden cards included, for a centralised critic.

        Returns:
            A float32 array. `STATE_LAYOUT` names its parts.
        """
        return np.asarray(super().state()[0])

    def render(self) -> Any:
        """Show the table as the learner sees it.

        Returns:
            Text for the render mode `"ansi"`, an RGB array for `"rgb_array"`, and otherwise None.
        """
        return self._renderer.render(self.view())

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
