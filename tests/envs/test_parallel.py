import copy
import inspect
import warnings

import numpy as np
import pytest

from trio_env import make_agent, observation_layout, trio_v0

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)
    from pettingzoo.test import parallel_api_test, parallel_seed_test

TABLES = [{}, {"num_players": 4, "teams": True}, {"num_players": 2, "mode": "nana"}]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("table", TABLES)
def test_pettingzoos_own_checks_pass(table):
    parallel_api_test(trio_v0.parallel_env(max_turns=40, **table))
    parallel_seed_test(lambda: trio_v0.parallel_env(illegal_action="forfeit", **table))


@pytest.mark.parametrize("table", TABLES)
def test_it_plays_the_aec_game_and_pays_everyone_on_the_last_step(table):
    env, turns = trio_v0.parallel_env(**table), trio_v0.env(**table)
    bot = make_agent("memory", seed=0)
    observations, infos = env.reset(seed=3)
    turns.reset(seed=3)
    while env.agents:
        (mover,) = (agent for agent in env.agents if infos[agent]["on_move"])
        assert mover == turns.agent_selection
        for agent, seen in observations.items():
            np.testing.assert_array_equal(seen["observation"], turns.observe(agent)["observation"])
            legal = turns.view(agent).legal_actions if agent == mover else [34]
            assert np.flatnonzero(seen["action_mask"]).tolist() == legal
        action = bot.act(env.view(mover))
        actions = dict.fromkeys(env.agents, "ignored") | {mover: action}
        observations, rewards, terminations, truncations, infos = env.step(actions)
        turns.step(action)
        assert rewards == turns.rewards
    assert max(rewards.values()) == 1 and min(rewards.values()) < 0
    assert terminations == dict.fromkeys(env.possible_agents, True)
    assert not any(truncations.values())
    assert not any(info["on_move"] for info in infos.values())
    np.testing.assert_array_equal(env.state(), turns.state())


def test_misuse_is_named_and_changes_nothing():
    env = trio_v0.parallel_env(max_turns=1)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step({})
    env.reset(seed=0, options={"first_player": 1})
    before = env.state()
    for actions, message in [({"player_0": 0}, "player_1 is on move"), (3, "dict")]:
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    with pytest.raises(ValueError, match="illegal for player_1"):
        env.step({"player_1": 34})
    np.testing.assert_array_equal(env.state(), before)

    twin = copy.deepcopy(env)
    twin.step({"player_1": 0})
    *_, truncations, _ = twin.step({"player_1": 1})
    assert all(truncations.values()) and env.agents and not twin.agents
    with pytest.raises(ValueError, match="the game is over"):
        twin.step({"player_1": 0})


def test_the_reset_after_an_ending_does_not_hide_its_payoff():
    env = trio_v0.parallel_env(trio_reward=0.3, illegal_action="forfeit")
    assert env.reset(seed=0)[1]["player_0"]["payoff"] == 0
    _, rewards, _, _, infos = env.step(dict.fromkeys(env.agents, 34))
    merged = infos["player_0"] | env.reset()[1]["player_0"]  # as a vector env with autoreset does
    assert merged["payoff"] == rewards["player_0"] != 0


@pytest.mark.parametrize("make", [trio_v0.env, trio_v0.parallel_env])
def test_wrappers_find_a_seeded_generator_and_tools_find_the_rules(make):
    env = make()
    for _ in range(2):
        env.reset(seed=5)
        assert env.unwrapped.np_random.random() == np.random.default_rng(5).random()
    page = inspect.getmodule(env.unwrapped).__doc__
    assert page == trio_v0.__doc__ and "## Rules" in page
    assert all(f"`{name}`" in page for name in inspect.signature(make).parameters)
    for level in ("table", "recall", "belief", "odds"):
        assert f"| `{level}` | {observation_layout(level).size:,} |" in page
