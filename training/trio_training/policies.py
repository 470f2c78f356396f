"""Our networks as sb3-contrib policies. Both kinds take their mask from the observation."""

import math
from types import SimpleNamespace
from typing import Any

import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.policies.kinds import inputs_of
from trio_training.config import Config, NetworkConfig
from trio_training.networks import Actor
from trio_training.user_actor import UserActor


class Diverged(ValueError):
    """Its argument says what is not finite."""

    def __str__(self) -> str:
        return (
            f"training has diverged: {self.args[0]} are not finite, and were not saved. Try a "
            "lower ppo.learning_rate, ppo.entropy or shaping.per_trio"
        )


class Masked:
    """The part of a masked categorical distribution that PPO uses, without torch's checks."""

    def __init__(self, logits: Tensor, masks: Tensor) -> None:
        # A module's own -inf must still rank above an illegal action.
        logits = logits.clamp(min=-1e7).masked_fill(masks == 0, -1e8)
        self.log_probs = logits.log_softmax(1)

    def get_actions(self, deterministic: bool = False) -> Tensor:
        if deterministic:
            return self.log_probs.argmax(1)
        bounds = self.log_probs.softmax(1).cumsum(1)
        totals = bounds[:, -1:]
        if not totals.isfinite().all():
            raise Diverged("the network's logits")
        # A draw lies above 0 and at most at the total, so it never picks a masked action.
        return (bounds < (1 - torch.rand_like(totals)) * totals).sum(1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probs.gather(1, actions[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return -(self.log_probs.softmax(1) * self.log_probs).sum(1)


class _LeanBuffer(MaskableDictRolloutBuffer):
    """Samples are shuffled anyway, so it spares two copies of every observation."""

    def reset(self) -> None:
        used = getattr(self, "observations", {})  # fresh memory would cost a page fault a step
        super().reset()
        self.observations |= {key: used[key].reshape(self.observations[key].shape) for key in used}

    @staticmethod
    def swap_and_flatten(arr: Array) -> Array:
        return arr.reshape(arr.shape[0] * arr.shape[1], -1)

    def to_torch(self, array: Array, copy: bool = True) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _equip(policy: Any, spaces: tuple[Any, Any], actor: Actor, critic: nn.Module) -> None:
    """Stands in for the base classes' constructors, which would build networks of their own."""
    BasePolicy.__init__(policy, *spaces)
    policy.actor, policy.critic = actor, critic
    # The fused kernel takes a parameter and its moments to lie alike in memory.
    fused = all(parameter.is_contiguous() for parameter in policy.parameters())
    policy.optimizer = torch.optim.Adam(policy.parameters(), eps=1e-5, fused=fused)


class FeedForwardPolicy(MaskableActorCriticPolicy):
    """For MaskablePPO."""

    actor: Any
    critic: Any

    def __init__(
        self, observation_space: Any, action_space: Any, _: Any, actor: Actor, critic: nn.Module
    ) -> None:
        _equip(self, (observation_space, action_space), actor, critic)

    def _judge(self, obs: Any) -> tuple[Masked, Tensor]:
        logits, summary = self.actor(obs["observation"])
        return Masked(logits, obs["action_mask"]), self.critic(summary, obs.get("hidden_cards"))

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        distribution, values = self._judge(obs)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor, action_masks: Any = None) -> Any:
        distribution, values = self._judge(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return Masked(self.actor(obs["observation"])[0], obs["action_mask"])

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs)[1]


class MaskedRecurrentPolicy(RecurrentActorCriticPolicy):
    """For RecurrentPPO, which knows nothing of masks. The memory travels as its LSTM's state."""

    actor: Any
    critic: Any

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        _: Any,
        actor: Actor,
        critic: nn.Module,
        use_sde: bool,
    ) -> None:
        _equip(self, (observation_space, action_space), actor, critic)
        # RecurrentPPO keeps a pair of states of this size, so the memory is cut in two.
        half = math.ceil(math.prod(self.actor.memory_shape) / 2)
        self.lstm_actor: Any = SimpleNamespace(num_layers=1, hidden_size=half)
        self.lstm_hidden_state_shape = (1, 1, half)

    def _judge(self, obs: Any, pair: Any, starts: Tensor) -> tuple[Any, Tensor, Any]:
        shape = self.actor.memory_shape
        size = math.prod(shape)
        memory = torch.cat(list(pair), -1)[0, :, :size].reshape(-1, *shape)
        logits, summary, memory = self.actor.unroll(obs["observation"], memory, starts)
        pair = nn.functional.pad(memory.reshape(1, -1, size), (0, size % 2)).chunk(2, -1)
        values = self.critic(summary, obs.get("hidden_cards"))
        return Masked(logits, obs["action_mask"]), values, pair

    def forward(  # type: ignore[override]
        self, obs: Any, lstm_states: RNNStates, episode_starts: Tensor, deterministic: bool = False
    ) -> Any:
        distribution, values, pair = self._judge(obs, lstm_states.pi, episode_starts)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions), RNNStates(pair, pair)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Any, actions: Tensor, lstm_states: RNNStates, episode_starts: Tensor
    ) -> Any:
        distribution, values, _ = self._judge(obs, lstm_states.pi, episode_starts)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, lstm_states: Any, episode_starts: Tensor) -> Any:  # type: ignore[override]
        distribution, _, pair = self._judge(obs, lstm_states, episode_starts)
        return distribution, pair

    def predict_values(self, obs: Any, lstm_states: Any, episode_starts: Tensor) -> Tensor:  # type: ignore[override]
        return self._judge(obs, lstm_states, episode_starts)[1]


def make_actor(network: NetworkConfig) -> Actor:
    inputs = inputs_of(network.kind, network.observation).size
    if network.kind in Actor.by_kind:
        return Actor.by_kind[network.kind](inputs, network.width)
    return UserActor(network.kind, inputs, network.width)


def build_model(
    config: Config, actor: Actor, env: VecEnv, device: torch.device, worker: int
) -> Any:
    """MaskablePPO or RecurrentPPO. The learner sets the learning rate and entropy as it goes."""
    is_recurrent, ppo = actor.memory_shape is not None, config.ppo
    algorithm: Any = RecurrentPPO if is_recurrent else MaskablePPO
    critic = actor.make_critic(config.network.critic_sees_state)
    return algorithm(
        MaskedRecurrentPolicy if is_recurrent else FeedForwardPolicy,
        env,
        n_steps=ppo.rollout_steps,
        batch_size=config.share_of(ppo.batch_size, worker),
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip_range,
        vf_coef=ppo.value_weight,
        max_grad_norm=math.inf,  # the learner clips, once the workers' gradients are averaged
        policy_kwargs={"actor": actor, "critic": critic},
        device=device,
        **({} if is_recurrent else {"rollout_buffer_class": _LeanBuffer}),
    )
