"""RLlib: masked modules, and a PPO config for self-play or against agents."""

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
from ray.rllib.core.models.base import ACTOR, ENCODER_OUT
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.engine.settings import Settings
from trio_env.envs.aec import TrioEnv
from trio_env.envs.vector import TrioVectorEnv
from trio_env.games.seating import Opponents, Players
from trio_env.mixture import Mixture
from trio_env.observation.inputs import Observation, input_set
from trio_env.registry import is_agent
from trio_env.toolkits.networks import LEVELS, Actor, Critic, check_space
from trio_env.toolkits.rllib_envs import TrioMultiAgentEnv, give_runner_its_own_deals

__all__ = [
    "SHARED_POLICY",
    "MaskedDefaultModule",
    "MaskedModule",
    "TrioMultiAgentEnv",
    "ppo_config",
]

SHARED_POLICY = "shared"
"""The id of the one module that plays every seat in self-play."""
_NEVER = -1e9  # the logit of an illegal action; minus infinity would make the entropy NaN


def _masked(logits: Tensor, batch: dict[str, Any]) -> dict[str, Tensor]:
    is_illegal = batch[Columns.OBS]["action_mask"] == 0
    return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(is_illegal, _NEVER)}


def _without_mask(batch: dict[str, Any]) -> dict[str, Any]:
    return {**batch, Columns.OBS: batch[Columns.OBS]["observation"]}


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """An RLlib module for the levels `recall` and `belief`, with illegal actions masked.

    RLlib makes it from a config. To use networks of your own, override `setup`.

    Attributes:
        actor: A torch module from observations to logits, which `save_policy` takes.
        critic: A torch module from observations to values.
    """

    def setup(self) -> None:
        """Makes `actor` and `critic`.

        Raises:
            ValueError: If the observations are of another level, or if `model_config` describes
                RLlib's own network.
        """
        check_space(self.observation_space)
        # PPO adds `vf_share_layers` by itself.
        settings = vars(DefaultModelConfig()).keys() - {"vf_share_layers"}
        if unread := sorted(settings & self.model_config.keys()):
            raise ValueError(
                f"MaskedModule does not read {', '.join(unread):.80}: "
                "call ppo_config(MaskedDefaultModule, ...)"
            )
        self.actor, self.critic = Actor(), Critic()

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        return _masked(self.actor(batch[Columns.OBS]["observation"]), batch)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        """Estimates values for RLlib's learner.

        Args:
            batch: One of RLlib's batches.
            embeddings: Not used, because the two networks share no layers.

        Returns:
            A value for each row.
        """
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


# RLlib's checkpoints hold this class by its module and name.
class _CatalogWithoutMask(PPOCatalog):
    def __init__(self, observation_space: Any, *arguments: Any, **keywords: Any) -> None:
        super().__init__(observation_space["observation"], *arguments, **keywords)


class _DefaultActor(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, observation: Tensor) -> Tensor:
        return self.head(self.encoder({Columns.OBS: observation})[ENCODER_OUT][ACTOR])


