"""What the adapters that train on a `TrajectoryCollector` share."""

from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.envs.trajectories import PolicyFunction, Trajectory, TrajectoryCollector, Transitions


class Collected(NamedTuple):
    """One batch of games, with a row for each move."""

    moves: Transitions
    payoffs: Array  # the rewards without those for trios
    asked: Array  # the move's place among all the rows that the policy was asked about


def collect_moves(collector: TrajectoryCollector, policy: PolicyFunction) -> Collected:
    if not isinstance(collector, TrajectoryCollector):
        raise TypeError(
            f"expected a trio_env.TrajectoryCollector, not a {type(collector).__name__}"
        )
    seats: list[Array] = []

    def noting_seats(observation: Array, action_mask: Array, player: Array) -> Array:
        seats.append(player)
        return policy(observation, action_mask, player)

    while not seats:  # a few games can all end before the policy's first move
        trajectories = collector.collect(noting_seats)
    moves = Transitions.of(trajectories)
    payoffs = np.zeros_like(moves.reward)
    payoffs[moves.terminated | moves.truncated] = [
        trajectory.payoff for trajectory in trajectories if len(trajectory.actions)
    ]
    return Collected(moves, payoffs, _places_asked(trajectories, seats))


def _places_asked(trajectories: list[Trajectory], seats: list[Array]) -> Array:
    """Each call of the policy has one row for every unfinished game, in the games' order."""
    lengths = np.bincount(
        [one.game for one in trajectories], [len(one.actions) for one in trajectories]
    )
    games = [np.flatnonzero(lengths > call) for call in range(len(seats))]
    return np.lexsort((np.concatenate(seats), np.concatenate(games)))
