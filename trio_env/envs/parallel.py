"""The PettingZoo parallel form, for toolkits that cannot step one agent at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env.engine.actions import DECLINE
from trio_env.engine.settings import Settings
from trio_env.envs import aec
from trio_env.envs.aec import TrioEnv
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import NotResetError
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation

__doc__ = aec.__doc__  # tools read the game's page from the module of an environment's class

Observations = dict[str, dict[str, Array]]
Infos = dict[str, dict[str, Any]]


class ParallelTrioEnv(BaseEnv, ParallelEnv[str, dict[str, Array], Any]):
    """Trio as a PettingZoo parallel environment, for libraries that cannot take turns.

    A step plays the action of the one agent whose `info["on_move"]` is true, and ignores the
    others. A waiting agent's mask holds `decline` alone, because libraries draw an action for every
    agent and fail on an empty mask.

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
        render_for: Whose view is rendered: an agent such as `"player_0"`, `"spectator"` for all
            cards, or None for the agent on move.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        trio_reward: What each trio pays to its taker's side, from 0 to 1,000. The other sides share
            the cost.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, or if there is no such
            table.
    """

    metadata = TrioEnv.metadata
    render_mode: str | None = fixed()

    def __init__(
        self,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "recall",
        max_turns: int | None = None,
        illegal_action: str = "raise",
        render_mode: str | None = None,
        render_for: str | None = None,
        *,
        table: Settings | str | None = None,
        trio_reward: float = 0.0,
    ) -> None:
        game = num_players, mode, teams, observation, max_turns, illegal_action
        self._turns = turns = TrioEnv(
            *game, render_mode, render_for, table=table, trio_reward=trio_reward
        )
        self._set_up(turns.settings, observation, trio_reward, illegal_action)
        self.render_mode, self.state_space = turns.render_mode, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.possible_agents = list(turns.possible_agents)
        self.agents: list[str] = []
        self._has_ended = False

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, which `reset(seed)` seeds. The deals do not draw from it."""
        return self._turns.np_random

    def set_trio_reward(self, trio_reward: float) -> None:
        """Change the reward for the trios that are taken from now on, also in the game under way.

        Args:
            trio_reward: A number from 0 to 1,000.

        Raises:
            ValueError: If it is not such a number.
        """
        super().set_trio_reward(trio_reward)
        self._turns.set_trio_reward(trio_reward)

    @property
    def render_for(self) -> str | None:
        """Whose view is rendered. It can be assigned."""
        return self._turns.render_for

    @render_for.setter
    def render_for(self, viewer: str | None) -> None:
        self._turns.render_for = viewer

    observation_space: Any = TrioEnv.observation_space
    action_space: Any = TrioEnv.action_space

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Deal a new game.

        Args:
            seed: A whole number from 0 up, which starts a series of deals. With None, the series
                goes on to its next deal.
            options: A deal of your own, as in the AEC environment.

        Returns:
            Each agent's observation, and each agent's info.

        Raises:
            ValueError: If the seed or the deal is not valid, or if a key is misspelt.
        """
        follows_an_ending = seed is None and self._has_ended
        self._turns.reset(seed, options)
        self.agents, self._has_ended = list(self.possible_agents), False
        observations, infos = self._observe()
        # SuperSuit lays these infos over those of the last step, while TorchRL needs every key
        # in the infos of the first reset.
        for info in infos.values() if follows_an_ending else ():
            info.pop("payoff", None)
        return observations, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the action of the agent on move.

        Args:
            actions: An action for each agent. Only that of the agent on move is needed.

        Returns:
            The observations, rewards, terminations, truncations and infos, each by agent.

        Raises:
            ValueError: If that action is missing or not valid, or if the game is over.
            RuntimeError: Before the first reset.
        """
        turns = self._turns
        if not hasattr(turns, "agent_selection"):
            raise NotResetError
        if not self.agents:
            raise ValueError("the game is over: call reset()")
        mover = turns.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise ValueError(f"{mover} is on move, so actions must be a dict with that key")
        turns.step(actions[mover])
        if turns.terminations[mover] or turns.truncations[mover]:
            self.agents, self._has_ended = [], True
        observations, infos = self._observe()
        rewards, terminations = dict(turns.rewards), dict(turns.terminations)
        return observations, rewards, terminations, dict(turns.truncations), infos

    def _observe(self) -> tuple[Observations, Infos]:
        mover = self._turns.agent_selection if self.agents else None
        observations = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        for agent, observation in observations.items():
            if agent != mover:
                observation["action_mask"][DECLINE] = 1
        infos = self._turns.infos.items()
        return observations, {agent: {"on_move": agent == mover} | info for agent, info in infos}

    def view(self, agent: str) -> View:
        """Get all that an agent may know, in the form that `Agent.act` takes.

        Args:
            agent: A name such as `"player_0"`.

        Returns:
            A snapshot that later moves do not change.

        Raises:
            ValueError: If there is no such agent.
        """
        return self._turns.view(agent)

    def state(self) -> Array:
        """Get the whole truth, hidden cards included, for a centralised critic.

        Returns:
            A float32 array. `STATE_LAYOUT` names its parts.
        """
        return self._turns.state()

    def render(self) -> Any:
        """Show the table as `render_for` sees it; by default, as the agent on move does.

        Returns:
            Text for the render mode `"ansi"`, an RGB array for `"rgb_array"`, and otherwise None.
        """
        return self._turns.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._turns.close()
