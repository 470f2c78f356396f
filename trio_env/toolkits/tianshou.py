"""Tianshou: masks for its policy gradients, and a buffer with a trajectory for each seat."""

from trio_env.toolkits import require_toolkit

require_toolkit("tianshou")

import warnings
from typing import Any

import torch
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, ReplayBuffer, to_numpy
from tianshou.utils.net.common import ActionReprNet
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.envs.trajectories import TrajectoryCollector
from trio_env.toolkits.moves import collect_moves


class MaskedActor(nn.Module):
    """Gives illegal actions no chance. Tianshou's own actors ignore `obs.mask`.

    `network` is one of Tianshou's, or any module that maps observations to logits.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        network, seen = self.network, torch.as_tensor(obs.obs)
        if isinstance(network, ActionReprNet):
            logits, state = network(seen, state=state, info=info)
            # `DiscreteActor` gives probabilities unless it is told not to, and `Net` on request.
            if getattr(network, "softmax_output", getattr(network, "softmax", False)):
                logits = logits.clamp_min(torch.finfo(logits.dtype).tiny).log()
        else:
            logits = network(seen)
        is_illegal = torch.as_tensor(obs.mask == 0, device=logits.device)
        return logits.masked_fill(is_illegal, -torch.inf), state


class ObservationCritic(nn.Module):
    """Gives a critic the observation without its mask."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch) -> Tensor:
        return self.network(torch.as_tensor(obs.obs))


@torch.no_grad()
def collect(collector: TrajectoryCollector, policy: Policy) -> ReplayBuffer:
    """A full buffer in which `obs_next` is the same seat's, and `rew` ends in its own payoff.

    `info.payoff` is the reward without that for trios.
    """

    def choose(observation: Array, action_mask: Array, _: Array) -> Array:
        seen = Batch(obs=_seen(observation, action_mask), info=Batch())
        choice = policy(seen)
        if choice.get("state") is not None:
            warnings.warn("collect keeps no recurrent state from move to move", stacklevel=1)
        return policy.add_exploration_noise(to_numpy(choice.act), seen)

    moves, payoffs = collect_moves(collector, choose)
    buffer = ReplayBuffer.from_data(
        obs=_seen(moves.observation, moves.action_mask),
        act=moves.action,
        rew=moves.reward,
        terminated=moves.terminated,
        truncated=moves.truncated,
        done=moves.terminated | moves.truncated,
        obs_next=_seen(moves.next_observation, moves.next_action_mask),
    )
    buffer.set_array_at_key(Batch(payoff=payoffs), "info")
    return buffer


def _seen(observation: Array, action_mask: Array) -> Batch:
    return Batch(obs=observation, mask=action_mask.astype(bool))
