"""The native Gymnasium vector environment: one seat in each of many games, stepped together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.settings import Settings, as_settings
from trio_env.envs.seated import LearnerEnv
from trio_env.envs.seeding import FollowsNpRandom
from trio_env.envs.spaces import action_space, observation_space
from trio_env.games.many import MAX_GAMES
from trio_env.games.seating import Opponents, Players
from trio_env.games.series import series_of
from trio_env.observation.inputs import Observation
from trio_env.render import RENDER_MODES, Renderer

Seeds = int | Sequence[int | None] | None


class TrioVectorEnv(LearnerEnv, FollowsNpRandom, VectorEnv[dict[str, Array], Any, Array]):
    """Trio as a Gymnasium vector environment: `gymnasium.make_vec("trio_env:Trio-v0", ...)`.

    The learner has one seat in each game. The games are played in compiled batches.

    Args:
        num_envs: The number of games, up to 1,000,000.
        num_players: The number of players: 3 (the default) to 6, or 2 to 5 in the mode `"nana"`.
        mode: `"simple"` (the default), `"spicy"` or `"nana"`. The mode decides which trios win.
        teams: True if partners play together. It needs 4 or 6 players, and a mode other than
            `"nana"`.
        observation: What the learner sees: `"table"`, `"recall"`, `"belief"`, `"odds"`, or any
            other name or entry of `INPUTS`.
        max_turns: The number of turns after which a game is truncated: 10,000, or that of `table`.
        illegal_action: `"raise"` refuses an action that the mask forbids. With `"forfeit"`, it ends
            the game and its side loses.
        render_mode: None, `"ansi"` for text, or `"rgb_array"` for pictures.
        opponents: A spec such as `"bayes"`, an agent, or a class or function that makes one. A list
            gives one for each seat, in order. A dict gives weights, from which each game draws.
        partner: The learner's partner on a team table, in the same forms but for a list. By default
            it is the first opponent.
        autoreset_mode: When a finished game restarts, as one of Gymnasium's `AutoresetMode`.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        trio_reward: What each trio pays to its taker's side, from 0 to 1,000. The other sides share
            the cost.
        max_episode_steps: The number of the learner's moves after which a game is truncated, or
            None.
        threads: The most threads that share a step, the built-in agents' moves included. A small
            batch uses fewer. Games are the same with any number.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, there is no such table,
            or an agent is refused.
    """

    metadata = {  # noqa: RUF012
        "render_modes": [mode for mode in RENDER_MODES if mode != "human"],
        "render_fps": 2,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    num_envs, autoreset_mode, max_episode_steps = fixed(), fixed(), fixed()

    def __init__(
        self,
        num_envs: int = 1,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "recall",
        max_turns: int | None = None,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        table: Settings | str | None = None,
        trio_reward: float = 0.0,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        mode_name = getattr(autoreset_mode, "value", autoreset_mode)
        check_choice("autoreset_mode", mode_name, [choice.value for choice in AutoresetMode])
        check_choice("render_mode", render_mode, (None, *self.metadata["render_modes"]))
        self.autoreset_mode = AutoresetMode(mode_name)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_GAMES)
        settings = as_settings(
            table, num_players=num_players, mode=mode, teams=teams, max_turns=max_turns
        )
        self._set_up(settings, observation, trio_reward, illegal_action)
        self.single_observation_space = observation_space(self.inputs)
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self._seat(self.num_envs, None, opponents, partner, threads)
        self._count_steps(max_episode_steps)
        self._awaits_reset = np.zeros(self.num_envs, bool)  # its ending has been reported
        self.max_episode_steps = max_episode_steps

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Deal new games.

        Args:
            seed: With one seed, no game shares a deal with any game of another seed. With a list,
                each game goes as the single environment does for its seed.
            options: Those of the single environment, for all games. Or `"reset_mask"` alone, with
                a boolean for each game that says whether to reset it.

        Returns:
            The observations and the infos.

        Raises:
            ValueError: If a seed or an option is not valid.
        """
        count = self.num_envs
        is_partial = isinstance(options, dict) and "reset_mask" in options
        with self._guard.stepping() if is_partial else self._guard.resetting():
            series, is_reseeded, np_seed = self._series_for(seed)
            if options and is_partial:
                chosen = self._checked_reset_mask(options)
                self._guard.begin_changes()
                self._games.start_series(
                    np.flatnonzero(chosen & is_reseeded), series[chosen & is_reseeded]
                )
                self._restart(np.flatnonzero(chosen))
            else:
                chosen = np.ones(count, bool)
                self._reset_games(series, is_reseeded, [options] * count)
            super().reset(seed=np_seed)
            self._follow_np_random()
            self._awaits_reset &= ~chosen
            observation = self._observe_games()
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
        """Play the learner's move in every game, and then the agents' replies.

        Args:
            actions: A list or an integer array with one action for each game.

        Returns:
            The observations, rewards, terminations, truncations and infos.

        Raises:
            ValueError: If an action is refused. No game changes then.
            RuntimeError: Before the first reset, or if an agent fails.
        """
        with self._guard.stepping():
            stale = self._awaits_reset
            if self.autoreset_mode is AutoresetMode.DISABLED and stale.any():
                raise ValueError(
                    f"game {stale.argmax()} is over: call reset(options={{'reset_mask': ...}})"
                )
            outcome = self._step_games(actions)
            rewards, payoffs = (np.where(stale, 0.0, values) for values in outcome[:2])
            terminated, truncated, forfeited = (flags & ~stale for flags in outcome[2:])
            ended, endings, any_forfeit = terminated | truncated, {}, forfeited.any()
            if self.autoreset_mode is not AutoresetMode.SAME_STEP:
                self._awaits_reset = ended
            elif ended.any():
                endings = self._endings(ended, forfeited, payoffs)
                stale, forfeited, payoffs = ended, np.zeros_like(forfeited), np.zeros_like(payoffs)
            if stale.any():
                self._restart(np.flatnonzero(stale))
            observation = self._observe_games()
        if any_forfeit:
            self._warn_of_forfeit()
        info = self._info(observation, forfeited, payoffs, np.ones(self.num_envs, bool))
        return observation, rewards, terminated, truncated, info | endings

    def _endings(self, ended: Array, forfeited: Array, payoffs: Array) -> dict[str, Any]:
        """What a same-step reset would hide, in the form that Gymnasium's own vector envs give."""
        indices = np.flatnonzero(ended)
        last, final_obs = self._observe_games(indices), np.full(self.num_envs, None)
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

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method for all games, as Gymnasium's own vector environments do.

        Args:
            name: `"set_opponents"`, `"set_partner"`, `"set_trio_reward"`, `"action_masks"` or
                `"state"`.
            *args: The method's arguments.
            **kwargs: Its keyword arguments.

        Returns:
            The result for each game.

        Raises:
            ValueError: If `name` is none of these.
        """
        return tuple(self._call_for_each(name, range(self.num_envs), args, kwargs))

    def render(self) -> tuple[Any, ...] | None:
        """Show each game as the learner sees it.

        Returns:
            A text or an RGB array for each game, or None if there is no render mode.
        """
        if self.render_mode is None:
            return None
        return tuple(self._renderer.render(self._view(index)) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Release what rendering holds. `close` calls this.

        Args:
            **kwargs: Those that `close` was given. They are ignored.
        """
        if hasattr(self, "_renderer"):  # older Gymnasiums also close an env whose arguments failed
            self._renderer.close()


def _flagged(values: dict[str, Any], present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with `_key`, which says for which games it is set."""
    return values | {f"_{name}": present.copy() for name in values}
