"""How games end and start again, in each environment."""

import pytest

from tests.envs.support import same_step, snapshot
from tests.support.playing import (
    Repeater,
    make_env,
    peeking_game,
    same_observation,
    single_seat,
)
from trio_env import BatchEnv, trio_v0


@pytest.mark.parametrize("max_turns", [3, 150])
def test_each_finished_agent_is_selected_once_and_takes_only_none(max_turns):
    deal, moves = peeking_game("simple-4-teams", 0, max_turns)
    env, selected = make_env("simple-4-teams", deal, max_turns=max_turns), []
    for move in moves:
        env.step(move)
    for agent in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        assert (terminated, truncated) == (max_turns != 3, max_turns == 3)
        assert observation["action_mask"].sum() == 1
        with pytest.raises(ValueError, match="None"):
            env.step(34)
        env.step(None)
        selected.append(agent)
    assert sorted(selected) == env.possible_agents
    with pytest.raises(ValueError, match="reset"):
        env.step(None)


def test_a_reset_at_any_point_equals_a_fresh_env():
    deal, moves = peeking_game("spicy-4-teams", 0)
    env, moves = make_env("spicy-4-teams", max_turns=150), [*moves, *[None] * 4]
    fresh = snapshot(env)
    for stop in [*range(12), *range(len(moves) - 6, len(moves) + 1)]:
        env.reset(options=deal)
        for move in moves[:stop]:
            env.step(move)
        env.reset(seed=0)
        assert snapshot(env) == fresh
        assert env.last()[1:] == (0, False, False, {})


def test_a_batch_and_a_single_seat_reset_in_mid_game():
    batch = BatchEnv(5, num_players=4, teams=True)
    env = single_seat("simple-4-teams", opponents="random")
    fresh = now = batch.reset(seed=1)
    first, _ = env.reset(seed=1)
    for _ in range(7):
        now = batch.step(now.action_mask.argmax(axis=1))
        env.step(env.action_masks().argmax())
    assert same_step(batch.reset(seed=1), fresh)
    assert same_observation(env.reset(seed=1)[0], first)


@pytest.mark.parametrize(
    "use",
    [
        lambda: trio_v0.env().step(0),
        lambda: trio_v0.env().observe("player_0"),
        lambda: trio_v0.env().last(),
        lambda: trio_v0.env().state(),
        lambda: next(iter(trio_v0.env().agent_iter())),
        lambda: BatchEnv(2).step([0, 0]),
        lambda: single_seat().step(0),
        lambda: single_seat().action_masks(),
    ],
)
def test_use_before_reset_is_a_clear_error(use):
    with pytest.raises(RuntimeError, match=r"reset\(\)"):
        use()


def test_repeating_players_are_truncated_in_the_aec_env():
    env, moves = make_env(max_turns=40), 0
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        assert (reward, terminated, truncated) == (0, False, moves >= 80)
        env.step(None if truncated else Repeater().act(env.view(agent)))
        moves += 1
    assert moves == 83


def test_repeating_players_are_truncated_in_the_batch():
    batch = BatchEnv(8, max_turns=40)
    batch.reset(seed=0)
    for move in range(160):
        now = batch.step([move % 2] * 8)
        assert now.truncated.tolist() == [move % 80 == 79] * 8
        assert not now.terminated.any()
        assert not now.rewards.any()


def test_repeating_players_are_truncated_in_the_gymnasium_env():
    env = single_seat("spicy-4-teams", opponents=Repeater(), max_turns=40)
    env.reset(seed=0)
    outcomes = [env.step(Repeater().act(env.view()))[1:4] for _ in range(21)]
    assert outcomes == [(0, False, False)] * 20 + [(0, False, True)]
    with pytest.raises(ValueError, match="reset"):
        env.step(0)
