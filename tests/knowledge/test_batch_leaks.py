"""Twin games, as in test_leaks.py, through the calls that serve many games at once."""

import contextlib
import pickle

import numpy as np
import pytest

from tests.knowledge.test_leaks import twin_games
from tests.support.playing import BOTS, LEVELS, arguments_for
from trio_env import INPUTS, BatchAgent, BatchEnv, Deal, TrajectoryCollector, make_agent
from trio_env.envs.batch import _STAY
from trio_env.games.many import Games
from trio_env.games.seated import AgentError
from trio_env.registry import CHAMPIONS


class OutOfMoves(Exception):
    pass


class Script(BatchAgent):
    """Plays every seat of one game."""

    def __init__(self, moves):
        self.moves = list(moves)

    def act_batch(self, views=None):
        if not self.moves:
            raise OutOfMoves
        return [self.moves.pop(0)]


@contextlib.contextmanager
def until_the_script_ends():
    with pytest.raises((OutOfMoves, AgentError)) as caught:
        yield
    assert isinstance(caught.value.__cause__ or caught.value, OutOfMoves)


def from_a_batch(table, deal, script, level):
    batch, given = BatchEnv(1, **arguments_for(table), observation=level, trio_reward=0.3), []
    bots = [make_agent(name) for name in (*BOTS, *CHAMPIONS)]
    batch.reset(seed=0)
    batch._games.set_up(0, Deal(**deal))
    now = batch._run(np.array([_STAY]))
    while script.moves:
        if now.player[0] == 0:
            views = batch.views()
            inputs = [each.encode(views) for each in INPUTS.values()]
            given.append(pickle.dumps((now, views, inputs, [bot.act_batch(views) for bot in bots])))
        now = batch.step(script.act_batch())
    return given


def from_a_collector(table, deal, script, level):
    seated = {"opponents": script, "partner": script if "-teams" in table else None}
    collector = TrajectoryCollector(1, **arguments_for(table), observation=level, **seated)
    games, given = collector._games, []
    games.deal = lambda *_: games.set_up(0, Deal(**deal))

    def policy(*arguments):
        given.append(pickle.dumps(arguments))
        return script.act_batch()

    with until_the_script_ends():
        given.append(pickle.dumps(collector.collect(policy)))
        script.act_batch()
    return given


def from_the_sb3_env(table, deal, script, level):
    from trio_env.toolkits.sb3 import TrioVecEnv

    arguments = arguments_for(table) | {"observation": level, "trio_reward": 0.3, "seed": 0}
    env, given = TrioVecEnv(1, **arguments, opponents=script), []
    env.set_options(deal)
    with until_the_script_ends():
        given.append(pickle.dumps((env.reset(), env.action_masks())))
        while True:
            *arrays, infos = env.step(script.act_batch())
            info = infos[0] | {"opponent": None}  # that is the script, with the others' offers
            given.append(pickle.dumps((arrays, info, env.action_masks())))
    return given


def compare_twins(source, table, level):
    """Whether seat 0 was given the same in both games, for each of its moves."""
    alike = []
    for deal, twin_deal, pairs in twin_games(table, 0):
        moves, twin_moves = zip(*pairs, strict=True)
        real = source(table, deal, Script(moves), level)
        twin = source(table, twin_deal, Script(twin_moves), level)
        alike += [one == other for one, other in zip(real, twin, strict=True)]
    return alike


SOURCES = [from_a_batch, from_a_collector, from_the_sb3_env]


@pytest.mark.parametrize("level", [*LEVELS, "scorer-v2", "events-v1"])
@pytest.mark.parametrize("table", ["simple-3", "spicy-6", "spicy-4-teams"])
@pytest.mark.parametrize("source", SOURCES)
def test_nothing_tells_twin_games_apart(source, table, level):
    alike = compare_twins(source, table, level)
    assert len(alike) >= 3 and all(alike)


@pytest.mark.parametrize("source", SOURCES)
def test_a_planted_leak_is_caught(source, monkeypatch):
    def with_all_hands(games, indices, *arguments, batch_of=Games.batch_of, **keywords):
        views = batch_of(games, indices, *arguments, **keywords)
        hands = views._records["hands"]
        hands["at_least"] = hands["at_most"] = games.records["state"]["hands"][indices]
        return views

    monkeypatch.setattr(Games, "batch_of", with_all_hands)
    assert not all(compare_twins(source, "spicy-4-teams", "recall"))
