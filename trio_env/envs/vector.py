"""The native Gymnasium vector environment: one seat in each of many games, stepped together."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trio_env.agents.base import Agent
from trio_env.engine.settings import Settings, check_choice, check_whole
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.envs.seat_batch import LEARNER, Opponents, SeatBatch, fixed_lineup
from trio_env.envs.single_seat import FORFEIT_WARNING
from trio_env.envs.spaces import action_space, observation_space
from trio_env.games.many import MAX_GAMES
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.layout import observation_layout
from trio_env.observation.truth import encode_states
from trio_env.registry import AgentSpec
from trio_env.render import RENDER_MODES, Renderer

Seeds = int | Sequence[int | None] | None


class TrioVectorEnv(VectorEnv[dict[str, Array], Any, Array]):
    """What `gymnasium.make_vec` makes. It takes the arguments of the single environment."""

    metadata = {  # noqa: RUF012
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: str = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: AgentSpec | Agent | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        mode_name = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset_mode", mode_name, [choice.value for choice in AutoresetMode])
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self.autoreset_mode = AutoresetMode(mode_name)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = check_whole("num_envs", num_envs, 1, MAX_GAMES)
        self.settings = Settings(num_players, mode, teams, max_turns)
        self.layout, self._level = observation_layout(observation), observation
        self.single_observation_space = observation_space(self.layout.size)
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        agents, lineup = fixed_lineup(self.settings, opponents, partner)
        self._batch = SeatBatch(
            self.num_envs, [self.settings], agents, lineup, illegal_action, render_mode is not None
        )
        self._awaits_reset = np.zeros(self.num_envs, bool)  # its ending has been reported
        self._has_warned = False

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """With one seed, no game shares a deal with any game of another seed.

        With a list of seeds, each game goes as the single environment does for its seed.
        """
        lanes, is_reseeded = self._lanes_for(seed)
        if isinstance(options, dict) and "reset_mask" in options:
            chosen = self._checked_reset_mask(options)
            reseeded = chosen & is_reseeded
            self._batch.started_lanes()[reseeded] = lanes[reseeded]
            self._batch.episodes[reseeded] = 0
            self._batch.restart(np.flatnonzero(chosen))
        else:
            chosen = np.ones(self.num_envs, bool)
            self._reset_all(lanes, is_reseeded, options)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        self._awaits_reset &= ~chosen
        observation = self._observe()
        return observation, _info(observation, np.zeros(self.num_envs, bool), chosen)

    def _lanes_for(self, seed: Any) -> tuple[Array, Array]:
        """A key for each game's sequence of deals, and whether it replaces the present one."""
        is_first, count = self._batch.lanes is None, self.num_envs
        if not isinstance(seed, list | tuple):
            lanes = branch(root_key(seed, Purpose.PLAY), np.arange(count))
            return lanes, np.full(count, is_first or seed is not None)
        if len(seed) != count:
            raise ValueError(f"expected one seed, or a list of {count}, not of {len(seed)}")
        lanes = branch(np.array([root_key(each, Purpose.PLAY) for each in seed]), 0)
        return lanes, np.array([is_first or each is not None for each in seed])

    def _reset_all(self, lanes: Array, is_reseeded: Array, options: dict[str, Any] | None) -> None:
        batch = self._batch
        before = batch.lanes, batch.episodes
        batch.lanes = lanes if batch.lanes is None else np.where(is_reseeded, lanes, batch.lanes)
        batch.episodes = np.where(is_reseeded, 0, batch.episodes)
        try:
            batch.reset(None, options)
        except ValueError:  # a refused deal
            batch.lanes, batch.episodes = before
            raise

    def _checked_reset_mask(self, options: dict[str, Any]) -> Array:
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans, one for each game")
        if others := sorted(map(str, options.keys() - {"reset_mask"})):
            raise ValueError(f"reset_mask cannot be combined with other options: {others}")
        return chosen

    def step(self, actions: Any) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        """Play one action in every game. If one is refused, no game changes."""
        stale = self._awaits_reset
        if self.autoreset_mode is AutoresetMode.DISABLED and stale.any():
            raise ValueError(
                f"game {stale.argmax()} is over: call reset(options={{'reset_mask': ...}})"
            )
        outcome = self._batch.step(actions)
        rewards = np.where(stale, 0.0, outcome.rewards)
        terminated, truncated, forfeited = (flags & ~stale for flags in outcome[1:])
        if forfeited.any() and not self._has_warned:
            self._has_warned = True
            warnings.warn(FORFEIT_WARNING, stacklevel=2)
        ended, endings = terminated | truncated, {}
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._awaits_reset = ended
        elif ended.any():
            endings = self._endings(ended, forfeited)
            stale, forfeited = ended, np.zeros_like(forfeited)
        if stale.any():
            self._batch.restart(np.flatnonzero(stale))
        observation = self._observe()
        info = _info(observation, forfeited, np.ones(self.num_envs, bool)) | endings
        return observation, rewards, terminated, truncated, info

    def _endings(self, ended: Array, forfeited: Array) -> dict[str, Any]:
        """What a same-step reset would hide, in the form that Gymnasium's own vector envs give."""
        indices = np.flatnonzero(ended)
        last, final_obs = self._observe(indices), np.full(self.num_envs, None)
        masks = np.zeros((self.num_envs, *last["action_mask"].shape[1:]), np.int8)
        masks[indices] = last["action_mask"]
        for row, index in enumerate(indices):
            final_obs[index] = {name: values[row] for name, values in last.items()}
        final_info = _info({"action_mask": masks}, forfeited, ended)
        return _flagged({"final_obs": final_obs, "final_info": final_info}, ended)

    def _observe(self, indices: Array | None = None) -> dict[str, Array]:
        views = self._batch.views(indices)
        return {"observation": encode_views(views, self._level), "action_mask": masks_of(views)}

    def action_masks(self) -> Array:
        """The legal actions of every game, as booleans."""
        return masks_of(self._batch.views()).astype(bool)

    def state(self) -> Array:
        """The whole truth of every game, laid out as `STATE_LAYOUT`."""
        self._batch.started_lanes()
        return encode_states(self._batch.games.records)

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        self._batch.started_lanes()
        views = (self._batch.games.view(index, LEARNER) for index in range(self.num_envs))
        return tuple(map(self._renderer.render, views))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_renderer"):  # older Gymnasiums also close an env whose arguments failed
            self._renderer.close()


def _info(observation: dict[str, Array], forfeited: Array, present: Array) -> dict[str, Any]:
    masks = observation["action_mask"] * present[:, None]
    return _flagged({"action_mask": masks, "forfeit": forfeited}, present)


def _flagged(values: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says for which games it is set."""
    return values | {f"_{name}": present.copy() for name in values}
