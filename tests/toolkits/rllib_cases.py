"""test_rllib.py runs these, in a process without network."""

import pytest
import ray
import torch
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.connectors.learner import GeneralAdvantageEstimation
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

from tests.toolkits.lessons import (
    Lesson,
    assert_evaluated,
    assert_sound,
    assert_two_losses_for_each_win,
)
from trio_env.toolkits.rllib import SHARED_POLICY, TrioMultiAgentEnv, ppo_config


def lesson_of(_learner, *, batch, fwd_out, **_):
    real = batch["loss_mask"]  # RLlib adds a row to each episode, which no loss reads
    ended = batch["terminateds"] & real
    torch.testing.assert_close(batch["value_targets"][ended], batch["rewards"][ended])
    chances = fwd_out["action_dist_inputs"].detach().softmax(-1)
    parts = batch["obs"]["action_mask"], batch["actions"], batch["rewards"], chances
    return Lesson(*(part[real] for part in parts))


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(PPOTorchLearner, "compute_loss_for_module", lesson_of)
    rewards = spy(
        GeneralAdvantageEstimation,
        "__call__",
        lambda _, *, batch, **__: batch[SHARED_POLICY]["rewards"].clone(),
    )
    assert_evaluated(run_example("rllib_ppo", "--steps 8192 --deals 2"), "rllib_ppo")
    assert_sound(lessons)
    assert_two_losses_for_each_win(torch.cat(rewards))
    assert not ray.is_initialized()


def test_a_seeded_runner_meets_new_deals_in_each_sample():
    config = ppo_config(max_turns=1).env_runners(num_env_runners=0, rollout_fragment_length=20)
    runner = MultiAgentEnvRunner(config.debugging(seed=0))
    openings = [
        seat.get_observations(0)["observation"].tobytes()
        for _ in range(2)
        for game in runner.sample()
        for seat in game.agent_episodes.values()
    ]
    assert len(set(openings)) == len(openings) > 10


def test_a_seat_that_never_moved_is_left_out_of_the_ending():
    hands = [[1, 1, 1, 2, 2, 2, 3, 3, 3], [7, 7, 7, 8, 8, 8, 9, 9, 9], [4, 4, 4, 5, 5, 5, 6, 6, 6]]
    env = TrioMultiAgentEnv({"render_mode": "ansi"})
    env.reset(options={"hands": hands, "middle": [10, 11, 12] * 3, "first_player": 0})
    for agent, action in [("player_0", 0), ("player_0", 1), *[("player_1", 0)] * 3]:
        observations, rewards, terminated, truncated, _ = env.step({agent: action})
    assert rewards == {"player_0": -0.5, "player_1": 1.0}
    assert observations.keys() == rewards.keys()
    assert terminated["__all__"] and not truncated["__all__"]
    assert isinstance(env.render(), str)


def test_a_bad_table_is_refused_before_rllib_sees_it():
    with pytest.raises(ValueError, match="num_players"):
        ppo_config(num_players=7)
