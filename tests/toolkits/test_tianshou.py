import numpy as np
import torch
from tianshou.algorithm import DQN, PPO
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from tests.toolkits.lessons import (
    Lesson,
    assert_evaluated,
    assert_sound,
    assert_two_losses_for_each_win,
)
from trio_env import TrajectoryCollector, trio_v0
from trio_env.toolkits.tianshou import collect


@torch.no_grad()
def lesson_of(algorithm, batch, **_):
    ended = batch.terminated
    np.testing.assert_allclose(batch.returns[ended], batch.rew[ended], atol=1e-6)
    return Lesson(batch.obs.mask, batch.act, batch.rew, algorithm.policy(batch).dist.probs)


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(PPO, "_update_with_batch", lesson_of)
    assert_evaluated(run_example("tianshou_ppo", "--steps 1 --deals 2"), "tianshou_ppo")
    assert_two_losses_for_each_win(assert_sound(lessons))


def test_dqn_explores_within_the_mask_and_learns_from_the_same_buffer():
    collector = TrajectoryCollector(4, num_players=4, teams=True, max_turns=10, seed=0)
    policy = DiscreteQLearningPolicy(
        model=Net(state_shape=collector.layout.size, action_shape=35),
        action_space=trio_v0.env().action_space("player_0"),
        eps_training=1.0,
    )
    algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(), n_step_return_horizon=3)
    with policy_within_training_step(policy):
        buffer = collect(collector, policy)
        assert np.isfinite(algorithm.update(buffer, sample_size=32).loss)
    assert buffer.done.sum() == 16
    assert len(set(buffer.act.tolist())) > 12
