"""The native Gymnasium vector environment: one seat in each of many games, stepped together."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.settings import Settings
from trio_env.envs.learner_games import FORFEIT_WARNING, LEARNER, LearnerGames, LineupFront
from trio_env.envs.lineup import Mix, Opponents, Players
from trio_env.envs.seeding import FollowsNpRandom
from trio_env.envs.spaces import action_space, observation_space
from trio_env.games.many import MAX_GAMES
from trio_env.games.series import series_of
from trio_env.observation.inputs import Observation
from trio_env.observation.truth import encode_states
from trio_env.render import RENDER_MODES, Renderer

Seeds = int | Sequence[int | None] | None


class TrioVectorEnv(LineupFront, FollowsNpRandom, VectorEnv[dict[str, Array], Any, Array]):
    """What `gymnasium.make_vec` makes. It takes the arguments of the single environment."""

    metadata = {  # noqa: RUF012
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    num_envs, render_mode, autoreset_mode = fixed(), fixed(), fixed()
    max_episode_steps = fixed()
    _batch: LearnerGames

    def __init__(
        self,
        num_envs: int = 1,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        trio_reward: float = 0.0,
        max_episode_steps: int | None = None,
    ) -> None:
        mode_name = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset_mode", mode_name, [choice.value for choice in AutoresetMode])
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self.autoreset_mode = AutoresetMode(mode_name)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_GAMES)
        settings = Settings(num_players, mode, teams, max_turns)
        self._set_up(settings, observation, trio_reward, illegal_action)
        self.single_observation_space = observation_space(self.inputs)
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        tables, keep_history = Mix.of("tables", self.settings), render_mode is not None
        self._batch = LearnerGames(
            self.num_envs, tables, illegal_action, keep_history, max_episode_steps
        )
        self._batch.lineup.choose(opponents, partner)
        self._awaits_reset = np.zeros(self.num_envs, bool)  # its ending has been reported
        self.max_episode_steps, self._has_warned = max_episode_steps, False

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """With one seed, no game shares a deal with any game of another seed.

        With a list of seeds, each game goes as the single environment does for its seed.
        """
        batch, count = self._batch, self.num_envs
        is_partial = isinstance(options, dict) and "reset_mask" in options
        with batch.guard.stepping() if is_partial else batch.guard.resetting():
            series, is_reseeded, np_seed = self._series_for(seed)
            if options and is_partial:
                chosen = self._checked_reset_mask(options)
                batch.guard.begin_changes()
                batch.start_series(
                    np.flatnonzero(chosen & is_reseeded), series[chosen & is_reseeded]
                )
                batch.restart(np.flatnonzero(chosen))
            else:
                chosen = np.ones(count, bool)
                batch.reset(series, is_reseeded, [options] * count)
            super().reset(seed=np_seed)
            self._follow_np_random()
            self._awaits_reset &= ~chosen
            observation = self._observe()
        return observation, self._info(observation, np.zeros(count, bool), np.zeros(count), chosen)

    def _series_for(self, seed: Any) -> tuple[Array, Array, int | None]:
        """A key for each game's series of deals, whether it starts anew, and `np_random`'s seed."""
        count, is_list = self.num_envs, isinstance(seed, list | tuple)
        if is_list and len(seed) != count:
            raise ValueError(f"expected one seed, or a list of {count}, not of {len(seed)}")
        common = self._seed_of_deals(None if is_list else seed)
        series = series_of(common or 0, count)
        is_reseeded = np.full(count, common is not None)
        if not is_list:
            return series, is_reseeded, None if seed is None else common
        own = [index for index, each in enumerate(seed) if each is not None]
        series[own] = [series_of(seed[index])[0] for index in own]
        is_reseeded[own] = True
        return series, is_reseeded, int(seed[own[0]]) if own else None

    def _checked_reset_mask(self, options: dict[str, Any]) -> Array:
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans, one for each game")
        if others := sorted(map(str, options.keys() - {"reset_mask"})):
            raise ValueError(f"reset_mask cannot be combined with other options: {others}")
        return chosen

    def step(self, actions: Any) -> tuple[dict[str, Array], Array, Array, Array, dict[str, Any]]:
        """Play one action in every game. If one is refused, no game changes."""
        with self._batch.guard.stepping():
            stale = self._awaits_reset
            if self.autoreset_mode is AutoresetMode.DISABLED and stale.any():
                raise ValueError(
                    f"game {stale.argmax()} is over: call reset(options={{'reset_mask': ...}})"
                )
            outcome = self._batch.step(actions, self.trio_reward)
            rewards, payoffs = (np.where(stale, 0.0, values) for values in outcome[:2])
            terminated, truncated, forfeited = (flags & ~stale for flags in outcome[2:])
            ended, endings, any_forfeit = terminated | truncated, {}, forfeited.any()
            if self.autoreset_mode is not AutoresetMode.SAME_STEP:
                self._awaits_reset = ended
            elif ended.any():
                endings = self._endings(ended, forfeited, payoffs)
                stale, forfeited, payoffs = ended, np.zeros_like(forfeited), np.zeros_like(payoffs)
            if stale.any():
                self._batch.restart(np.flatnonzero(stale))
            observation = self._observe()
        if any_forfeit and not self._has_warned:
            self._has_warned = True
            warnings.warn(FORFEIT_WARNING, stacklevel=2)
        info = self._info(observation, forfeited, payoffs, np.ones(self.num_envs, bool))
        return observation, rewards, terminated, truncated, info | endings

    def _endings(self, ended: Array, forfeited: Array, payoffs: Array) -> dict[str, Any]:
        """What a same-step reset would hide, in the form that Gymnasium's own vector envs give."""
        indices = np.flatnonzero(ended)
        last, final_obs = self._observe(indices), np.full(self.num_envs, None)
        masks = np.zeros((self.num_envs, *last["action_mask"].shape[1:]), np.int8)
        masks[indices] = last["action_mask"]
        for row, index in enumerate(indices):
            final_obs[index] = {name: values[row] for name, values in last.items()}
        final_info = self._info({"action_mask": masks}, forfeited, payoffs, ended)
        return _flagged({"final_obs": final_obs, "final_info": final_info}, ended)

    def _info(
        self, observation: dict[str, Array], forfeited: Array, payoffs: Array, present: Array
    ) -> dict[str, Any]:
        info = {"action_mask": observation["action_mask"] * present[:, None], "forfeit": forfeited}
        return _flagged(info | {"payoff": payoffs} if self.trio_reward else info, present)

    def _observe(self, indices: Array | None = None) -> dict[str, Array]:
        seen, masks = self._batch.observe(self.inputs, indices)
        return {"observation": seen, "action_mask": masks}

    def action_masks(self) -> Array:
        """The legal actions of every game, as booleans."""
        return self._batch.action_masks()

    def state(self) -> Array:
        """The whole truth of every game, laid out as `STATE_LAYOUT`."""
        with self._batch.guard.reading():
            return encode_states(self._batch.games.records)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return tuple(self._call_for_each(name, range(self.num_envs), args, kwargs))

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        with self._batch.guard.reading():
            views = [self._batch.games.view(index, LEARNER) for index in range(self.num_envs)]
        return tuple(map(self._renderer.render, views))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_renderer"):  # older Gymnasiums also close an env whose arguments failed
            self._renderer.close()


def _flagged(values: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says for which games it is set."""
    return values | {f"_{name}": present.copy() for name in values}
