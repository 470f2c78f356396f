import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from tianshou.algorithm import DQN, PPO
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, ReplayBuffer
from tianshou.utils.net.common import Net, Recurrent
from tianshou.utils.net.discrete import DiscreteActor
from tianshou.utils.torch_utils import policy_within_training_step

from tests.examples.lessons import (
    Lesson,
    assert_scored_as_trained,
    assert_sound,
    assert_wins_and_losses,
)
from trio_env import TrajectoryCollector, observation_layout
from trio_env.toolkits.networks import Actor
from trio_env.toolkits.tianshou import MaskedActor, collect


@torch.no_grad()
def lesson_of(algorithm, batch, **_):
    ended = batch.terminated
    np.testing.assert_allclose(batch.returns[ended], batch.rew[ended], atol=1e-6)
    return Lesson(batch.obs.mask, batch.act, batch.rew, algorithm.policy(batch).dist.probs)


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(PPO, "_update_with_batch", lesson_of)
    printed = run_example("tianshou_ppo", "--steps 1 --deals 2")
    assert_scored_as_trained(printed, "tianshou_odds", "tianshou_ppo:make_agent")
    assert assert_sound(lessons).min() <= -0.5


def test_self_play_gives_every_seat_its_trio_rewards_and_its_true_payoff():
    torch.manual_seed(0)
    policy = DiscreteActorPolicy(actor=MaskedActor(Actor()), action_space=Discrete(35))
    with policy_within_training_step(policy):
        moves, _ = collect(TrajectoryCollector(2, trio_reward=0.25, seed=0), policy).sample(0)
    assert_wins_and_losses(moves.info.payoff)
    assert moves.done.sum() == 6 and not moves.info.payoff[~moves.done].any()
    for_trios = moves.rew - moves.info.payoff
    assert for_trios.sum() == 0 < for_trios.max()


@pytest.mark.parametrize("softmax", [False, True])
def test_stock_actors_keep_their_preferences_within_the_mask(softmax):
    seen = Batch(obs=np.ones((1, 4), np.float32), mask=np.arange(35)[None] < 5)
    body = Net(state_shape=4, hidden_sizes=[8])
    for network in (
        Net(state_shape=4, action_shape=35, softmax=softmax),
        DiscreteActor(preprocess_net=body, action_shape=35, softmax_output=softmax),
    ):
        outputs = network(seen.obs)[0]
        chances = (outputs if softmax else outputs.exp()) * torch.from_numpy(seen.mask)
        logits, _ = MaskedActor(network)(seen)
        torch.testing.assert_close(logits.softmax(-1), chances / chances.sum())


def test_a_recurrent_actor_is_told_that_it_gets_no_state():
    collector = TrajectoryCollector(2, max_turns=1, seed=0)
    network = Recurrent(layer_num=1, state_shape=collector.layout.size, action_shape=35)
    policy = DiscreteActorPolicy(actor=MaskedActor(network), action_space=Discrete(35))
    with pytest.warns(UserWarning, match="recurrent state"):
        collect(collector, policy)


def test_dqn_explores_within_the_mask_and_learns_from_the_same_buffer():
    collector = TrajectoryCollector(4, num_players=4, teams=True, max_turns=10, seed=0)
    policy = DiscreteQLearningPolicy(
        model=Net(state_shape=collector.layout.size, action_shape=35),
        action_space=Discrete(35),
        eps_training=1.0,
    )
    algorithm = DQN(policy=policy, optim=AdamOptimizerFactory(), n_step_return_horizon=3)
    with policy_within_training_step(policy):
        buffer = collect(collector, policy)
        assert np.isfinite(algorithm.update(buffer, sample_size=32).loss)
    assert buffer.done.sum() == 16
    assert len(set(buffer.act.tolist())) > 12


def q_policy(**layers):
    network = Net(state_shape=observation_layout("odds").size, action_shape=35, **layers)
    return DiscreteQLearningPolicy(model=network, action_space=Discrete(35))


def test_the_buffer_links_its_rows_as_one_that_was_filled_row_by_row():
    buffer = collect(TrajectoryCollector(2, observation="odds", max_turns=9, seed=0), q_policy())
    filled, rows = ReplayBuffer(len(buffer)), np.arange(len(buffer))
    for row in rows:
        filled.add(buffer[row])
    assert buffer.next(0) == 1
    np.testing.assert_array_equal(buffer.next(rows), filled.next(rows))
    np.testing.assert_array_equal(buffer.prev(rows), filled.prev(rows))


def test_the_policy_plays_in_evaluation_mode_and_gets_its_mode_back():
    policy = q_policy(hidden_sizes=[8], norm_layer=torch.nn.BatchNorm1d)
    collect(TrajectoryCollector(1, observation="odds", max_turns=3, seed=0), policy)
    (norm,) = (layer for layer in policy.modules() if isinstance(layer, torch.nn.BatchNorm1d))
    assert norm.training and norm.num_batches_tracked == 0


def test_games_that_end_before_the_first_move_leave_no_empty_buffer():
    collector = TrajectoryCollector(1, observation="odds", max_turns=1, opponents="memory", seed=0)
    assert all(len(collect(collector, q_policy())) for _ in range(10))
