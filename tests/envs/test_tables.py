"""Every environment takes `table=`, and ends a drawn game as a termination."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest

from tests.envs.support import COPIERS, last_legal
from trio_env import BatchEnv, Settings, TrajectoryCollector, Transitions, make_agent, trio_v0
from trio_env.toolkits.sb3 import TrioVecEnv

MAKERS = [
    trio_v0.env,
    trio_v0.parallel_env,
    partial(BatchEnv, 2),
    partial(TrajectoryCollector, 2),
    partial(TrioVecEnv, 2),
    lambda **arguments: gymnasium.make("trio_env:Trio-v0", **arguments).unwrapped,
    partial(gymnasium.make_vec, "trio_env:Trio-v0", 2),
]
SMALL = Settings(2, "nana", max_turns=500, top_number=6, hand_size=5)
DRAWN = Settings(3, "spicy", top_number=2, hand_size=2)  # no two of its trios are connected


@pytest.mark.parametrize("make", MAKERS)
def test_a_table_is_given_as_settings_or_by_name(make):
    env = make(table=SMALL)
    assert (env.settings, env.num_players, env.mode, env.max_turns) == (SMALL, 2, "nana", 500)
    assert make(table=SMALL.name, num_players=2, max_turns=500).settings == SMALL
    assert make(table=SMALL, max_turns=9).settings == replace(SMALL, max_turns=9)
    assert (
        make(table="spicy-4-teams").settings == make(num_players=4, mode="spicy", teams=True).table
    )
    assert all(duplicate(env).settings == SMALL for duplicate in COPIERS)
    with pytest.raises(AttributeError, match="make a new one"):
        env.table = "simple-3"


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("other", [{"num_players": 3}, {"mode": "simple"}, {"teams": False}])
def test_an_argument_that_contradicts_the_table_is_refused(make, other):
    with pytest.raises(ValueError, match=f"leave out {next(iter(other))}"):
        make(table="spicy-4-teams", **other)


def test_a_vec_env_draws_among_tables_of_any_size():
    env = TrioVecEnv(40, observation="table", tables=[DRAWN, "easy", DRAWN.name], seed=0)
    assert env.tables == (DRAWN.name, Settings.from_name("easy").name)
    env.reset()
    infos = [info for _ in range(30) for info in env.step(last_legal(env.action_masks()))[3]]
    assert {info["table"] for info in infos if info} == set(env.tables)
    with pytest.raises(ValueError, match="either tables"):
        TrioVecEnv(2, table="easy", tables=["medium"])


def test_a_draw_terminates_the_pettingzoo_envs():
    bot, turns = make_agent("memory", 0), trio_v0.env(table=DRAWN)
    parallel = trio_v0.parallel_env(table=DRAWN, trio_reward=0.5)
    turns.reset(seed=0)
    parallel.reset(seed=0)
    while parallel.agents:
        action = bot.act(turns.view(agent := turns.agent_selection))
        turns.step(action)
        _, rewards, terminations, truncations, infos = parallel.step({agent: action})
    assert turns.view(agent).ending == "draw"
    assert terminations == turns.terminations == dict.fromkeys(turns.agents, True)
    assert truncations == turns.truncations == dict.fromkeys(turns.agents, False)
    assert set(turns.rewards.values()) == {info["payoff"] for info in infos.values()} == {0}
    assert sorted(rewards.values()) == [-0.25, -0.25, 0.5]


def test_a_draw_terminates_a_batch_and_a_trajectory():
    bot, batch, endings = make_agent("memory"), BatchEnv(4, table=DRAWN), 0
    batch.reset(seed=0)
    for _ in range(40):
        now = batch.step(bot.act_batch(batch.views()))
        assert not now.truncated.any() and not now.rewards.any()
        endings += now.terminated.sum()
    assert endings >= 4
    collector = TrajectoryCollector(8, table=DRAWN, opponents="memory", seed=0)
    moves = Transitions.of(collector.collect(lambda _, masks, __: last_legal(masks)))
    assert moves.terminated.sum() == moves.first.sum() > 0
    assert not moves.truncated.any() and not moves.reward.any()


def test_a_draw_terminates_the_envs_with_opponents():
    single = gymnasium.make("trio_env:Trio-v0", table=DRAWN)
    seen, _ = single.reset(seed=0)
    while not any((step := single.step(last_legal(seen["action_mask"])))[2:4]):
        seen = step[0]
    assert (*step[1:4], step[4]["forfeit"]) == (0, True, False, False)
    vector, vec = MAKERS[-1](table=DRAWN), TrioVecEnv(2, table=DRAWN, seed=0)
    vector.reset(seed=0)
    vec.reset()
    steps = [vector.step(last_legal(vector.action_masks()))[1:4] for _ in range(20)]
    assert np.any(steps, (0, 2)).tolist() == [False, True, False]
    infos = [info for _ in range(20) for info in vec.step(last_legal(vec.action_masks()))[3]]
    endings = {(i["payoff"], i["is_success"], i["TimeLimit.truncated"]) for i in infos if i}
    assert endings == {(0, False, False)}


@pytest.mark.parametrize("table", ["easy", "spicy-4-teams"])
def test_the_history_as_tokens_is_the_same_in_the_aec_env_and_the_collector(table):
    arguments = {"table": table, "observation": "events-v1", "max_turns": 30}
    env, seen = trio_v0.env(**arguments), defaultdict(list)
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, *ended, _ = env.last()
        assert env.observation_space(agent).contains(observation)
        seen[agent].append(observation["observation"])
        env.step(None if any(ended) else last_legal(observation["action_mask"]))
    collector = TrajectoryCollector(1, seed=0, **arguments)
    for one in collector.collect(lambda _, masks, __: last_legal(masks)):
        np.testing.assert_array_equal(one.observations, seen[f"player_{one.seat}"])
