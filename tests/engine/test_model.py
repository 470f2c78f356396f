"""The engine against the plain model, move for move."""

import random

import numpy as np
import pytest

from tests.support.model import SIZES, Model, sizes_of
from tests.support.playing import (
    TABLE_NAMES,
    arguments_for,
    make_env,
    peeking_game,
    peeking_move,
    positions,
    random_tables,
)
from trio_env import STATE_LAYOUT, TABLES, BatchEnv


def assert_same_position(game, model):
    view, seats = game.view(), range(model.players)
    assert game.hands == tuple(map(model.whole_hand, seats))
    assert game.middle == tuple(model.middle)
    assert (view.phase, view.player, view.turn) == (model.phase, model.player, model.turn)
    assert view.legal_actions == model.legal_actions()
    assert view.last_events(1) == tuple(model.history[-1:])
    assert view.trios == tuple(tuple(sorted(trios)) for trios in model.trios)
    assert view.ending == model.ending


def test_there_are_these_16_tables():
    assert sorted(TABLES) == sorted(SIZES)
    assert len(TABLES) == 16


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_game_follows_the_model(table):
    endings = set()
    for seed, max_turns in enumerate((150, 150, 150, 150, 150, 5)):
        for game, model, _ in positions(table, seed, seed != 4, max_turns):
            assert_same_position(game, model)
        assert list(game.payoffs) == model.payoffs()
        for seat in range(model.players):
            assert game.view(seat).history == tuple(model.history)
            assert game.view(seat).swaps == tuple(model.swaps[seat])
        endings.add(model.ending)
    assert endings > {"truncated"}


def test_game_follows_the_model_on_random_tables():
    endings = set()
    for seed, table in enumerate(random_tables(200, seed=2)):
        for game, model, _ in positions(table, seed, max_turns=40 if seed % 10 else 3):
            assert_same_position(game, model)
        assert list(game.payoffs) == model.payoffs()
        assert game.view(0).history == tuple(model.history)
        assert game.view(0).winners == tuple(s for s, won in enumerate(game.payoffs) if won > 0)
        endings.add(model.ending)
    assert endings == {"sevens", "three_trios", "enough_trios", "connected", "draw", "truncated"}


@pytest.mark.parametrize("table", TABLE_NAMES + random_tables(4, seed=3))
def test_exactly_the_masked_actions_are_accepted(table):
    deal, moves = peeking_game(table, 7, max_turns=25)
    env, model = make_env(table, deal, max_turns=25), Model(table, **deal, max_turns=25)
    for number, move in enumerate(moves):
        for seat, agent in enumerate(env.agents):
            legal = model.legal_actions() if seat == model.player else []
            assert np.flatnonzero(env.observe(agent)["action_mask"]).tolist() == legal
        if number % 7 == 0:
            before = env.view(env.agent_selection)
            for action in sorted(set(range(35)) - set(model.legal_actions())):
                with pytest.raises(ValueError, match=f"action {action} "):
                    env.step(action)
            assert env.view(env.agent_selection) == before
            for action in model.legal_actions():
                env._game.clone().step(action)
        env.step(move)
        model.step(move)


def model_of(table, batch, now, index):
    """The model of a game that has just been dealt."""
    truth = STATE_LAYOUT.split(batch.state()[index])
    counts = np.rint(3 * truth["all_hands"][: batch.settings.num_players]).astype(int)
    hands = [np.repeat(np.arange(1, 13), row).tolist() for row in counts]
    middle = (truth["all_middle"][: sizes_of(table)[1]].argmax(axis=1) + 1).tolist()
    return Model(table, hands, middle, int(now.player[index]), batch.settings.max_turns)


@pytest.mark.parametrize(
    "table", [*TABLE_NAMES, "spicy-3-top4-hand3", "simple-4-teams-top5-hand3-win4"]
)
def test_batch_follows_the_model_across_restarts(table):
    batch, rng = BatchEnv(6, **arguments_for(table), max_turns=9), random.Random(0)
    now, endings = batch.reset(seed=3), set()
    models = [model_of(table, batch, now, index) for index in range(6)]
    for _ in range(150):
        actions = [peeking_move(model, rng) for model in models]
        now = batch.step(actions)
        for index, model in enumerate(models):
            model.step(actions[index])
            assert now.rewards[index].tolist() == np.float32(model.payoffs()).tolist()
            assert now.truncated[index] == (model.ending == "truncated")
            assert now.terminated[index] == (model.ending not in (None, "truncated"))
            if model.ending:
                endings.add(model.ending)
                models[index] = model_of(table, batch, now, index)
            assert now.player[index] == models[index].player
            assert np.flatnonzero(now.action_mask[index]).tolist() == models[index].legal_actions()
    assert endings > {"truncated"}
