"""Every seat gets its payoff, whoever makes the last move."""

import numpy as np
import pytest

from tests.support.model import Model
from tests.support.playing import (
    SOME_TABLES,
    Repeater,
    arguments_for,
    chosen_deal,
    make_env,
    peeking_game,
    single_seat,
)
from trio_env import BatchEnv, Settings

SEVENS_FIRST = [7, 7, 7, 8, 8, 9, 9, 10, 10]


@pytest.mark.parametrize("table", SOME_TABLES)
def test_last_and_rewards_agree_with_the_payoff(table):
    deal, moves = peeking_game(table, 0)
    env, model, script = make_env(table, deal, max_turns=150), Model(table, **deal), iter(moves)
    from_last, from_rewards = (dict.fromkeys(env.agents, 0.0) for _ in range(2))
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        from_last[agent] += reward
        action = None if terminated or truncated else next(script)
        env.step(action)
        if action is not None:
            model.step(action)
        for rewarded, value in env.rewards.items():
            from_rewards[rewarded] += value
    assert any(model.payoffs())
    assert [*from_last.values()] == [*from_rewards.values()] == model.payoffs()


@pytest.mark.parametrize(
    ("table", "winner", "payoff"),
    [("simple-3", 1, -0.5), ("nana-2", 1, -1), ("simple-4", 2, -1 / 3)],
)
def test_the_learner_gets_its_loss_without_ever_moving(table, winner, payoff):
    size = Settings.from_name(table).hand_size
    hands = [[]] * winner + [[*SEVENS_FIRST, 10][:size]]
    env = single_seat(table)
    observation, _ = env.reset(options=chosen_deal(table, *hands, first_player=winner))
    _, reward, terminated, truncated, info = env.step(observation["action_mask"].argmax())
    assert (reward, terminated, truncated) == (pytest.approx(payoff), True, False)
    assert not info["forfeit"]


def test_the_learner_gets_its_partners_win():
    env = single_seat("simple-4-teams", opponents=Repeater(), partner="memory")
    env.reset(options=chosen_deal("simple-4-teams", [], [], SEVENS_FIRST, first_player=2))
    assert env.step(34)[1:4] == (1.0, True, False)


@pytest.mark.parametrize(
    ("table", "payoffs"),
    [("simple-3", [0.5, -1, 0.5]), ("spicy-6-teams", [0.5, -1, 0.5, 0.5, -1, 0.5])],
)
def test_a_forfeit_costs_the_offenders_side(table, payoffs):
    env = make_env(table, {"first_player": 1}, illegal_action="forfeit")
    env.step(21)
    assert list(env.rewards.values()) == payoffs
    assert all(env.terminations.values())
    assert not any(env.truncations.values())
    batch = BatchEnv(4, **arguments_for(table), illegal_action="forfeit")
    offenders, now = batch.reset(seed=0).player, batch.step([21] * 4)
    assert now.terminated.all()
    for offender, rewards in zip(offenders, now.rewards, strict=True):
        assert np.roll(rewards, 1 - offender).tolist() == payoffs


def test_the_gymnasium_env_flags_each_forfeit_and_warns_once():
    env = single_seat(opponents=Repeater())
    with pytest.warns(UserWarning, match="illegal action") as caught:
        for seed in range(3):
            assert not env.reset(seed=seed)[1]["forfeit"]
            _, reward, terminated, _, info = env.step(34)
            assert (reward, terminated, info["forfeit"]) == (-1, True, True)
    assert len(caught) == 1
