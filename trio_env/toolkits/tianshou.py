"""Tianshou: masks for its policy gradients, and a buffer with a trajectory for each seat."""

from trio_env.toolkits import require_toolkit

require_toolkit("tianshou")

from typing import Any

import torch
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, ReplayBuffer, to_numpy
from torch import Tensor, nn

from trio_env.engine.structs import Array
from trio_env.envs.trajectories import TrajectoryCollector, Transitions


class MaskedActor(nn.Module):
    """Gives illegal actions no chance. Tianshou's own actors ignore `obs.mask`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits = self.network(torch.as_tensor(obs.obs))
        return logits.masked_fill(torch.as_tensor(obs.mask == 0), -torch.inf), state


class ObservationCritic(nn.Module):
    """Gives a critic the observation without its mask."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch) -> Tensor:
        return self.network(torch.as_tensor(obs.obs))


@torch.no_grad()
def collect(collector: TrajectoryCollector, policy: Policy) -> ReplayBuffer:
    """A full buffer in which `obs_next` is the same seat's, and `rew` ends in its own payoff."""

    def choose(observation: Array, action_mask: Array, _: Array) -> Array:
        seen = Batch(obs=_seen(observation, action_mask), info=Batch())
        return policy.add_exploration_noise(to_numpy(policy(seen).act), seen)

    moves = Transitions.of(collector.collect(choose))
    return ReplayBuffer.from_data(
        obs=_seen(moves.observation, moves.action_mask),
        act=moves.action,
        rew=moves.reward,
        terminated=moves.terminated,
        truncated=moves.truncated,
        done=moves.terminated | moves.truncated,
        obs_next=_seen(moves.next_observation, moves.next_action_mask),
    )


def _seen(observation: Array, action_mask: Array) -> Batch:
    return Batch(obs=observation, mask=action_mask.astype(bool))
