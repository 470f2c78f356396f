"""`TrioVecEnv`: a native Stable-Baselines3 VecEnv, with the other seats played inside it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.settings import TABLES, Settings, as_settings
from trio_env.envs.seated import LearnerEnv, Outcome
from trio_env.envs.spaces import action_space, box_of, mask_space, unit_box
from trio_env.games.many import MAX_GAMES
from trio_env.games.seating import Opponents, Players
from trio_env.games.series import series_of
from trio_env.mixture import Weighted
from trio_env.observation.inputs import Observation
from trio_env.observation.layout import HIDDEN_CARDS_LAYOUT
from trio_env.observation.truth import encode_hidden_cards
from trio_env.render import Renderer

_EXTRAS = {"action_mask": mask_space, "hidden_cards": lambda: unit_box(HIDDEN_CARDS_LAYOUT.size)}


Table = Settings | str


def _weights_of(tables: Any, max_turns: int | None) -> dict[Settings, float]:
    if not isinstance(tables, Mapping):
        tables = dict.fromkeys(tables if isinstance(tables, list | tuple) else [tables], 1)
    if not tables:
        raise ValueError("tables must name at least one table")
    given = dict.fromkeys(TABLES, 1) if tables == {"all": 1} else tables
    Weighted.of("tables", given)
    weights: dict[Settings, float] = {}
    for name, weight in given.items():
        table = as_settings(name, max_turns=max_turns)  # a table can have several names
        weights[table] = weights.get(table, 0) + weight
    return weights


class TrioVecEnv(LearnerEnv, VecEnv):
    """Trio as a Stable-Baselines3 `VecEnv`. The learner has one seat in each game.

    All games, and the agents in the other seats, are played in compiled batches. When a game ends,
    its info holds `payoff`, `is_success`, `forfeit`, `table`, `opponent` and `partner`, beside
    SB3's `episode`, `terminal_observation` and `TimeLimit.truncated`. It needs no `Monitor`.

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
        seed: Two seeds share no deals. A model that is made with a seed seeds its env again.
        tables: In place of `table`: a list of tables, a dict of their weights, or `"all"` for the
            16 standard ones. Each game draws one.
        extras: `"action_mask"`, `"hidden_cards"` for a centralised critic, or both. With any, an
            observation is a dict; otherwise it is a flat array.
        max_episode_steps: The number of the learner's moves after which a game is truncated, or
            None.
        threads: The most threads that share a step, the built-in agents' moves included. A small
            batch uses fewer. Games are the same with any number.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, there is no such table,
            or an agent is refused.
    """

    num_envs, extras, max_episode_steps = fixed(), fixed(), fixed()

    def __init__(
        self,
        num_envs: int,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "odds",
        max_turns: int | None = None,
        illegal_action: str = "forfeit",
        render_mode: str | None = None,
        opponents: Opponents = "memory",
        partner: Players | None = None,
        *,
        table: Table | None = None,
        trio_reward: float = 0.0,
        seed: int | None = None,
        tables: Table | Sequence[Table] | Mapping[Any, float] | None = None,
        extras: Sequence[str] = (),
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        count = check_int("num_envs", num_envs, 1, MAX_GAMES)
        if tables is None:
            tables = as_settings(table, num_players=num_players, mode=mode, teams=teams)
        elif any(given is not None for given in (table, num_players, mode, teams)):
            raise ValueError("give either tables, or table, or num_players, mode and teams")
        weights = _weights_of(tables, max_turns)
        dealt = [one for one in weights if weights[one]]
        self._set_up(next(iter(weights)), observation, trio_reward, illegal_action, dealt)
        self.max_episode_steps = max_episode_steps
        self.extras = (extras,) if isinstance(extras, str) else tuple(extras)
        for name in self.extras:
            check_choice("an extra", name, _EXTRAS)
        check_choice("render_mode", render_mode, (None, "ansi", "rgb_array", "human"))
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self._seat(count, weights, opponents, partner, threads)
        self._count_steps(max_episode_steps)
        self._returns, self._table_names = np.zeros(count), [one.name for one in weights]
        space: Any = box_of(self.inputs)
        if self.extras:
            space = spaces.Dict({"observation": space} | {n: _EXTRAS[n]() for n in self.extras})
        super().__init__(count, space, action_space())
        self.metadata: dict[str, Any] = self.metadata | {"render_fps": 2}
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Set the seed of the next reset. Unlike with SB3's `seed + i`, two seeds share no deals.

        Args:
            seed: A whole number from 0 up, or None for random deals.

        Returns:
            That seed, once for each game.

        Raises:
            ValueError: If it is not such a number.
        """
        self._next_series: Array | None = series_of(seed, self.num_envs)
        return [seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        """Set the options of the next reset.

        Args:
            options: The reset options of `Trio-v0`: one dict for all games, or one for each.

        Raises:
            ValueError: If a list has the wrong length.
        """
        # SB3's own method would copy the agents in them.
        options = list(options) if isinstance(options, list) else [options] * self.num_envs
        if len(options) != self.num_envs:
            raise ValueError(
                f"expected one dict of options, or {self.num_envs}, not {len(options)}"
            )
        self._options = options

    def reset(self) -> Any:
        """Deal new games.

        Returns:
            The learner's observation in each game.

        Raises:
            ValueError: If the options that were set are not valid.
        """
        options = self._options
        self._reset_options()
        with self._guard.resetting():
            series = self._games.series if self._next_series is None else self._next_series
            self._reset_games(
                series, np.full(self.num_envs, self._next_series is not None), options
            )
            self._next_series, self._returns[:] = None, 0
            return self._observe_all()

    def step_async(self, actions: Array) -> None:
        """Note the actions that `step_wait` will play. `step` calls both.

        Args:
            actions: One action for each game.
        """
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        """Play the learner's moves and the agents' replies, and restart the games that end.

        Returns:
            The observations, the rewards, which games ended, and an info for each game.

        Raises:
            ValueError: If an action is refused. No game changes then.
            RuntimeError: Before the first reset, or if an agent fails.
        """
        with self._guard.stepping():
            outcome = self._step_games(self._actions)
            self._returns += outcome.rewards
            dones = outcome.terminated | outcome.truncated
            infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
            if len(ended := dones.nonzero()[0]):
                for index, info in zip(ended.tolist(), self._endings(ended, outcome), strict=True):
                    infos[index] = info
                self._returns[ended] = 0
                self._restart(ended)
            observation = self._observe_all()
        if outcome.forfeited.any():
            self._warn_of_forfeit()
        return observation, outcome.rewards.astype(np.float32), dones, infos

    def _endings(self, ended: Array, outcome: Outcome) -> list[dict[str, Any]]:
        last, _ = self._observe(ended)
        if self.extras:
            last = [dict(zip(last, row, strict=True)) for row in zip(*last.values(), strict=True)]
        games, flags = self._games, (outcome.terminated, outcome.forfeited)
        drawn = games.table_of, games.drawn["opponents"], games.drawn["partner"]
        columns = outcome.payoffs, *flags, self._returns, self._steps, *drawn
        rows = zip(last, *(column[ended].tolist() for column in columns), strict=True)
        return [
            {
                "terminal_observation": seen,
                "TimeLimit.truncated": not terminated,
                "payoff": payoff,
                "is_success": payoff > 0,
                "forfeit": forfeited,
                "episode": {"r": total, "l": length},
                "table": self._table_names[table],
                "opponent": opponent,
                "partner": partner,
            }
            for seen, payoff, terminated, forfeited, total, length, table, opponent, partner in rows
        ]

    def _observe(self, indices: Array) -> tuple[Any, Array]:
        parts = self._observe_games(indices)
        masks = parts["action_mask"] if "action_mask" in self.extras else parts.pop("action_mask")
        if "hidden_cards" in self.extras:
            parts["hidden_cards"] = encode_hidden_cards(self._games.records, indices)
        return parts if self.extras else parts["observation"], masks

    def _observe_all(self) -> Any:
        observation, masks = self._observe(self._games.all)
        self._masks = masks.astype(bool)
        return observation

    def action_masks(self) -> Array:
        """Get the learner's legal actions, as MaskablePPO asks for them.

        Returns:
            A boolean array of shape `[games, 35]`.
        """
        with self._guard.reading():
            return self._masks.copy()

    def get_images(self) -> list[Any]:
        """Render every game as the learner sees it.

        Returns:
            What the render mode gives, for each game.
        """
        return [self._renderer.render(self._view(index)) for index in range(self.num_envs)]

    def render(self, mode: str | None = None) -> Any:
        """Show the games as the learner sees them.

        Args:
            mode: By default, the render mode.

        Returns:
            All games as the tiles of one picture for `"rgb_array"`, and otherwise the first game.
        """
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            return self._renderer.render(self._view(0))
        return super().render(mode)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method for the games, as on any other `VecEnv`.

        Args:
            method_name: `"set_opponents"`, `"set_partner"`, `"set_trio_reward"`, `"action_masks"`
                or `"state"`.
            *args: The method's arguments.
            indices: The games, by default all. The `set_` methods are always for all games.
            **kwargs: The method's keyword arguments.

        Returns:
            A list with the result for each of those games.

        Raises:
            ValueError: If the method is none of these, or if only some games would change.
        """
        return self._call_for_each(method_name, list(self._get_indices(indices)), args, kwargs)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """Read an attribute, which all games share.

        Args:
            attr_name: Its name.
            indices: The games, by default all.

        Returns:
            Its value, once for each of those games.

        Raises:
            AttributeError: If there is no such attribute.
        """
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Assign an attribute of your own, which all games share.

        Args:
            attr_name: Its name.
            value: Its new value.
            indices: All games, or None.

        Raises:
            AttributeError: For one of the env's arguments. The message says how to change it.
            ValueError: If `indices` leaves out some games.
        """
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{attr_name} is shared by all games, so it takes no indices")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        """Tell SB3 that the games report their episodes as a `Monitor` would.

        Args:
            wrapper_class: The class of a Gymnasium wrapper.
            indices: The games, by default all.

        Returns:
            For each of those games, whether the class is `Monitor`.
        """
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
