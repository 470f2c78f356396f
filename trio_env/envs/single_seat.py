"""The Gymnasium environment: one seat, with agents in all others."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from trio_env.agents.base import Agent
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings, check_whole
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.envs.seat_batch import LEARNER, Opponents, SeatBatch, fixed_lineup
from trio_env.envs.spaces import action_space, observation_space
from trio_env.knowledge.view import View
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.layout import observation_layout
from trio_env.observation.truth import encode_states
from trio_env.registry import AgentSpec
from trio_env.render import RENDER_MODES, Renderer

FORFEIT_WARNING = (
    "an illegal action forfeited a game of Trio. Choose among action_masks(), as MaskablePPO "
    "does, or pass illegal_action='raise' to be stopped. Later forfeits show only in info."
)


class SingleSeatEnv(gymnasium.Env[dict[str, Array], Any]):
    """The learner is `player_0`, and the first player is drawn anew for each game."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: str = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: AgentSpec | Agent | None = None,
    ) -> None:
        self.settings = Settings(num_players, mode, teams, max_turns)
        self.layout = observation_layout(observation)
        self.observation_space = observation_space(self.layout.size)
        self.action_space = action_space()
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._level = observation
        agents, lineup = fixed_lineup(self.settings, opponents, partner)
        self._batch = SeatBatch(
            1, [self.settings], agents, lineup, illegal_action, keep_history=True
        )
        self._needs_reset = self._has_warned = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        lanes = None
        if seed is not None or self._batch.lanes is None:
            lanes = branch(root_key(seed, Purpose.PLAY), np.arange(1))
        self._batch.reset(lanes, options)
        super().reset(seed=None if seed is None else check_whole("seed", seed, 0))
        self._needs_reset = False
        return self._observe(forfeited=False)

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        if self._needs_reset:
            raise ValueError("the game is over: call reset()")
        outcome = self._batch.step([as_action(action)])
        reward, terminated, truncated, forfeited = (values.item() for values in outcome)
        self._needs_reset = terminated or truncated
        if forfeited and not self._has_warned:
            self._has_warned = True
            warnings.warn(FORFEIT_WARNING, stacklevel=2)
        observation, info = self._observe(forfeited)
        return observation, reward, terminated, truncated, info

    def _observe(self, forfeited: bool) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        views = self._batch.views()
        mask = masks_of(views)[0]
        observation = {"observation": encode_views(views, self._level)[0], "action_mask": mask}
        return observation, {"action_mask": mask.copy(), "forfeit": forfeited}

    def action_masks(self) -> Array:
        """The legal actions as booleans, for MaskablePPO."""
        return np.asarray(masks_of(self._batch.views())[0], bool)

    def view(self) -> View:
        """All that the learner may know. This is what `Agent.act` takes."""
        self._batch.started_lanes()
        return self._batch.games.view(0, LEARNER)

    def state(self) -> Array:
        """The whole truth, laid out as `STATE_LAYOUT`."""
        self._batch.started_lanes()
        return encode_states(self._batch.games.records)[0]

    def render(self) -> Any:
        return self._renderer.render(self.view())

    def close(self) -> None:
        self._renderer.close()