class MaskedDefaultModule(DefaultPPOTorchRLModule):
    """RLlib's default PPO network, with illegal actions masked. RLlib makes it from a config.

    Args:
        observation_space: The env's space, with `observation` and `action_mask`.
        action_space: The env's action space.
        inference_only: Whether to leave out the critic.
        learner_only: Whether the module exists only in the learners.
        model_config: The network's layers, as for any of RLlib's default modules.
        catalog_class: The catalog that builds those layers. The default reads `observation` alone.
    """

    def __init__(
        self,
        *,
        observation_space: Any = None,
        action_space: Any = None,
        inference_only: bool | None = None,
        learner_only: bool = False,
        model_config: Any = None,
        catalog_class: Any = None,
    ) -> None:
        super().__init__(
            observation_space=observation_space,
            action_space=action_space,
            inference_only=inference_only,
            learner_only=learner_only,
            model_config=model_config,
            catalog_class=catalog_class or _CatalogWithoutMask,
        )

    def _forward(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        outputs = super()._forward(_without_mask(batch), **keywords)
        return outputs | _masked(outputs[Columns.ACTION_DIST_INPUTS], batch)

    def _forward_train(self, batch: dict[str, Any], **keywords: Any) -> dict[str, Any]:
        outputs = super()._forward_train(_without_mask(batch), **keywords)
        return outputs | _masked(outputs[Columns.ACTION_DIST_INPUTS], batch)

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        """Estimates values for RLlib's learner.

        Args:
            batch: One of RLlib's batches.
            embeddings: The critic's encoding of the batch, if RLlib already has it.

        Returns:
            A value for each row.
        """
        return super().compute_values(_without_mask(batch), embeddings)

    @property
    def actor(self) -> nn.Module:
        """The policy's layers alone, which `save_policy` takes.

        Returns:
            A torch module from observations to logits, before masking. It shares these weights.

        Raises:
            ValueError: If the network is recurrent.
        """
        if self.is_stateful():
            raise ValueError(
                "this network is recurrent: put its layers in a torch module with memory_shape, "
                "and give that to save_policy"
            )
        return _DefaultActor(self.encoder, self.pi)

    @torch.no_grad()
    def logits(self, observations: Array) -> Tensor:
        """Runs `actor` on NumPy arrays, for `NetworkAgent`.

        Args:
            observations: An array of shape [rows, size].

        Returns:
            The logits before masking, of shape [rows, 35].

        Raises:
            ValueError: If the network is recurrent.
        """
        return self.actor(torch.as_tensor(observations, device=next(self.parameters()).device))


def _holds_an_object(players: Any) -> bool:
    if isinstance(players, Mapping | list | tuple):
        return any(map(_holds_an_object, players))
    if isinstance(players, Mixture):
        return _holds_an_object(players.weights)
    return is_agent(players)


def ppo_config(
    module_class: type[TorchRLModule] | None = None,
    *,
    table: Settings | str | None = None,
    num_players: int | None = None,
    mode: str | None = None,
    teams: bool | None = None,
    observation: Observation = "recall",
    max_turns: int | None = None,
    trio_reward: float = 0.0,
    opponents: Opponents | None = None,
    partner: Players | None = None,
    illegal_action: str | None = None,
    max_episode_steps: int | None = None,
    threads: int | None = None,
    render_mode: str | None = None,
    render_for: str | None = None,
) -> PPOConfig:
    """Makes a config for RLlib's PPO, with the env and a masked module set up.

    With `opponents` or `partner`, the policy plays one seat of the Gymnasium vector env. Without
    them it plays every seat of a `TrioMultiAgentEnv`, and its id is `SHARED_POLICY`.

    Args:
        module_class: The RLlib module to train. The default is `MaskedModule` on the levels
            `recall` and `belief`, and `MaskedDefaultModule` on all others.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        num_players: The number of seats, from 2 to 6. The default is 3.
        mode: How a game is won: "simple" (the default), "spicy" or "nana".
        teams: Whether the seats play in pairs.
        observation: The level, or another set of inputs, that the policy reads.
        max_turns: The number of turns after which a game is truncated: 10,000, or that of `table`.
        trio_reward: A reward for each trio that is taken, beside the payoff.
        opponents: The agents in the other seats. With only a partner given, they are `memory`.
        partner: The agent in the partner's seat, on a team table.
        illegal_action: "raise" or "forfeit". The default is that of the env.
        max_episode_steps: Truncates a game after this many of the policy's moves. Not in self-play.
        threads: The most threads that share a step of an env runner's games. Not in self-play.
        render_mode: How the env renders, if at all.
        render_for: Whose view is rendered. Only in self-play.

    Returns:
        The config, on which you can go on to call `training`, `env_runners` and so on.

    Raises:
        ValueError: If the env refuses a value, or if `MaskedModule` cannot read the level.
        TypeError: If an argument is given that the chosen env does not have.
    """
    is_readable = input_set(observation).name in LEVELS
    if module_class is MaskedModule and not is_readable:
        raise ValueError(
            f"MaskedModule reads the levels {' and '.join(LEVELS)}: use MaskedDefaultModule"
        )
    module_class = module_class or (MaskedModule if is_readable else MaskedDefaultModule)
    given = {
        "table": table,
        "num_players": num_players,
        "mode": mode,
        "teams": teams,
        "observation": observation,
        "max_turns": max_turns,
        "trio_reward": trio_reward,
        "opponents": opponents,
        "partner": partner,
        "illegal_action": illegal_action,
        "max_episode_steps": max_episode_steps,
        "threads": threads,
        "render_mode": render_mode,
        "render_for": render_for,
    }
    arguments: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    is_self_play = opponents is None and partner is None
    # RLlib would bury a bad argument under errors of its own.
    (TrioEnv if is_self_play else TrioVectorEnv)(**arguments).close()
    config = (
        PPOConfig()
        # RLlib's check of an env plays a move without looking at the mask.
        .environment(env_config=arguments, disable_env_checking=True)
        .rl_module(rl_module_spec=RLModuleSpec(module_class=module_class))
    )
    if is_self_play:
        return config.environment(TrioMultiAgentEnv).multi_agent(
            policies={SHARED_POLICY}, policy_mapping_fn=lambda *_, **__: SHARED_POLICY
        )
    if _holds_an_object([opponents, partner]):
        warnings.warn(
            "RLlib copies its config, so a copy of this agent will play. To seat the object "
            "itself, call runner.env.unwrapped.set_opponents or set_partner",
            stacklevel=2,
        )
    return (
        config.environment("trio_env:Trio-v0")
        .env_runners(gym_env_vectorize_mode="vector_entry_point")
        .callbacks(on_environment_created=give_runner_its_own_deals)
    )
