"""Tianshou: masks for its policy gradients, and a buffer with a trajectory for each seat."""

from trio_env.toolkits import require_toolkit

require_toolkit("tianshou")

import warnings
from typing import Any

import torch
from tianshou.algorithm.algorithm_base import Policy
from tianshou.data import Batch, ReplayBuffer, to_numpy
from tianshou.utils.net.common import ActionReprNet
from tianshou.utils.torch_utils import torch_device, torch_train_mode
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.envs.trajectories import TrajectoryCollector
from trio_env.toolkits.collecting import collect_moves


class MaskedActor(nn.Module):
    """An actor that gives illegal actions no chance. Tianshou's own actors ignore the mask.

    Args:
        network: One of Tianshou's networks, or any module that maps observations to logits.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        """Scores the actions.

        Args:
            obs: A batch with the observations as `obs` and the action masks as `mask`.
            state: The network's recurrent state, if it has one.
            info: Passed on to Tianshou's networks.

        Returns:
            The logits, with minus infinity for illegal actions, and the network's new state.
        """
        network = self.network
        rows = torch.as_tensor(obs.obs, device=torch_device(network))
        if isinstance(network, ActionReprNet):
            logits, state = network(rows, state=state, info=info)
            # `DiscreteActor` gives probabilities unless it is told not to, and `Net` on request.
            if getattr(network, "softmax_output", getattr(network, "softmax", False)):
                logits = logits.clamp_min(torch.finfo(logits.dtype).tiny).log()
        else:
            logits = network(rows)
        is_illegal = torch.as_tensor(obs.mask == 0, device=logits.device)
        return logits.masked_fill(is_illegal, -torch.inf), state


class ObservationCritic(nn.Module):
    """A critic that reads the observation without its mask.

    Args:
        network: One of Tianshou's critics, or any module that maps observations to values.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, obs: Batch) -> Tensor:
        """Estimates values.

        Args:
            obs: A batch with the observations as `obs`.

        Returns:
            The network's output.
        """
        return self.network(torch.as_tensor(obs.obs, device=torch_device(self.network)))


@torch.no_grad()
def collect(collector: TrajectoryCollector, policy: Policy) -> ReplayBuffer:
    """Plays one batch of whole games with a policy, and returns the data to train on.

    Args:
        collector: The games to play, and the agents in the other seats.
        policy: A Tianshou policy. It plays in evaluation mode, as in Tianshou's own collector.
            It gets no recurrent state, and a warning says so if it returns one.

    Returns:
        A full buffer with the seats' trajectories end to end. `obs_next` is what the same seat
        sees next, and `info.payoff` is the reward without the rewards for trios.

    Raises:
        TypeError: If `collector` is not a `TrajectoryCollector`.
        ValueError: If the policy plays an illegal action.
    """

    def choose(observation: Array, action_mask: Array, *_: Array) -> Array:
        batch = Batch(obs=_inputs(observation, action_mask), info=Batch())
        choice = policy(batch)
        if choice.get("state") is not None:
            warnings.warn("collect keeps no recurrent state from move to move", stacklevel=1)
        return policy.add_exploration_noise(to_numpy(choice.act), batch)

    with torch_train_mode(policy, enabled=False):
        moves, payoffs, _ = collect_moves(collector, choose)
    buffer = ReplayBuffer.from_data(
        obs=_inputs(moves.observation, moves.action_mask),
        act=moves.action,
        rew=moves.reward,
        terminated=moves.terminated,
        truncated=moves.truncated,
        done=moves.terminated | moves.truncated,
        obs_next=_inputs(moves.next_observation, moves.next_action_mask),
    )
    buffer.last_index[0] = len(buffer) - 1  # `from_data` leaves 0, which would end an episode there
    buffer.set_array_at_key(Batch(payoff=payoffs), "info")
    return buffer


def _inputs(observation: Array, action_mask: Array) -> Batch:
    return Batch(obs=observation, mask=action_mask.astype(bool))
