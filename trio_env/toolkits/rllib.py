"""RLlib: the multi-agent env, masked modules, and a PPO config for self-play or against agents."""

from trio_env.toolkits import require_toolkit

require_toolkit("rllib")

import warnings
from collections.abc import Mapping
from typing import Any

import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.ppo_catalog import PPOCatalog
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from torch import Tensor

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env.envs.aec import TrioEnv
from trio_env.envs.options import LINEUP_OPTIONS
from trio_env.envs.vector import TrioVectorEnv
from trio_env.registry import is_agent
from trio_env.toolkits.networks import LEVELS, Actor, Critic

SHARED_POLICY = "shared"
_NEVER = -1e9  # the logit of an illegal action; minus infinity would make the entropy NaN


class TrioMultiAgentEnv(MultiAgentEnv):
    """Only the seat on move is asked. It then gets all its rewards since its last move.

    At the end, each seat that has moved gets the rest. `config` is as for `trio_v0.env`.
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

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self._turns.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))  # for `np_random`
        self._has_moved, self._unpaid = set(), dict.fromkeys(self.possible_agents, 0.0)
        agents = [self._turns.agent_selection]
        return self._observe(agents), self._infos(agents)

    def step(self, action_dict: dict) -> tuple[dict, dict, dict, dict, dict]:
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
        return self._turns.render()

    def close(self) -> None:
        self._turns.close()


def _masked(logits: Tensor, batch: dict[str, Any]) -> dict[str, Tensor]:
    is_illegal = batch[Columns.OBS]["action_mask"] == 0
    return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(is_illegal, _NEVER)}


def _without_mask(batch: dict[str, Any]) -> dict[str, Any]:
    return {**batch, Columns.OBS: batch[Columns.OBS]["observation"]}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """Override `setup` to bring your own `actor` and `critic`."""

    def setup(self) -> None:
        # PPO adds this one setting by itself.
        if unread := sorted(self.model_config.keys() - {"vf_share_layers"}):
            warnings.warn(
                f"MaskedModule does not read {', '.join(unread)}: use MaskedDefaultModule",
                stacklevel=2,
            )
        self.actor, self.critic = Actor(), Critic()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        return _masked(self.actor(batch[Columns.OBS]["observation"]), batch)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


class _CatalogWithoutMask(PPOCatalog):
    def __init__(self, observation_space: Any, *arguments: Any, **keywords: Any) -> None:
        super().__init__(observation_space["observation"], *arguments, **keywords)


class MaskedDefaultModule(DefaultPPOTorchRLModule):
    """RLlib's default PPO network, as `model_config` describes it, with illegal actions masked."""

    def __init__(self, *arguments: Any, catalog_class: Any = None, **keywords: Any) -> None:
        super().__init__(*arguments, catalog_class=catalog_class or _CatalogWithoutMask, **keywords)

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        outputs = super()._forward(_without_mask(batch), **keywords)
        return outputs | _masked(outputs[Columns.ACTION_DIST_INPUTS], batch)

    def _forward_train(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        outputs = super()._forward_train(_without_mask(batch), **keywords)
        return outputs | _masked(outputs[Columns.ACTION_DIST_INPUTS], batch)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        return super().compute_values(_without_mask(batch), embeddings)

    @torch.no_grad()
    def logits(self, observations: Array) -> Tensor:
        """Before masking, for `NetworkAgent`."""
        if self.is_stateful():
            raise ValueError(
                "a recurrent module needs a BatchAgent that keeps its state in views.memory"
            )
        seen = torch.as_tensor(observations, device=next(self.parameters()).device)
        return super()._forward({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]


def _holds_an_object(players: Any) -> bool:
    if isinstance(players, Mapping | list | tuple):
        return any(map(_holds_an_object, players))
    return is_agent(players)


def ppo_config(module_class: type[TorchRLModule] | None = None, **env_arguments: Any) -> PPOConfig:
    """PPO with one masked policy in all seats. The keywords are those of `trio_v0.env`.

    With `opponents` or `partner` they are those of `Trio-v0`, and the policy plays one seat.
    The module is by default `MaskedModule` where it can read the level, else `MaskedDefaultModule`.
    """
    is_readable = env_arguments.get("observation", "recall") in LEVELS
    if module_class is None:
        module_class = MaskedModule if is_readable else MaskedDefaultModule
    elif module_class is MaskedModule and not is_readable:
        raise ValueError(
            f"MaskedModule reads the levels {' and '.join(LEVELS)}: use MaskedDefaultModule"
        )
    config = (
        PPOConfig()
        # RLlib's check of an env plays a move without looking at the mask.
        .environment(disable_env_checking=True)
        # A seeded runner that samples whole episodes is seeded anew each time: the same deals.
        .env_runners(batch_mode="truncate_episodes")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=module_class))
    )
    arguments = {
        name: value
        for name, value in env_arguments.items()
        if value is not None or name not in LINEUP_OPTIONS
    }
    is_one_seat = any(name in arguments for name in LINEUP_OPTIONS)
    # RLlib would bury a bad argument under errors of its own.
    (TrioVectorEnv if is_one_seat else TrioEnv)(**arguments).close()
    if is_one_seat:
        if any(_holds_an_object(arguments.get(name)) for name in LINEUP_OPTIONS):
            warnings.warn(
                "RLlib copies its config, so a copy of this agent will play. For the object "
                "itself, assign it to runner.env.unwrapped.opponents (or .partner)",
                stacklevel=2,
            )
        config.environment("trio_env:Trio-v0", env_config=arguments)
        return config.env_runners(gym_env_vectorize_mode="vector_entry_point")
    config.environment(TrioMultiAgentEnv, env_config=arguments)
    return config.multi_agent(
        policies={SHARED_POLICY}, policy_mapping_fn=lambda *_, **__: SHARED_POLICY
    )
