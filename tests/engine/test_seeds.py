"""Seeds give separate, uniform deals, and touch no global generator."""

import random

import numpy as np
import pytest

from tests.support.playing import BOTS, Repeater, make_env, single_seat
from trio_env import STATE_LAYOUT, BatchEnv, Deal, Game, Settings, belief, make_agent, trio_v0
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.many import Games


def deals_of(seed, games=100, rounds=4):
    batch, deals = BatchEnv(games), []
    for number in range(rounds):
        batch.reset(seed=None if number else seed)
        deals += [row.tobytes() for row in batch.state()]
    return deals


def test_seeds_share_no_deals():
    seeds = (0, 1, 2, 2**32, 2**63, 2**64, None, None)
    assert len({deal for seed in seeds for deal in deals_of(seed)}) == 400 * len(seeds)


def test_training_and_evaluation_share_no_deals():
    games, deals = Games(200, [Settings()]), set()
    for purpose in Purpose:
        games.deal(games.all, fold_in(root_key(0, purpose), games.all))
        deals |= {hands.tobytes() for hands in games.records["state"]["hands"]}
    assert len(deals) == 200 * len(Purpose)


@pytest.mark.parametrize("seed", [0, 2**63, np.uint64(2**63), np.int32(7)])
def test_a_seed_gives_the_same_deal_in_every_interface(seed):
    batch, single, game = BatchEnv(2), single_seat(opponents=Repeater()), Game(seed=seed)
    batch.reset(seed=seed)
    single.reset(seed=seed)
    env = make_env(seed=seed)
    assert env.view("player_0") == game.view(0)
    assert np.array_equal(env.state(), batch.state()[0])
    assert single.view().hand == game.hands[0]


def test_unseeded_envs_differ():
    envs = [trio_v0.env(), trio_v0.env(), single_seat(), single_seat()]
    for env in envs:
        env.reset()
    assert len({env.state().tobytes() for env in envs}) == 4
    assert Game().deal != Game().deal


def test_resets_after_a_seed_go_on_to_new_deals_in_a_fixed_order():
    def deals(env):
        states = []
        for seed in (3, None, None, None):
            env.reset(seed=seed)
            states.append(env.state().tobytes())
        return states

    for make in (trio_v0.env, single_seat):
        assert deals(make()) == deals(make())
        assert len(set(deals(make()))) == 4


@pytest.mark.parametrize("seed", [-1, 1.5, "0"])
def test_a_bad_seed_is_refused(seed):
    for env in (trio_v0.env(), BatchEnv(1), single_seat()):
        with pytest.raises(ValueError, match="seed"):
            env.reset(seed=seed)


def test_global_generators_stay_untouched():
    before = random.getstate(), str(np.random.get_state())
    for seed in (0, None):
        for env in (trio_v0.env(), BatchEnv(2), single_seat(opponents="random")):
            env.reset(seed=seed)
        view = Game(seed=seed).view()
        Game.sample(view, seed)
        belief(view)
        for name in BOTS:
            make_agent(name, seed).act(view)
    assert (random.getstate(), str(np.random.get_state())) == before


def test_deals_are_uniform():
    stats, games = pytest.importorskip("scipy.stats"), 12_000
    batch = BatchEnv(games)
    first_players = batch.reset(seed=0).player
    truth = STATE_LAYOUT.split(batch.state())
    middle = truth["all_middle"][:, :9].argmax(axis=2)
    copies = np.rint(3 * truth["all_hands"][:, :3]).astype(int)
    chances = [stats.chisquare(np.bincount(first_players)).pvalue]
    chances += [stats.chisquare(np.bincount(place)).pvalue for place in middle.T]
    expected = games * stats.hypergeom(36, 3, 9).pmf(range(4))
    for held in copies.reshape(games, -1).T:
        chances.append(stats.chisquare(np.bincount(held), expected).pvalue)
    pairs = np.bincount(12 * middle[:, 0] + middle[:, 8])
    chances.append(stats.chisquare(pairs, (games * (9 - 3 * np.eye(12)) / 1260).ravel()).pvalue)
    chances.append(stats.chisquare(np.bincount(12 * first_players + middle[:, 0])).pvalue)
    assert min(chances) > 0.001 / len(chances)


def test_a_game_starts_on_a_given_deal():
    deal = Game(seed=5).deal
    assert isinstance(deal, Deal)
    assert Game(deal=deal).view() == Game(seed=5).view()
