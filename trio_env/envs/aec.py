"""# Trio

Trio is a card game of memory and deduction by Kaya Miyano, first published as nana. Players reveal
cards one at a time, from the middle of the table or from either end of any hand, to find the three
cards of one number.

| Import | `from trio_env import trio_v0` |
|---|---|
| Agents | `player_0` to at most `player_5` |
| Actions | `Discrete(35)` |
| Observation | `{"observation": float32 values from 0 to 1, "action_mask": 35 int8 values}` |
| Parallel API | `trio_v0.parallel_env()` |

## Rules

The deck holds the numbers 1 to 12, three times each. The three cards of one number are a *trio*.
Each player has a secret hand, which is always sorted from low to high. The other cards lie face
down in the middle, and never change places. The first player is drawn at random.

A turn goes like this:

1. Reveal one card to everyone. It is a face-down card in the middle, or the lowest or the highest
   card of any hand, including your own. A revealed card stays face up for the rest of the turn, so
   the same end of that hand then gives its next card.
2. Go on revealing cards while they all show the same number. You may not stop or pass.
3. If the third card matches too, you take the trio, and its cards leave the game. If any card shows
   a different number, all revealed cards go back, face down, to where they came from. Either way
   your turn ends, and the player with the next higher seat number moves. `player_0` follows the
   last seat.

Three equal cards in your own hand are not a trio until you have revealed each from an end. A player
who has no cards left still takes turns.

A *side* is one player, or a team. A side wins at once if it takes the trio of 7s. The other ways to
win depend on the mode:

| Mode | Players | Cards in a hand | Cards in the middle | A side wins with |
|---|---|---|---|---|
| `simple` | 3, 4, 5, 6 | 9, 7, 6, 5 | 9, 8, 6, 6 | three trios |
| `spicy` | 3, 4, 5, 6 | 9, 7, 6, 5 | 9, 8, 6, 6 | two connected trios |
| either, with teams | 4, 6 | 9, 6 | none | the same, counting both partners' trios |
| `nana` | 2, 3, 4, 5 | 10, 8, 7, 6 | 10, 9, 8, 6 | three trios, or two connected trios |

Two numbers are *connected* if their sum or their difference is 7. The pairs are 1 and 6, 2 and 5,
3 and 4, 1 and 8, 2 and 9, 3 and 10, 4 and 11, and 5 and 12. The mode `nana` uses only the numbers
1 to 10 with two players, and 1 to 11 with three.

### Other sizes

These are the 16 standard tables. A smaller game is quicker to learn, so `table=` also takes
`"easy"`, `"medium"`, or a `Settings` with another `top_number`, `hand_size` or `trios_to_win`. The
spaces stay the same. If the last trio is taken on such a table and no side has won, the game is a
*draw*.

### Teams

Partners sit opposite each other, in the seats `p` and `p + num_players / 2`. They do not see each
other's hands, but they may swap cards. Every team may swap before the first turn. After a trio that
does not end the game, each team that did not take it may swap, if both partners still hold cards.

Starting with the player whose turn is next, each player of those teams secretly offers one card or
declines. Then every team in which both partners made an offer exchanges the two cards. Everyone
learns which teams swapped, but only the partners learn the numbers.

## Observation

An observation holds only what its agent may know. Seats count from that agent, who is 0. The
argument `observation` chooses one of four *levels*:

| Level | Values | Holds |
|---|--:|---|
| `table` | 793 | your hand, what lies on the table, and all reveals since your last move |
| `recall` | 1,159 | also every card that you have seen, and where it is |
| `belief` | 1,445 | also the probability that each reveal shows each number |
| `odds` | 256 | a summary of what each action is likely to bring and to give away |

`print(trio_env.observation_layout(level))` lists the meaning of every value. `env.view(agent)`
gives the same knowledge as Python values, and `env.state()` gives all hidden cards.

`action_mask` holds 1 for each legal action. It is all zeros for an agent that is not on move. After
the end of the game it holds only action 34.

## Actions

| Action | Meaning |
|---|---|
| 0, 1 | Reveal the lowest (0) or the highest (1) card of your own hand. |
| 2, 3 | Reveal the lowest (2) or the highest (3) card of the next player. |
| 4 to 11 | Likewise for the player `k` seats after you: `2k` is the lowest, `2k + 1` the highest. |
| 12 to 21 | Reveal the card at place 0 to 9 in the middle. |
| 22 to 33 | In a swap, offer a card with the number 1 to 12. |
| 34 | In a swap, decline. |

One action reveals one card, so an agent moves two or three times in a row. An action that the mask
forbids raises a `ValueError`. With `illegal_action="forfeit"`, it loses the game instead.

## Rewards

By default the only reward is the *payoff* at the end of the game. Payoffs sum to zero.

| Ending | Each player of that side | Each other player |
|---|---|---|
| A side wins | 1 | `-1 / (sides - 1)` |
| A side forfeits | -1 | `1 / (sides - 1)` |
| A draw, which terminates the game | 0 | 0 |
| The game is truncated after `max_turns` turns | 0 | 0 |

With `trio_reward`, each trio also pays that much to each player of the side that takes it, and
`-trio_reward / (sides - 1)` to each other player. The payoff alone is then in `info["payoff"]`.

## Arguments

| Argument | Default | Meaning |
|---|---|---|
| `num_players`, `mode`, `teams` | `3`, `"simple"`, `False` | The table, as in the rules. |
| `table` | `None` | A `Settings` or a name such as `"spicy-4"`, in place of those three. |
| `observation` | `"recall"` | The level of the observations, or another name in `INPUTS`. |
| `max_turns` | `10_000` | The number of turns after which a game is truncated. |
| `illegal_action` | `"raise"` | Or `"forfeit"`. |
| `render_mode` | `None` | Or `"ansi"`, `"rgb_array"` or `"human"`. |
| `render_for` | `None` | The agent whose view is rendered, or `"spectator"`. |
| `trio_reward` | `0.0` | The reward for each trio. |

## Version history

- v0: The first version.
"""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice
from trio_env.engine.actions import as_action
from trio_env.engine.deal import Deal
from trio_env.engine.settings import ENV_VERSION, Settings, as_settings
from trio_env.engine.state import MAX_SEATS, TRUNCATED
from trio_env.engine.streams import Key
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import HALF_DONE, NotResetError
from trio_env.envs.options import checked_options, deal_from_options
from trio_env.envs.spaces import action_space, observation_space, unit_box
from trio_env.games.refusal import FORFEIT_HINT, explain_refusal
from trio_env.games.series import deal_key, series_of
from trio_env.games.single import ENDED, Game
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation
from trio_env.observation.layout import STATE_LAYOUT
from trio_env.observation.truth import encode_states
from trio_env.render import RENDER_MODES, Renderer


