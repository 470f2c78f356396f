"""test_rllib.py runs these, in a process without network."""

import pytest
import ray
import torch
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.connectors.learner import GeneralAdvantageEstimation
from ray.rllib.core.rl_module import RLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from tests.examples.lessons import (
    Lesson,
    assert_scored_as_trained,
    assert_sound,
    assert_wins_and_losses,
)
from trio_env import observation_layout
from trio_env.toolkits.rllib import SHARED_POLICY, MaskedModule, TrioMultiAgentEnv, ppo_config

HANDS = [[1, 1, 1, 2, 2, 2, 3, 3, 3], [7, 7, 7, 8, 8, 8, 9, 9, 9], [4, 4, 4, 5, 5, 5, 6, 6, 6]]
DEAL = {"hands": HANDS, "middle": [10, 11, 12] * 3, "first_player": 0}


def lesson_of(_learner, *, batch, fwd_out, **_):
    real = batch["loss_mask"]  # RLlib adds a row to each episode, which no loss reads
    ended = batch["terminateds"] & real
    torch.testing.assert_close(batch["value_targets"][ended], batch["rewards"][ended])
    chances = fwd_out["action_dist_inputs"].detach().softmax(-1)
    parts = batch["obs"]["action_mask"], batch["actions"], batch["rewards"], chances
    return Lesson(*(part[real] for part in parts))


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(PPOTorchLearner, "compute_loss_for_module", lesson_of)
    printed = run_example("rllib_ppo", "--steps 1 --deals 2")
    assert_scored_as_trained(printed, "rllib_odds", "rllib_ppo:make_agent")
    assert assert_sound(lessons).min() <= -0.5
    assert not ray.is_initialized()


@pytest.mark.parametrize(("level", "trio_reward"), [("recall", 0), ("odds", 0.25)])
def test_self_play_brings_every_seats_rewards_to_the_learner(spy, level, trio_reward):
    config = ppo_config(observation=level, trio_reward=trio_reward).debugging(seed=0)
    runner = MultiAgentEnvRunner(config.env_runners(num_env_runners=0))
    assert isinstance(runner.module[SHARED_POLICY], MaskedModule) == (level == "recall")
    rewards = spy(
        GeneralAdvantageEstimation,
        "__call__",
        lambda _, *, batch, **__: batch[SHARED_POLICY]["rewards"].clone(),
    )
    (game,) = runner.sample(num_episodes=1)
    last_infos = list(game.get_infos(-1).values())
    learner = config.build_learner(spaces=runner.get_spaces())
    learner.update(episodes=[game], timesteps={"num_env_steps_sampled_lifetime": 0})
    assert rewards[0].sum() == 0
    if trio_reward:
        assert {0.25, -0.125} <= set(rewards[0].tolist())
        assert sorted(info["payoff"] for info in last_infos) == [-0.5, -0.5, 1]
    else:
        assert_wins_and_losses(rewards[0])


def test_a_trio_is_paid_to_each_seat_after_its_next_move_or_at_the_end():
    env = TrioMultiAgentEnv({"trio_reward": 0.25})
    env.reset(options=DEAL)
    moves = [(0, 0)] * 3 + [(1, 0), (1, 1), (2, 0), (2, 1), (0, 0), (0, 1)] + [(1, 0)] * 3
    steps = [env.step({f"player_{seat}": action}) for seat, action in moves]
    assert [rewards for _, rewards, *_ in steps if any(rewards.values())] == [
        {"player_1": -0.125},
        {"player_2": -0.125},
        {"player_0": 0.25},
        {"player_0": -0.625, "player_1": 1.25, "player_2": -0.625},
    ]
    assert [info["payoff"] for info in steps[-1][-1].values()] == [-0.5, 1, -0.5]


def test_opponents_and_a_partner_reach_the_runners_env():
    config = ppo_config(num_players=4, teams=True, opponents="bayes", partner="forgetful")
    runner = SingleAgentEnvRunner(config=config.env_runners(num_env_runners=0).debugging(seed=0))
    env = runner.env.unwrapped
    assert (env.opponents, env.partner) == ("bayes", "forgetful")
    assert abs(runner.sample(num_episodes=1)[0].get_return()) == 1
    with pytest.raises(ValueError, match="ppo_config"):
        TrioMultiAgentEnv({"opponents": "bayes"})


def test_an_opponent_object_is_said_to_be_copied_and_plays_itself_once_set():
    calls = []

    class FirstLegal:
        def act(self, view):
            calls.append(self)
            return view.legal_actions[0]

    mine = FirstLegal()
    with pytest.warns(UserWarning, match="a copy of this agent"):
        config = ppo_config(opponents=["memory", mine], max_turns=3)
    runner = SingleAgentEnvRunner(config=config.env_runners(num_env_runners=0))
    runner.sample(num_episodes=1)
    assert calls and mine not in calls
    runner.env.unwrapped.set_opponents(["memory", mine])
    runner.sample(num_episodes=1)
    assert calls[-1] is mine


