"""The environments as RLlib's env runners need them: turn by turn, and on deals of their own."""

from collections.abc import Mapping
from typing import Any

from gymnasium.vector import VectorEnv, VectorWrapper
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from trio_env._util.attributes import fixed
from trio_env.engine.streams import Purpose, root_key
from trio_env.envs.aec import TrioEnv
from trio_env.envs.options import LINEUP_OPTIONS


class _RunnerSeeds:
    """Turns the seeds that an env runner gives to one env into seeds that repeat no deals.

    RLlib adds the runner's index and the env's to its seed, so different envs and runs get the same
    sum. A runner that samples whole episodes also gives that seed again for each sample.
    """

    def __init__(self, runner: int | None, env: int = 0) -> None:
        self._place = runner or 0, env
        self._used: int | None = None

    def translate(self, seed: int | None) -> int | None:
        if seed is None or seed == self._used:
            return None
        self._used = seed
        return int(root_key(seed, Purpose.PLAY, *self._place)) if any(self._place) else seed


class _RunnerVectorEnv(VectorWrapper):
    def __init__(self, env: VectorEnv, runner: int | None) -> None:
        super().__init__(env)
        self._seeds = _RunnerSeeds(runner)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        return self.env.reset(seed=self._seeds.translate(seed), options=options)


def give_runner_its_own_deals(*, env_runner: Any, **_: Any) -> None:
    """A callback, because RLlib does not tell a vector env which runner it belongs to."""
    env_runner.env = _RunnerVectorEnv(env_runner.env, env_runner.worker_index)


class TrioMultiAgentEnv(MultiAgentEnv):
    """Trio as a multi-agent env for RLlib, in which RLlib plays every seat.

    Only the seat on move is asked for an action. It then gets all its rewards since its last move.
    When the game ends, each seat that has moved gets the rest. The envs of seeded env runners share
    no deals, with each other or with a run that has another seed.

    Args:
        config: The arguments of `trio_v0.env`, by name.

    Raises:
        ValueError: If an argument is not valid, or if `config` names opponents or a partner.
    """

    render_mode: str | None = fixed()

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        if any(name in (config or {}) for name in LINEUP_OPTIONS):
            raise ValueError(
                "RLlib plays every seat of this env: give opponents and partner to ppo_config"
            )
        self._turns = TrioEnv(**(config or {}))
        self.render_mode = self._turns.render_mode
        self.possible_agents = list(self._turns.possible_agents)
        self.agents = list(self.possible_agents)
        self.observation_spaces = dict(self._turns.observation_spaces)
        self.action_spaces = dict(self._turns.action_spaces)
        self._has_moved: set[str] = set()
        self._unpaid: dict[str, float] = {}
        self._seeds: _RunnerSeeds | None = None
        if isinstance(config, EnvContext):
            self._seeds = _RunnerSeeds(config.worker_index, config.vector_index)
            config.vector_index += (
                1  # a runner's envs share one context, and it does not count them
            )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        """Starts a new game.

        Args:
            seed: Starts a series of deals. With None, the series goes on. In an env that an env
                runner made, it also goes on if the last seed is given again.
            options: A chosen deal, as for `trio_v0.env`.

        Returns:
            The observations and the infos, by agent. Only the seat on move has one.

        Raises:
            ValueError: If the seed or an option is not valid.
        """
        seed = self._seeds.translate(seed) if self._seeds else seed
        self._turns.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))  # for `np_random`
        self._has_moved, self._unpaid = set(), dict.fromkeys(self.possible_agents, 0.0)
        agents = [self._turns.agent_selection]
        return self._observe(agents), self._infos(agents)

    def step(self, action_dict: dict) -> tuple[dict, dict, dict, dict, dict]:
        """Plays one move.

        Args:
            action_dict: Actions by agent. Only that of the seat on move is played.

        Returns:
            The observations, rewards, terminations, truncations and infos, by agent. They are those
            of the next seat on move or, at the end, of every seat that has moved.

        Raises:
            ValueError: If the game is over, or if the seat on move has no legal action in the dict.
        """
        turns, mover = self._turns, self._turns.agent_selection
        if turns.terminations[mover] or turns.truncations[mover]:
            raise ValueError("the game is over: call reset()")
        if not isinstance(action_dict, Mapping) or mover not in action_dict:
            raise ValueError(
                f"{mover} is on move, so step takes {{{mover!r}: action}}, not {action_dict!r:.80}"
            )
        turns.step(action_dict[mover])
        self._has_moved.add(mover)
        for agent, reward in turns.rewards.items():
            self._unpaid[agent] += reward
        terminated, truncated = turns.terminations[mover], turns.truncations[mover]
        agents = sorted(self._has_moved) if terminated or truncated else [turns.agent_selection]
        return (
            self._observe(agents),
            {agent: self._pay(agent) for agent in agents},
            dict.fromkeys([*agents, "__all__"], terminated),
            dict.fromkeys([*agents, "__all__"], truncated),
            self._infos(agents),
        )

    def _pay(self, agent: str) -> float:
        if agent not in self._has_moved:
            return 0.0  # RLlib drops a reward that comes with a seat's first observation
        reward, self._unpaid[agent] = self._unpaid[agent], 0.0
        return reward

    def _infos(self, agents: list[str]) -> dict:
        return {agent: dict(info) for agent in agents if (info := self._turns.infos[agent])}

    def _observe(self, agents: list[str]) -> dict:
        return {agent: self._turns.observe(agent) for agent in agents}

    def render(self) -> Any:
        """Shows the game.

        Returns:
            Text, a picture or None, as `render_mode` says.
        """
        return self._turns.render()

    def close(self) -> None:
        """Closes the window, if there is one."""
        self._turns.close()