class _SetByReset:
    """An attribute that asks for a reset until it is set. A `__getattr__` would slow all others."""

    def __get__(self, env: object, _: type | None = None) -> Any:
        if env is None:
            return self
        raise NotResetError(HALF_DONE) if vars(env).get("_series") else NotResetError


_SET_BY_RESET: Any = _SetByReset()


class TrioEnv(BaseEnv, AECEnv[str, dict[str, Array], Any]):
    """Trio as a PettingZoo AEC environment, in which you play every seat.

    `help(trio_v0)` gives the rules, observations, actions and rewards. The checks are built in, so
    there are no wrappers. An agent often moves several times in a row.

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

    metadata = {  # noqa: RUF012
        "name": ENV_VERSION,
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }
    render_mode: str | None = fixed()
    _game: Game = _SET_BY_RESET
    _paid_leads: Array | None  # None as long as trios have paid nothing in this game
    agents = agent_selection = rewards = terminations = truncations = infos = _SET_BY_RESET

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
        super().__init__()
        settings = as_settings(
            table, num_players=num_players, mode=mode, teams=teams, max_turns=max_turns
        )
        self._set_up(settings, observation, trio_reward, illegal_action)
        self._level = self.inputs.name if self.inputs.is_level else None
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._forfeits = illegal_action == "forfeit"
        self.possible_agents = [f"player_{seat}" for seat in range(self.num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        check_choice("render_for", render_for, (None, "spectator", *self._seats))
        self.render_for = render_for
        self.observation_spaces = {a: observation_space(self.inputs) for a in self._seats}
        self.action_spaces = {agent: action_space() for agent in self._seats}
        self.state_space = unit_box(STATE_LAYOUT.size)
        self._series: Key | None = None
        self._seed: int | None = None
        self._episode = 0

    @functools.cached_property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, which `reset(seed)` seeds. The deals do not draw from it."""
        return np.random.default_rng(self._seed)

    def set_trio_reward(self, trio_reward: float) -> None:
        """Change the reward for the trios that are taken from now on, also in the game under way.

        Args:
            trio_reward: A number from 0 to 1,000.

        Raises:
            ValueError: If it is not such a number.
        """
        super().set_trio_reward(trio_reward)
        if "_game" in vars(self) and self._paid_leads is None:
            self._paid_leads = np.zeros(MAX_SEATS)
            self._game._pay(0.0, self._paid_leads)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Get the space of observations, which is the same for all agents and tables.

        Args:
            agent: A name such as `"player_0"`.

        Returns:
            A `Dict` with the keys `"observation"` and `"action_mask"`.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Get the space of actions, which is the same for all agents and tables.

        Args:
            agent: A name such as `"player_0"`.

        Returns:
            `Discrete(35)`.
        """
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal a new game.

        Args:
            seed: A whole number from 0 up, which starts a series of deals. With None, the series
                goes on to its next deal.
            options: A deal of your own, as `"hands"`, `"middle"` and `"first_player"`, or as a
                `Deal` under `"deal"`. Unknown keys are ignored.

        Raises:
            ValueError: If the seed or the deal is not valid, or if a key is misspelt.
        """
        options, series, episode = checked_options(options), self._series, self._episode + 1
        if seed is not None or series is None:
            series, episode = series_of(seed)[0], 0
        key = deal_key(series, episode)
        deal = deal_from_options(self.settings, options, key) or Deal.from_key(self.settings, key)
        self._series, self._episode = series, episode
        if seed is not None:
            self._seed = seed
            self.__dict__.pop("np_random", None)
        self._game = Game._on_trusted_deal(self.settings, deal)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[self._game.player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = self._infos_with([0.0] * len(self.agents))
        self._paid_leads = np.zeros(MAX_SEATS) if self._trio_reward else None
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play a move for `agent_selection`.

        Args:
            action: A whole number from 0 to 34. Once the game is over, each agent steps None.

        Raises:
            ValueError: If the action is not valid. Nothing changes then.
            RuntimeError: Before the first reset.
        """
        game = self._game
        if game._player == ENDED:  # as `over`, which would add a tenth to a step
            if not self.agents:
                raise ValueError("the game is over and every agent has left: call reset()")
            self._was_dead_step(action)
            return
        action = as_action(action)
        try:
            if not game._try_step(action):
                if not self._forfeits:
                    raise ValueError(explain_refusal(game.view(), action) + FORFEIT_HINT)
                game._forfeit()
            is_over = game._player == ENDED
            if is_over or self._paid_leads is not None:
                self._pay()
            if not is_over:
                self.agent_selection = self.possible_agents[game._player]
        except (KeyboardInterrupt, MemoryError):
            del self._game
            raise
        if self.render_mode == "human":
            self.render()

    def _pay(self) -> None:
        """For the move that the selected agent has just made."""
        game = self._game
        rewards = game._pay(self._trio_reward, self._paid_leads).tolist()
        if game.over:
            payoffs = rewards if self._paid_leads is None else list(game.payoffs)
            truncated = bool(game._record["state"]["public"]["ending"][0] == TRUNCATED)
            self.terminations = dict.fromkeys(self.agents, not truncated)
            self.truncations = dict.fromkeys(self.agents, truncated)
            self.infos = self._infos_with(payoffs)
        self.rewards = dict(zip(self.agents, rewards, strict=True))
        self._cumulative_rewards[self.agent_selection] = 0.0
        self._accumulate_rewards()

    def _infos_with(self, payoffs: list[float]) -> dict[str, dict[str, Any]]:
        # TorchRL wants the same keys from the reset on.
        pairs = zip(self.agents, payoffs, strict=True)
        return {agent: {"payoff": payoff} if self._trio_reward else {} for agent, payoff in pairs}

    def _seat_of(self, agent: str) -> int:
        if agent not in self._seats:
            check_choice("agent", agent, self._seats)
        return self._seats[agent]

    def observe(self, agent: str) -> dict[str, Array]:
        """Encode what an agent may know.

        Args:
            agent: A name such as `"player_0"`.

        Returns:
            New arrays under the keys `"observation"` and `"action_mask"`.

        Raises:
            ValueError: If there is no such agent.
        """
        if self._level and agent in self._seats:
            return self._game._observe(self._seats[agent], self._level)
        view = self.view(agent)
        return {"observation": self.inputs.encode(view), "action_mask": view.action_mask}

    def view(self, agent: str) -> View:
        """Get all that an agent may know, in the form that `Agent.act` takes.

        Args:
            agent: A name such as `"player_0"`.

        Returns:
            A snapshot that later moves do not change.

        Raises:
            ValueError: If there is no such agent.
        """
        return self._game._view(self._seat_of(agent))

    def state(self) -> Array:
        """Get the whole truth, hidden cards included, for a centralised critic.

        Returns:
            A float32 array. `STATE_LAYOUT` names its parts.
        """
        with self._game._lock:
            return encode_states(self._game._record)[0]

    def render(self) -> Any:
        """Show the table as `render_for` sees it; by default, as the agent on move does.

        Returns:
            Text for the render mode `"ansi"`, an RGB array for `"rgb_array"`, and otherwise None.
        """
        if self.render_for == "spectator":
            return self._renderer.render(self._game)
        return self._renderer.render(self.view(self.render_for or self.agent_selection))

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
