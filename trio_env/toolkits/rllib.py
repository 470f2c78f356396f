"""RLlib: the multi-agent env, a masked module, and a PPO config with one policy for all seats."""

from trio_env.toolkits import require_toolkit

require_toolkit("rllib")

from collections.abc import Mapping
from typing import Any

from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from torch import Tensor

from trio_env.envs.aec import TrioEnv
from trio_env.toolkits.networks import Actor, Critic

SHARED_POLICY = "shared"
_NEVER = -1e9  # the logit of an illegal action; minus infinity would make the entropy NaN


class TrioMultiAgentEnv(MultiAgentEnv):
    """Only the seat on move is asked. At the end, each seat that has moved gets its payoff.

    `config` holds the arguments of `trio_v0.env`.
    """

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._turns = TrioEnv(**(config or {}))
        self.possible_agents = list(self._turns.possible_agents)
        self.agents = list(self.possible_agents)
        self.observation_spaces = dict(self._turns.observation_spaces)
        self.action_spaces = dict(self._turns.action_spaces)
        self._has_moved: set[str] = set()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self._turns.reset(seed, options)
        self._has_moved = set()
        return self._observe([self._turns.agent_selection]), {}

    def step(self, action_dict: dict) -> tuple[dict, dict, dict, dict, dict]:
        turns, mover = self._turns, self._turns.agent_selection
        turns.step(action_dict[mover])
        self._has_moved.add(mover)
        terminated, truncated = turns.terminations[mover], turns.truncations[mover]
        agents = sorted(self._has_moved) if terminated or truncated else [turns.agent_selection]
        return (
            self._observe(agents),
            {agent: turns.rewards[agent] for agent in agents},
            dict.fromkeys([*agents, "__all__"], terminated),
            dict.fromkeys([*agents, "__all__"], truncated),
            {},
        )

    def _observe(self, agents: list[str]) -> dict:
        return {agent: self._turns.observe(agent) for agent in agents}

    def render(self) -> Any:
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """Override `setup` to bring your own `actor` and `critic`."""

    def setup(self) -> None:
        self.actor, self.critic = Actor(), Critic()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, _NEVER)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def ppo_config(module_class: type[TorchRLModule] = MaskedModule, **env_arguments: Any) -> PPOConfig:
    """PPO with one masked policy in all seats. The keywords are those of `trio_v0.env`."""
    TrioEnv(**env_arguments).close()  # RLlib would bury a bad argument under errors of its own
    return (
        PPOConfig()
        # RLlib's check of an env plays a move without looking at the mask.
        .environment(TrioMultiAgentEnv, env_config=env_arguments, disable_env_checking=True)
        .multi_agent(policies={SHARED_POLICY}, policy_mapping_fn=lambda *_, **__: SHARED_POLICY)
        # A seeded runner that samples whole episodes is seeded anew each time: the same deals.
        .env_runners(batch_mode="truncate_episodes")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=module_class))
    )
