"""TorchRL: collects a trajectory for each seat with an actor, as one TensorDict."""

from trio_env.toolkits import require_toolkit

require_toolkit("torchrl")

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModuleBase
from torchrl.envs import ExplorationType, set_exploration_type

from trio_env._native.structs import Array
from trio_env.envs.trajectories import TrajectoryCollector
from trio_env.toolkits.moves import collect_moves


@torch.no_grad()
def collect(collector: TrajectoryCollector, actor: TensorDictModuleBase) -> TensorDict:
    """One row for each move, with the seats' trajectories end to end, as `GAE` reads them.

    `actor` reads "observation" and "action_mask", and writes "action". ("next", "payoff") is the
    reward without that for trios.
    """

    def choose(observation: Array, action_mask: Array, _: Array) -> Array:
        return actor(_seen(observation, action_mask))["action"].numpy()

    with set_exploration_type(ExplorationType.RANDOM):
        moves, payoffs = collect_moves(collector, choose)
    data = _seen(moves.observation, moves.action_mask)
    data["action"] = torch.from_numpy(moves.action)
    if hasattr(actor, "log_prob_keys"):  # a Q-value actor has none
        data[actor.log_prob_keys[0]] = actor.get_dist(data.copy()).log_prob(data["action"])
    data["next"] = _seen(moves.next_observation, moves.next_action_mask)
    for name in ("reward", "terminated", "truncated"):
        data["next", name] = torch.from_numpy(getattr(moves, name))[:, None]
    data["next", "payoff"] = torch.from_numpy(payoffs)[:, None]
    data["next", "done"] = data["next", "terminated"] | data["next", "truncated"]
    return data


def _seen(observation: Array, action_mask: Array) -> TensorDict:
    return TensorDict(
        observation=torch.from_numpy(observation),
        action_mask=torch.from_numpy(action_mask).bool(),
        batch_size=[len(observation)],
    )
