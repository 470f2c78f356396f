"""Agents for a whole batch, and batches that start from a view."""

import pickle

import numpy as np
import pytest

from tests.envs.support import Vector
from tests.knowledge.test_leaks import twin_games
from tests.support.playing import SOME_TABLES, arguments_for, make_game
from trio_env import INPUTS, STATE_LAYOUT, BatchAgent, BatchEnv, Game, make_agent, observe


@pytest.mark.parametrize("name", ["bayes", "champion"])
def test_a_batch_gives_agents_the_views_that_a_game_would(name):
    batch, game = BatchEnv(3, observation="odds"), Game(seed=0)
    now, agent = batch.reset(seed=0), make_agent(name)
    while not game.over:
        views = batch.views()
        np.testing.assert_array_equal(views.observe("odds"), now.observation)
        np.testing.assert_array_equal(views.action_mask, now.action_mask)
        assert views[0] == game.view()
        for inputs in INPUTS.values():
            np.testing.assert_array_equal(inputs.encode(views)[0], inputs.encode(game.view()))
        actions = agent.act_batch(views)
        assert actions.tolist() == agent.act_batch(batch.views()).tolist()
        game.step(actions[0])
        now = batch.step(actions)
    assert now.terminated[0]


def test_the_champions_probabilities_come_for_a_whole_batch():
    batch, champion = BatchEnv(4), make_agent("champion")
    batch.reset(seed=0)
    chances = champion.probabilities(batch.views())
    np.testing.assert_allclose(chances.sum(1), 1)
    np.testing.assert_allclose(chances[0], champion.probabilities(Game(seed=0).view()))


def test_a_memory_lasts_for_one_game_and_must_keep_its_shape():
    batch, agent = BatchEnv(2, max_turns=2), object()
    batch.reset(seed=0)
    for _ in range(20):
        views = batch.views()
        np.testing.assert_array_equal(
            count := views.memory(agent, [0.5]), views.moves_made[:, None] + 0.5
        )
        views.remember(agent, count + 1)
        batch.step(views.action_mask.argmax(1))
    with pytest.raises(ValueError, match=r"shape \(2, 1\)"):
        views.remember(agent, count[0])


@pytest.mark.parametrize("table", SOME_TABLES)
def test_a_batch_from_a_view_fits_it_and_varies_the_rest(table):
    game, bot = Game(table, seed=1), make_agent("memory", 0)
    for _ in range(7):
        game.step(bot.act(game.view()))
    batch = BatchEnv(30, **arguments_for(table))
    now, states = batch.reset(seed=0, view=game.view()), batch.state()
    assert (now.observation == observe(game.view())["observation"]).all()
    assert (now.player == game.player).all() and not now.rewards.any()
    assert len(np.unique(states[:, STATE_LAYOUT["all_hands"]], axis=0)) > 20
    ended = np.zeros(30, bool)
    while not ended.all():
        ended |= batch.step(bot.act_batch(batch.views())).terminated
    batch.reset(seed=0, view=game.view())
    np.testing.assert_array_equal(batch.state(), states)
    batch.reset(view=game.view())
    assert (batch.state() != states).any()


def test_a_view_of_another_table_is_refused():
    with pytest.raises(ValueError, match="view is of spicy-4, and this batch of simple-3"):
        BatchEnv(2).reset(view=Game("spicy-4").view())


def everything_in(views):
    """Pickling reaches all that the views hold, so no hidden card can ride along."""
    return pickle.dumps(views), *(inputs.encode(views).tobytes() for inputs in INPUTS.values())


@pytest.mark.parametrize("table", ["simple-3", "spicy-4-teams"])
def test_nothing_in_a_batch_from_a_view_tells_twin_games_apart(table):
    compared = 0
    for deal, twin_deal, pairs in twin_games(table, 0):
        games = make_game(table, deal), make_game(table, twin_deal)
        batches = [BatchEnv(2, **arguments_for(table)) for _ in games]
        for pair in pairs[:12]:
            for game, batch, move in zip(games, batches, pair, strict=True):
                game.step(move)
                batch.reset(seed=0, view=game.view(0))
            assert games[0].hands != games[1].hands or games[0].middle != games[1].middle
            np.testing.assert_array_equal(batches[0].state(), batches[1].state())
            compared += 1
    assert compared >= 5


class Witness(BatchAgent):
    def __init__(self, moves):
        self.moves, self.given = moves, []

    def act_batch(self, views):
        self.given.append((pickle.dumps(views[0]), *everything_in(views)))
        return [next(self.moves)] * len(views)


class Scripted(BatchAgent):
    def __init__(self, moves):
        self.moves = moves

    def act_batch(self, views):
        return [next(self.moves)] * len(views)


@pytest.mark.parametrize("table", ["simple-3", "spicy-4-teams"])
def test_nothing_that_a_seated_batch_agent_gets_tells_twin_games_apart(table):
    def given(deal, moves):
        script, others = iter(moves), int(table.split("-")[1]) - 2 - table.endswith("teams")
        witness, partner = Witness(script), Scripted(script) if table.endswith("teams") else None
        seated = {"opponents": [witness, *[Scripted(script)] * others], "partner": partner}
        env = Vector(**arguments_for(table), **seated).env
        with pytest.raises((StopIteration, ValueError), match=r"^$|StopIteration"):
            env.reset(seed=0, options=deal)
            while True:
                env.step([next(script)] * 3)
        return witness.given

    for deal, twin_deal, pairs in twin_games(table, 1):
        moves, twin_moves = zip(*pairs, strict=True)
        assert (real := given(deal, moves)) and real == given(twin_deal, twin_moves)
