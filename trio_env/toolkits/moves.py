"""What the adapters that train on a `TrajectoryCollector` share."""

import numpy as np

from trio_env._native.structs import Array
from trio_env.envs.trajectories import Policy, TrajectoryCollector, Transitions


def collect_moves(collector: TrajectoryCollector, policy: Policy) -> tuple[Transitions, Array]:
    """The moves of one batch of games, and their rewards without those for trios."""
    if not isinstance(collector, TrajectoryCollector):
        raise TypeError(
            f"expected a trio_env.TrajectoryCollector, not a {type(collector).__name__}"
        )
    trajectories = collector.collect(policy)
    moves = Transitions.of(trajectories)
    payoffs = np.zeros_like(moves.reward)
    payoffs[moves.terminated | moves.truncated] = [
        trajectory.payoff for trajectory in trajectories if len(trajectory.actions)
    ]
    return moves, payoffs
