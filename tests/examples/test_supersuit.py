from collections import Counter

import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env

from trio_env import make_agent, trio_v0
from trio_env.toolkits.sb3 import TrioVecEnv

supersuit = pytest.importorskip("supersuit")  # the extra leaves it out from Python 3.13 on


def copies_of(env, count):
    return supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), count)


def test_the_vector_env_has_a_row_for_each_seat_and_pays_them_all():
    envs, rng = copies_of(trio_v0.parallel_env(observation="table"), 2), np.random.default_rng(0)
    seen, infos = envs.reset(seed=0)
    terminated = np.zeros(6)
    while not terminated.any():
        assert sum(info["on_move"] for info in infos) == 2
        actions = (rng.random((6, 35)) * seen["action_mask"]).argmax(axis=1)
        seen, rewards, terminated, _, infos = envs.step(actions)
    assert sorted(rewards[terminated == 1]) == [-0.5, -0.5, 1]


def test_wrappers_for_boxes_work_once_the_mask_is_taken_out():
    raw, bot = trio_v0.parallel_env(observation="odds"), make_agent("memory", seed=0)
    env = supersuit.observation_lambda_v0(
        raw, lambda seen, _: seen["observation"], lambda space: space["observation"]
    )
    env = supersuit.agent_indicator_v0(supersuit.frame_stack_v1(env, 2))
    env = supersuit.clip_reward_v0(supersuit.reward_lambda_v0(env, lambda one: 4 * one), -3, 3)
    _, infos = env.reset(seed=0)
    while env.agents:
        (mover,) = (agent for agent in env.agents if infos[agent]["on_move"])
        actions = dict.fromkeys(env.agents, bot.act(raw.view(mover)))
        seen, rewards, _, _, infos = env.step(actions)
    assert seen["player_0"].shape == (2 * raw.layout.size + 3,)
    assert sorted(rewards.values()) == [-2, -2, 3]


def test_wrappers_work_on_the_aec_form_too():
    raw, bot = trio_v0.env(), make_agent("memory", seed=0)
    env, totals = supersuit.reward_lambda_v0(raw, lambda one: 4 * one), Counter()
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, *_ = env.last()
        totals[agent] += reward
        env.step(None if terminated else bot.act(raw.view(agent)))
    assert sorted(totals.values()) == [-2, -2, 4]


def in_supersuit(seed):
    return copies_of(trio_v0.parallel_env(), 4).reset(seed=seed)[0]["observation"][::3]


def in_make_vec_env(seed):
    return make_vec_env("Trio-v0", 4, seed).reset()["observation"]


def in_trio_vec_env(seed):
    return TrioVecEnv(4, observation="recall", seed=seed).reset()


@pytest.mark.filterwarnings("ignore:.*render")
@pytest.mark.parametrize(
    ("openings", "shared"), [(in_supersuit, 3), (in_make_vec_env, 3), (in_trio_vec_env, 0)]
)
def test_which_vector_envs_share_deals_between_neighbouring_seeds(openings, shared):
    first, second = ({row.tobytes() for row in openings(seed)} for seed in (0, 1))
    assert len(first) == 4 and len(first & second) == shared
