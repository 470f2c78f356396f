"""The PettingZoo AEC environment. Its checks are built in: wrappers would cost more than a step."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import AECEnv

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice
from trio_env.engine.actions import as_action
from trio_env.engine.deal import Deal
from trio_env.engine.settings import ENV_VERSION, Settings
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
    """Trio for 2 to 6 agents. docs/environment.md describes the arguments."""

    metadata = {  # noqa: RUF012
        "name": ENV_VERSION,
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }
    render_mode: str | None = fixed()
    _game: Game = _SET_BY_RESET
    agents = agent_selection = rewards = terminations = truncations = infos = _SET_BY_RESET

    def __init__(
        self,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "raise",
        render_mode: str | None = None,
        render_for: str | None = None,
        *,
        trio_reward: float = 0.0,
    ) -> None:
        super().__init__()
        settings = Settings(num_players, mode, teams, max_turns)
        self._set_up(settings, observation, trio_reward, illegal_action)
        self._plain_level = self.inputs.name if self.inputs.is_plain else None
        self.render_mode = render_mode
        self._renderer = Renderer(render_mode)
        self._forfeits = illegal_action == "forfeit"
        self.possible_agents = [f"player_{seat}" for seat in range(num_players)]
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        check_choice("render_for", render_for, (None, "spectator", *self._seats))
        self.render_for = render_for
        self.observation_spaces = {a: observation_space(self.inputs) for a in self._seats}
        self.action_spaces = {agent: action_space() for agent in self._seats}
        self.state_space = unit_box(STATE_LAYOUT.size)
        self._series: Key | None = None
        self._episode = 0

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        options, series, episode = checked_options(options), self._series, self._episode + 1
        if seed is not None or series is None:
            series, episode = series_of(seed)[0], 0
        key = deal_key(series, episode)
        deal = deal_from_options(self.settings, options, key) or Deal.from_key(self.settings, key)
        self._series, self._episode = series, episode
        self._game = Game._on_trusted_deal(self.settings, deal)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[self._game.player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = self._infos_with([0.0] * len(self.agents))
        self._paid_leads: Any = 0.0 if self._trio_reward else None
        self._skip_agent_selection = None
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        game = self._game
        if game._player == ENDED:  # as `over`, which would add a tenth to a step
            if not self.agents:
                raise ValueError("the game is over and every agent has left: call reset()")
            self._was_dead_step(action)
            return
        action = as_action(action)
        try:
            if self._trio_reward and self._paid_leads is None:  # it was set in mid-game
                self._paid_leads = game._trio_leads()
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
        game, rewards = self._game, [0.0] * len(self.agents)
        if game.over:
            rewards = list(game.payoffs)
            truncated = not any(rewards)  # every other ending has a loser
            self.terminations = dict.fromkeys(self.agents, not truncated)
            self.truncations = dict.fromkeys(self.agents, truncated)
            self.infos = self._infos_with(rewards)
        if self._paid_leads is not None:
            leads = game._trio_leads()
            rewards = (rewards + self._trio_reward * (leads - self._paid_leads)).tolist()
            self._paid_leads = leads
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
        if self._plain_level and agent in self._seats:
            return self._game._observe(self._seats[agent], self._plain_level)
        view = self.view(agent)
        return {"observation": self.inputs.encode(view), "action_mask": view.action_mask}

    def view(self, agent: str) -> View:
        """All that `agent` may know. This is what `Agent.act` takes."""
        return self._game._view(self._seat_of(agent))

    def state(self) -> Array:
        """The whole truth, laid out as `STATE_LAYOUT`."""
        with self._game._lock:
            return encode_states(self._game._record)[0]

    def render(self) -> Any:
        """The table as `render_for` sees it; by default, as the selected agent does."""
        if self.render_for == "spectator":
            return self._renderer.render(self._game)
        return self._renderer.render(self.view(self.render_for or self.agent_selection))

    def close(self) -> None:
        self._renderer.close()
