"""The PettingZoo AEC environment. Its checks are built in: wrappers would cost more than a step."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import AECEnv

from trio_env.engine.actions import as_action
from trio_env.engine.deal import Deal, deal_from_options
from trio_env.engine.settings import ENV_VERSION, Settings, check_choice
from trio_env.engine.streams import Key, Purpose, root_key
from trio_env.engine.structs import Array
from trio_env.envs.spaces import action_space, observation_space, unit_box
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES, explain_refusal
from trio_env.games.single import Game, deal_key
from trio_env.knowledge.view import View
from trio_env.observation.layout import STATE_LAYOUT, observation_layout
from trio_env.observation.truth import encode_states
from trio_env.render import RENDER_MODES, Renderer

_SET_BY_RESET = frozenset(
    ("_game", "agents", "agent_selection", "rewards", "terminations", "truncations", "infos")
)


class NotResetError(RuntimeError, AttributeError):
    """An environment was used before its first `reset()`."""

    def __init__(self, message: str = "call reset() before using the environment") -> None:
        super().__init__(message)


class TrioEnv(AECEnv[str, dict[str, Array], Any]):
    """Trio for 2 to 6 agents. docs/environment.md describes the arguments."""

    metadata = {  # noqa: RUF012
        "name": ENV_VERSION,
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: str = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "raise",
        render_mode: str | None = None,
        render_for: str | None = None,
    ) -> None:
        super().__init__()
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        self.settings = Settings(num_players, mode, teams, max_turns)
        self.layout = observation_layout(observation)
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._forfeits = illegal_action == "forfeit"
        self.possible_agents = [f"player_{seat}" for seat in range(num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        check_choice("render_for", render_for, (None, "spectator", *self._seats))
        self.render_for = render_for
        self.observation_spaces = {a: observation_space(self.layout.size) for a in self._seats}
        self.action_spaces = {agent: action_space() for agent in self._seats}
        self.state_space = unit_box(STATE_LAYOUT.size)
        self._root: Key | None = None
        self._episode = 0

    def _missing_attribute(self, name: str) -> Any:
        if name in _SET_BY_RESET:
            raise NotResetError
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    __getattr__ = _missing_attribute

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        root, episode = self._root, self._episode + 1
        if seed is not None or root is None:
            root, episode = root_key(seed, Purpose.PLAY), 0
        key = deal_key(root, 0, episode)
        deal = deal_from_options(self.settings, options, key) or Deal.from_key(self.settings, key)
        self._root, self._episode = root, episode
        self._game = Game._on_trusted_deal(self.settings, deal)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[self._game.player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        game = self._game
        if game.over:
            if not self.agents:
                raise ValueError("the game is over and every agent has left: call reset()")
            self._was_dead_step(action)
            return
        action = as_action(action)
        if not game._try_step(action):
            if not self._forfeits:
                raise ValueError(explain_refusal(game.view(), action))
            game._forfeit()
        if game.over:
            self._finish()
        else:
            self.agent_selection = self.possible_agents[game.player]
        if self.render_mode == "human":
            self.render()

    def _finish(self) -> None:
        truncated = self._game.view().ending == "truncated"
        self.rewards = dict(zip(self.agents, self._game.payoffs, strict=True))
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self.agents, not truncated)
        self.truncations = dict.fromkeys(self.agents, truncated)

    def _seat_of(self, agent: str) -> int:
        if agent not in self._seats:
            check_choice("agent", agent, self._seats)
        return self._seats[agent]

    def observe(self, agent: str) -> dict[str, Array]:
        return self._game._observe(self._seat_of(agent), self.layout)

    def view(self, agent: str) -> View:
        """All that `agent` may know. This is what `Agent.act` takes."""
        return self._game.view(self._seat_of(agent))

    def state(self) -> Array:
        """The whole truth, laid out as `STATE_LAYOUT`."""
        return encode_states(self._game._record)[0]

    def render(self) -> Any:
        """The table as `render_for` sees it; by default, as the selected agent does."""
        if self.render_for == "spectator":
            return self._renderer.render(self._game)
        return self._renderer.render(self.view(self.render_for or self.agent_selection))

    def close(self) -> None:
        self._renderer.close()
