"""TorchRL: collects a trajectory for each seat with an actor, as one TensorDict."""

from trio_env.toolkits import require_toolkit

require_toolkit("torchrl")

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.nn import ProbabilisticTensorDictModule, TensorDictModuleBase
from torchrl.envs import ExplorationType, exploration_type, set_exploration_type

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import MAX_SEATS
from trio_env.envs.trajectories import TrajectoryCollector
from trio_env.toolkits.collecting import collect_moves


@torch.no_grad()
def collect(collector: TrajectoryCollector, actor: TensorDictModuleBase) -> TensorDictBase:
    """Plays one batch of whole games with an actor, and returns the data to train on.

    Args:
        collector: The games to play, and the agents in the other seats.
        actor: A module on the CPU that reads `observation` and `action_mask`, and writes `action`
            as an index or one-hot. It explores, unless you have set an exploration type. It may
            hold a `GRUModule` or an `LSTMModule`, whose state is kept for each seat of each game.

    Returns:
        One row for each move, with the seats' trajectories end to end, as `GAE` and the losses
        read them. A row holds what the actor wrote for that move, such as its log-probability.
        `("next", "payoff")` is the reward without the rewards for trios, and `is_init` marks a
        seat's first move.

    Raises:
        TypeError: If `collector` is not a `TrajectoryCollector`.
        ValueError: If the actor plays an illegal action.
    """
    outputs = []
    states: dict[str, torch.Tensor] = {}  # each with a row for every owner

    def choose(observation: Array, action_mask: Array, owners: Array, first: Array) -> Array:
        inputs = _inputs(observation, action_mask, first)
        output = actor(inputs.update({name: rows[owners] for name, rows in states.items()}))
        for name, state in output.get("next", {}).items():
            if name not in states:
                states[name] = state.new_zeros(collector.num_games * MAX_SEATS, *state.shape[1:])
            output[name], states[name][owners] = states[name][owners], state
        # GAE writes the values, and fails on one that "next" lacks.
        outputs.append(output.exclude("observation", "action_mask", "state_value"))
        action = output["action"]
        return (action.int().argmax(1) if action.shape[1:] == (NUM_ACTIONS,) else action).numpy()

    with set_exploration_type(exploration_type() or ExplorationType.RANDOM):
        moves, payoffs, asked = collect_moves(collector, choose)
    data = TensorDict.cat(outputs)[torch.from_numpy(asked)]
    data.update(_inputs(moves.observation, moves.action_mask, moves.first))
    _write_log_probs(actor, data)
    after = _inputs(moves.next_observation, moves.next_action_mask, np.zeros_like(moves.first))
    data.update({"next": after})
    for name in ("reward", "terminated", "truncated"):
        data["next", name] = torch.from_numpy(getattr(moves, name))[:, None]
    data["next", "payoff"] = torch.from_numpy(payoffs)[:, None]
    data["next", "done"] = data["next", "terminated"] | data["next", "truncated"]
    return data


def _write_log_probs(actor: TensorDictModuleBase, data: TensorDictBase) -> None:
    """The actor may have left them out, or replaced the action after it wrote them."""
    for head in actor.modules():
        is_head = isinstance(head, ProbabilisticTensorDictModule) and "action" in head.out_keys
        if is_head and all(key in data for key in head.in_keys):
            data[head.log_prob_key] = head.get_dist(data).log_prob(data["action"])


def _inputs(observation: Array, action_mask: Array, first: Array) -> TensorDict:
    return TensorDict(
        observation=torch.from_numpy(observation),
        action_mask=torch.from_numpy(action_mask).bool(),
        is_init=torch.from_numpy(first)[:, None],
        batch_size=[len(observation)],
    )
