"""Arrays that are handed out stay as they are, and a copied environment goes on alike."""

import numpy as np
import pytest

from tests.envs.support import COPIERS, same_step, snapshot
from tests.support.playing import (
    chosen_deal,
    make_env,
    peeking_game,
    random_actions,
    same_observation,
    single_seat,
)
from trio_env import BatchEnv


def test_what_an_env_hands_out_belongs_to_the_caller():
    def handed_out(scribble):
        env, batch, single, kept = make_env(), BatchEnv(3), single_seat(), []
        arrays = [*batch.reset(seed=0), *single.reset(seed=0)[0].values()]
        for move in range(12):
            kept += [(array, array.copy()) for array in arrays]
            for array in arrays if scribble else ():
                array[...] = 1
            if move == 6:
                for each in (env, batch, single):
                    each.reset()
            env.step(move % 2)
            observation, *_, info = single.step(move % 2)
            arrays = [*env.last()[0].values(), env.state(), env.view("player_0").action_mask]
            arrays += [*batch.step([move % 2] * 3), batch.state(), single.action_masks()]
            arrays += [*observation.values(), info["action_mask"]]
        return kept

    for (kept, copied), (_, scribbled) in zip(handed_out(False), handed_out(True), strict=True):
        assert np.array_equal(kept, copied)
        assert np.array_equal(scribbled, copied)


@pytest.mark.parametrize("part", [lambda rows: rows[1, ::2], lambda rows: rows.T, memoryview])
def test_a_kept_part_of_a_batch_observation_survives(part):
    batch = BatchEnv(3)
    kept = part(batch.reset(seed=0).observation)
    before = np.array(kept)
    for move in range(6):
        batch.step([move % 2] * 3)
    assert np.array_equal(kept, before)


def test_infos_are_not_shared():
    env = make_env()
    env.infos["player_0"]["note"] = 1
    kept = env.infos
    assert kept["player_1"] == {}
    env.reset()
    assert (env.infos["player_0"], kept["player_0"]) == ({}, {"note": 1})


def test_a_chosen_deal_is_copied():
    deal = chosen_deal("simple-3")
    env = make_env(deal=deal)
    before = snapshot(env)
    assert deal == chosen_deal("simple-3")
    deal["hands"][0][0] = deal["middle"][0] = 5
    assert snapshot(env) == before


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("moment", [2, 5], ids=["mid-swap", "mid-turn"])
def test_a_copied_aec_env_goes_on_alike(copier, moment):
    deal, moves = peeking_game("simple-4-teams", 1)
    env = make_env("simple-4-teams", deal, max_turns=150, render_mode="ansi")
    for move in moves[:moment]:
        env.step(move)
    twin, before, trails = copier(env), snapshot(env), []
    for each in (twin, env):
        assert snapshot(env) == before
        trails.append([])
        for move in moves[moment:]:
            each.step(move)
            trails[-1].append((snapshot(each), each.last()[0]["observation"].tobytes()))
        each.reset()
        trails[-1].append((snapshot(each), each.render()))
    assert trails[0] == trails[1]


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("moment", [2, 5], ids=["mid-swap", "mid-turn"])
def test_a_copied_batch_goes_on_alike(copier, moment):
    batch, rng = BatchEnv(4, 4, teams=True, max_turns=6), np.random.default_rng(0)
    now = batch.reset(seed=0)
    for _ in range(moment):
        now = batch.step(random_actions(now.action_mask, rng))
    twin = copier(batch)
    for _ in range(50):
        actions = random_actions(now.action_mask, rng)
        twin_now, now = twin.step(actions), batch.step(actions)
        assert same_step(twin_now, now)


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copied_gymnasium_env_goes_on_alike(copier):
    env, rng = single_seat("simple-4-teams", opponents="forgetful"), np.random.default_rng(0)
    env.reset(seed=0)
    twin, endings = copier(env), 0
    while endings < 2:
        action = random_actions(env.action_masks(), rng)
        twin_step, step = twin.step(action), env.step(action)
        assert same_observation(twin_step[0], step[0])
        assert twin_step[1:4] == step[1:4]
        if step[2]:
            endings += 1
            assert same_observation(twin.reset()[0], env.reset()[0])