def test_settings_that_the_module_does_not_read_are_refused():
    config = ppo_config().rl_module(model_config={"fcnet_hiddens": [8]})
    with pytest.raises(ValueError, match="does not read fcnet_hiddens"):
        MultiAgentEnvRunner(config.env_runners(num_env_runners=0))


def seeded_runner(opponents, seed, worker_index):
    config = ppo_config(max_turns=3, opponents=opponents).debugging(seed=seed)
    config.env_runners(num_env_runners=0, num_envs_per_env_runner=3)
    runner_class = SingleAgentEnvRunner if opponents else MultiAgentEnvRunner
    return runner_class(config=config, worker_index=worker_index)


def hands_dealt(runner):
    hands = []
    for game in runner.sample(num_episodes=3):
        seat = game.agent_episodes["player_0"] if hasattr(game, "agent_episodes") else game
        hands.append(
            seat.get_observations(0)["observation"][observation_layout("recall")["hand"]].tobytes()
        )
    return hands


@pytest.mark.parametrize("opponents", [None, "memory"])
def test_seeded_runners_repeat_their_own_run_and_no_other_deals(opponents):
    runners = (seeded_runner(opponents, seed, index) for seed in (0, 1) for index in (0, 1, 2))
    samples = [hands_dealt(runner) for runner in runners for _ in range(2)]
    hands = [hand for sample in samples for hand in sample]
    assert len(set(hands)) == len(hands) == 36
    assert hands_dealt(seeded_runner(opponents, 0, 1)) == samples[2]


def test_the_default_modules_actor_gives_its_logits_and_a_checkpoint_keeps_them(tmp_path):
    config = ppo_config(observation="odds", opponents="memory").env_runners(num_env_runners=0)
    module = SingleAgentEnvRunner(config=config).module
    rows = torch.rand(5, observation_layout("odds").size)
    batch = {"obs": {"observation": rows, "action_mask": torch.ones(5, 35)}}
    assert module.actor(rows).equal(module.forward_inference(batch)["action_dist_inputs"])
    module.save_to_path(tmp_path)
    assert RLModule.from_checkpoint(tmp_path).logits(rows.numpy()).equal(module.actor(rows))


def test_a_seat_that_never_moved_is_left_out_of_the_ending():
    env = TrioMultiAgentEnv({"render_mode": "ansi"})
    env.reset(options=DEAL)
    for agent, action in [("player_0", 0), ("player_0", 1), *[("player_1", 0)] * 3]:
        observations, rewards, terminated, truncated, _ = env.step({agent: action})
    assert rewards == {"player_0": -0.5, "player_1": 1.0}
    assert observations.keys() == rewards.keys()
    assert terminated["__all__"] and not truncated["__all__"]
    assert isinstance(env.render(), str)


def test_a_wrong_step_is_refused_by_its_cause_and_changes_nothing():
    env = TrioMultiAgentEnv({"max_turns": 1})
    with pytest.raises(Exception, match="reset"):
        env.step({"player_0": 0})
    env.reset(options=DEAL)
    for wrong in {"player_1": 0}, {}, 0:
        with pytest.raises(ValueError, match="player_0 is on move"):
            env.step(wrong)
    with pytest.raises(ValueError, match='illegal_action="forfeit"'):
        env.step({"player_0": 34})
    assert [env.step({"player_0": 0})[3]["__all__"] for _ in range(3)] == [False, False, True]
    with pytest.raises(ValueError, match="the game is over"):
        env.step({"player_0": 0})


def test_np_random_follows_the_seed_and_the_render_mode_is_fixed():
    env, draws = TrioMultiAgentEnv({"render_mode": "ansi"}), []
    for seed in 1, 1, 2:
        env.reset(seed=seed)
        draws.append(env.np_random.random())
    assert draws[0] == draws[1] != draws[2]
    assert env.render_mode == "ansi"
    with pytest.raises(AttributeError, match="render_mode"):
        env.render_mode = "human"


@pytest.mark.parametrize("lineup", [{}, {"opponents": "memory", "threads": 2}])
def test_a_table_of_another_size_reaches_the_envs(lineup):
    arguments = ppo_config(table="easy", observation="odds", **lineup).env_config
    assert arguments.items() >= (lineup | {"table": "easy"}).items()
    env = TrioMultiAgentEnv({"table": "nana-2-top4"})
    assert env.possible_agents == ["player_0", "player_1"]
    with pytest.raises(ValueError, match="leave out num_players"):
        ppo_config(table="easy", num_players=6, **lineup)


def test_a_bad_table_is_refused_before_rllib_sees_it():
    with pytest.raises(ValueError, match="num_players"):
        ppo_config(num_players=7)
    with pytest.raises(ValueError, match="teams"):
        ppo_config(partner="bayes")
    with pytest.raises(ValueError, match="MaskedDefaultModule"):
        ppo_config(MaskedModule, observation="odds")
