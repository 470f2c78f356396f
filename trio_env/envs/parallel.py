"""The PettingZoo parallel form, for toolkits that cannot step one agent at a time."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env.engine.actions import DECLINE
from trio_env.envs.aec import TrioEnv
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import NotResetError
from trio_env.knowledge.view import View

Observations = dict[str, dict[str, Array]]
Infos = dict[str, dict[str, Any]]


class ParallelTrioEnv(BaseEnv, ParallelEnv[str, dict[str, Array], Any]):
    """A step plays the action of the one agent whose `info["on_move"]` is true, and ignores others.

    It takes the arguments of the AEC environment. A waiting agent's mask holds `decline` alone,
    because toolkits draw an action for every agent and fail on an empty mask.
    """

    metadata = TrioEnv.metadata
    render_mode: str | None = fixed()

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._turns = turns = TrioEnv(*arguments, **keywords)
        self._set_up(turns.settings, turns.observation, turns.trio_reward, turns.illegal_action)
        self.render_mode, self.state_space = turns.render_mode, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.possible_agents = list(turns.possible_agents)
        self.agents: list[str] = []

    def set_trio_reward(self, trio_reward: float) -> None:
        super().set_trio_reward(trio_reward)
        self._turns.set_trio_reward(trio_reward)

    @property
    def render_for(self) -> str | None:
        return self._turns.render_for

    @render_for.setter
    def render_for(self, viewer: str | None) -> None:
        self._turns.render_for = viewer

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self._turns.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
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
            self.agents = []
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
        """All that `agent` may know. This is what `Agent.act` takes."""
        return self._turns.view(agent)

    def state(self) -> Array:
        """The whole truth, laid out as `STATE_LAYOUT`."""
        return self._turns.state()

    def render(self) -> Any:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()
