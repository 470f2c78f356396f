"""The Gymnasium environment: one seat, with agents in all others."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings
from trio_env.envs.learner_games import FORFEIT_WARNING, LEARNER, LearnerGames, LineupFront
from trio_env.envs.lineup import Mix, Opponents, Players
from trio_env.envs.seeding import FollowsNpRandom
from trio_env.envs.spaces import action_space, observation_space
from trio_env.games.series import series_of
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation
from trio_env.observation.truth import encode_states
from trio_env.render import RENDER_MODES, Renderer


class SingleSeatEnv(LineupFront, FollowsNpRandom, gymnasium.Env[dict[str, Array], Any]):
    """The learner is `player_0`, and the first player is drawn anew for each game."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 2}  # noqa: RUF012
    render_mode: str | None = fixed()
    _batch: LearnerGames

    def __init__(
        self,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        *,
        trio_reward: float = 0.0,
    ) -> None:
        settings = Settings(num_players, mode, teams, max_turns)
        self._set_up(settings, observation, trio_reward, illegal_action)
        self.observation_space = observation_space(self.inputs)
        self.action_space = action_space()
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._batch = LearnerGames(
            1, Mix.of("tables", self.settings), illegal_action, keep_history=True
        )
        self._batch.lineup.choose(opponents, partner)
        self._needs_reset = self._has_warned = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        with self._batch.guard.resetting():
            of_deals = self._seed_of_deals(seed)
            self._batch.reset(series_of(of_deals or 0), np.array([of_deals is not None]), [options])
            super().reset(seed=None if seed is None else of_deals)
            self._follow_np_random()
            self._needs_reset = False
            return self._observe(forfeited=False, payoff=0.0)

    def step(self, action: Any) -> tuple[dict[str, Array], float, bool, bool, dict[str, Any]]:
        with self._batch.guard.stepping():
            if self._needs_reset:
                raise ValueError("the game is over: call reset()")
            outcome = self._batch.step([as_action(action)], self.trio_reward)
            reward, payoff, terminated, truncated, forfeited = (one.item() for one in outcome)
            self._needs_reset = terminated or truncated
            observation, info = self._observe(forfeited, payoff)
        if forfeited and not self._has_warned:
            self._has_warned = True
            warnings.warn(FORFEIT_WARNING, stacklevel=2)
        return observation, reward, terminated, truncated, info

    def _observe(self, forfeited: bool, payoff: float) -> tuple[dict[str, Array], dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        (seen,), (mask,) = self._batch.observe(self.inputs)
        observation = {"observation": seen, "action_mask": mask}
        info = {"action_mask": mask.copy(), "forfeit": forfeited}
        return observation, info | {"payoff": payoff} if self.trio_reward else info

    def action_masks(self) -> Array:
        """The legal actions as booleans, for MaskablePPO."""
        return np.asarray(self._batch.action_masks()[0])

    def view(self) -> View:
        """All that the learner may know. This is what `Agent.act` takes."""
        with self._batch.guard.reading():
            return self._batch.games.view(0, LEARNER)

    def state(self) -> Array:
        """The whole truth, laid out as `STATE_LAYOUT`."""
        with self._batch.guard.reading():
            return encode_states(self._batch.games.records)[0]

    def render(self) -> Any:
        return self._renderer.render(self.view())

    def close(self) -> None:
        self._renderer.close()
