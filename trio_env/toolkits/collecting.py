"""What the adapters that train on a `TrajectoryCollector` share."""

from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.envs.trajectories import PolicyFunction, TrajectoryCollector, Transitions


class Collected(NamedTuple):
    """One batch of games, with a row for each move."""

    moves: Transitions
    payoffs: Array  # the rewards without those for trios
    asked: Array  # the move's place among all the rows that the policy was asked about


def collect_moves(collector: TrajectoryCollector, policy: PolicyFunction) -> Collected:
    """`policy` takes `(observation, action_mask, owner, first)`. An owner is game * 6 + seat."""
    if not isinstance(collector, TrajectoryCollector):
        raise TypeError(
            f"expected a trio_env.TrajectoryCollector, not a {type(collector).__name__}"
        )
    owners: list[Array] = []

    def noting(observation: Array, mask: Array, player: Array, game: Array, first: Array) -> Any:
        owners.append(game * MAX_SEATS + player)
        return policy(observation, mask, owners[-1], first)

    while not owners:  # a few games can all end before the policy's first move
        trajectories = collector.collect(noting, recurrent=True)
    moves = Transitions.of(trajectories)
    payoffs = np.zeros_like(moves.reward)
    payoffs[moves.terminated | moves.truncated] = [
        trajectory.payoff for trajectory in trajectories if len(trajectory.actions)
    ]
    return Collected(moves, payoffs, np.concatenate(owners).argsort(kind="stable"))
