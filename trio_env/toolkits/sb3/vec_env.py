"""`TrioVecEnv`: a native Stable-Baselines3 VecEnv, with the other seats played inside it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed, frozen
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.settings import TABLES, Settings
from trio_env.envs.learner_games import FORFEIT_WARNING, LEARNER, LearnerGames, LineupFront, Outcome
from trio_env.envs.lineup import Mix, Opponents, Players
from trio_env.envs.spaces import action_space, box_of, mask_space, unit_box
from trio_env.games.many import MAX_GAMES
from trio_env.games.series import series_of
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation
from trio_env.observation.layout import HIDDEN_CARDS_LAYOUT
from trio_env.observation.truth import encode_hidden_cards, encode_states
from trio_env.render import Renderer

_EXTRAS = {"action_mask": mask_space, "hidden_cards": lambda: unit_box(HIDDEN_CARDS_LAYOUT.size)}


def _mix_of_tables(tables: Any, table: Settings) -> Mix:
    if tables is None:
        return Mix.of("tables", table)
    if table.name != Settings().name:
        raise ValueError("give either tables, or num_players, mode and teams")
    if not isinstance(tables, Mapping):
        tables = dict.fromkeys(tables if isinstance(tables, list | tuple) else [tables], 1)
    names, bounds = Mix.of("tables", dict.fromkeys(TABLES, 1) if tables == {"all": 1} else tables)
    return Mix([Settings.from_name(name, table.max_turns) for name in names], bounds)


class TrioVecEnv(LineupFront, VecEnv):
    """The learner's seat in each of `num_envs` games. docs/learning.md describes the arguments."""

    _batch: LearnerGames
    num_envs, render_mode = fixed(), fixed()
    tables, extras, max_episode_steps = fixed(), fixed(), fixed()

    def __init__(
        self,
        num_envs: int,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "odds",
        max_turns: int = 10_000,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        *,
        trio_reward: float = 0.0,
        seed: int | None = None,
        tables: str | Sequence[str] | Mapping[str, float] | None = None,
        extras: Sequence[str] = (),
        max_episode_steps: int | None = None,
    ) -> None:
        count = check_int("num_envs", num_envs, 1, MAX_GAMES)
        mix = _mix_of_tables(tables, Settings(num_players, mode, teams, max_turns))
        self._set_up(mix.choices[0], observation, trio_reward, illegal_action)
        self.tables = frozen(tables, "make a new TrioVecEnv")
        self.max_episode_steps = max_episode_steps
        self.extras = (extras,) if isinstance(extras, str) else tuple(extras)
        for name in self.extras:
            check_choice("an extra", name, _EXTRAS)
        check_choice("render_mode", render_mode, (None, "ansi", "rgb_array", "human"))
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self._batch = LearnerGames(
            count, mix, illegal_action, render_mode is not None, max_episode_steps
        )
        self._batch.lineup.choose(opponents, partner)
        self._returns, self._has_warned = np.zeros(count), False
        space: Any = box_of(self.inputs)
        if self.extras:
            space = spaces.Dict({"observation": space} | {n: _EXTRAS[n]() for n in self.extras})
        super().__init__(count, space, action_space())
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """For the next reset. Unlike with SB3's `seed + i`, two seeds share no deals."""
        self._next_series: Array | None = series_of(seed, self.num_envs)
        return [seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        """For the next reset: one dict, or one for each game. SB3 would copy the agents in it."""
        options = list(options) if isinstance(options, list) else [options] * self.num_envs
        if len(options) != self.num_envs:
            raise ValueError(
                f"expected one dict of options, or {self.num_envs}, not {len(options)}"
            )
        self._options = options

    def reset(self) -> Any:
        batch, options = self._batch, self._options
        self._reset_options()
        with batch.guard.resetting():
            series = batch.series if self._next_series is None else self._next_series
            batch.reset(series, np.full(self.num_envs, self._next_series is not None), options)
            self._next_series, self._returns[:] = None, 0
            return self._observe_all()

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        with self._batch.guard.stepping():
            outcome = self._batch.step(self._actions, self.trio_reward)
            self._returns += outcome.rewards
            dones = outcome.terminated | outcome.truncated
            infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
            if len(ended := np.flatnonzero(dones)):
                for index, info in zip(ended.tolist(), self._endings(ended, outcome), strict=True):
                    infos[index] = info
                self._returns[ended] = 0
                self._batch.restart(ended)
            observation = self._observe_all()
        if not self._has_warned and outcome.forfeited.any():
            self._has_warned = True
            warnings.warn(FORFEIT_WARNING, stacklevel=3)
        return observation, outcome.rewards.astype(np.float32), dones, infos

    def _endings(self, ended: Array, outcome: Outcome) -> list[dict[str, Any]]:
        last, _ = self._observe(ended)
        if self.extras:
            last = [dict(zip(last, row, strict=True)) for row in zip(*last.values(), strict=True)]
        totals = zip(self._returns[ended].tolist(), self._batch.steps[ended].tolist(), strict=True)
        columns = {
            "terminal_observation": last,
            "TimeLimit.truncated": (~outcome.terminated[ended]).tolist(),
            "payoff": outcome.payoffs[ended].tolist(),
            "is_success": (outcome.payoffs[ended] > 0).tolist(),
            "forfeit": outcome.forfeited[ended].tolist(),
            "episode": [{"r": total, "l": length} for total, length in totals],
            "table": [
                self._batch.games.tables[at].name for at in self._batch.games.table_of[ended]
            ],
            "opponent": self._batch.lineup.drawn[ended, 0],
            "partner": self._batch.lineup.drawn[ended, 1],
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _observe(self, indices: Array) -> tuple[Any, Array]:
        seen, masks = self._batch.observe(self.inputs, indices)
        if not self.extras:
            return seen, masks
        parts = {"observation": seen}
        if "action_mask" in self.extras:
            parts["action_mask"] = masks
        if "hidden_cards" in self.extras:
            parts["hidden_cards"] = encode_hidden_cards(self._batch.games.records, indices)
        return parts, masks

    def _observe_all(self) -> Any:
        observation, masks = self._observe(self._batch.games.all)
        self._masks = masks.astype(bool)
        return observation

    def action_masks(self) -> Array:
        """The legal actions of every game, as booleans."""
        with self._batch.guard.reading():
            return self._masks.copy()

    def state(self) -> Array:
        """The whole truth of every game, laid out as `STATE_LAYOUT`."""
        with self._batch.guard.reading():
            return encode_states(self._batch.games.records)

    def get_images(self) -> list[Any]:
        return [self._renderer.render(self._view(index)) for index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """All games as tiles of one picture, or else the first game."""
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            return self._renderer.render(self._view(0))
        return super().render(mode)

    def _view(self, index: int) -> View:
        with self._batch.guard.reading():
            return self._batch.games.view(index, LEARNER)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return self._call_for_each(method_name, self._get_indices(indices), args, kwargs)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{attr_name} is shared by all games, so it takes no indices")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # It reports episodes as a Monitor does, and SB3 warns where it finds none.
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def close(self) -> None:
        self._renderer.close()
