"""`scorer-v2` is the same in every environment, with the shipped reader or another."""

import copy
import json
import pickle

import numpy as np
import pytest
from sb3_contrib import MaskablePPO

from tests.support.playing import SOME_TABLES, arguments_for
from tests.support.recorded import SAMPLE, played
from trio_env import INPUTS, TABLES, BatchEnv, Game, TrajectoryCollector, make_agent, trio_v0
from trio_env.arena import evaluate
from trio_env.engine.state import RECENT_EVENTS
from trio_env.records import read_arrays
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.sb3 import TrioVecEnv, as_agent

SHIPPED = INPUTS["scorer-v2"]
OTHER = SHIPPED.with_reader(SAMPLE.parent / "reading-v1.safetensors")


def some_action(mask):
    """Legal, and poor enough for long games."""
    return (np.roll(mask, -3, -1).argmax(-1) + 3) % 35


@pytest.mark.parametrize("inputs", [SHIPPED, OTHER], ids=["shipped", "other"])
@pytest.mark.parametrize("table", SOME_TABLES)
def test_records_and_the_aec_env_give_what_a_single_view_does(table, inputs):
    record = played(table, agent="forgetful")
    expected = np.array([inputs.encode(view) for view, _ in record.decisions()])
    arrays = read_arrays([record], inputs)
    assert np.array_equal(arrays.observations, expected)
    for seat, episode in enumerate(record.episodes(inputs)):
        assert np.array_equal(episode.observations, expected[arrays.seats == seat])
    env = trio_v0.env(**arguments_for(table), observation=inputs)
    env.reset(options=vars(record.deal))
    for row, action in zip(expected, record.moves, strict=True):
        assert np.array_equal(env.last()[0]["observation"], row)
        env.step(action)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_gives_it_from_game_to_game_and_so_does_its_copy(threads):
    arguments = dict(num_players=4, teams=True, observation="scorer-v2", max_turns=25)
    batch, env = BatchEnv(3, **arguments, threads=threads), trio_v0.env(**arguments)
    now, champion, games = batch.reset(seed=4), make_agent("champion-v2"), 0
    env.reset(seed=4)
    for move in range(150):
        view = env.unwrapped.view(env.agent_selection)
        assert np.array_equal(now.observation[0], SHIPPED.encode(view))
        assert np.array_equal(
            champion.probabilities(batch.views())[0], champion.probabilities(view)
        )
        actions = some_action(now.action_mask)
        batch = pickle.loads(pickle.dumps(batch)) if move == 50 else batch
        now = batch.step(actions)
        env.step(actions[0])
        if now.terminated[0] or now.truncated[0]:
            env.reset()
            games += 1
    assert games >= 2


def test_rollouts_in_a_batch_go_on_from_the_views_history():
    record = played(agent="forgetful")
    view = record.replay(len(record.moves) - 6).view()
    assert len(view.history) > RECENT_EVENTS
    batch = BatchEnv(64, observation="scorer-v2")
    rows = batch.reset(seed=0, view=view, reading=True).observation
    assert (rows == SHIPPED.encode(view)).all()
    assert (OTHER.encode(batch.views()) == OTHER.encode(view)).all()
    hidden = batch.state()
    for arguments in ({"reading": True}, {"view": view, "reading": "absent.safetensors"}):
        with pytest.raises((ValueError, OSError), match=r"needs a view|absent"):
            batch.reset(seed=0, **arguments)
    assert np.array_equal(batch.state(), hidden)
    batch.reset(seed=0, view=view)
    assert not np.array_equal(batch.state(), hidden)


def sums_of(table):
    """Over a whole game, with weights that tell the columns apart."""
    rows = read_arrays([played(table, agent="forgetful")], SHIPPED).observations
    return rows.sum(0, np.float64) @ (1 + np.sin(np.arange(SHIPPED.size)))


def test_the_inputs_are_pinned_on_every_table():
    pins = json.loads((SAMPLE.parent / "inputs-v1.json").read_text())["scorer-v2"]
    assert {table: sums_of(table) for table in TABLES} == pytest.approx(pins, rel=1e-6)


def test_a_seat_that_sees_only_its_own_moves_misses_nothing():
    arguments = dict(num_players=6, observation=OTHER, opponents="forgetful", seed=0)
    env = TrioVecEnv(1, **arguments, max_turns=40, render_mode="ansi")
    seen = env.reset()
    for _ in range(40):
        assert np.array_equal(seen[0], OTHER.encode(env._view(0)))
        seen = env.step(some_action(env.action_masks()))[0]
    collector = TrajectoryCollector(1, **arguments)
    (trajectory,) = collector.collect(lambda _, mask, __: some_action(mask))
    assert trajectory.observations.shape[1:] == (OTHER.size,)


def test_a_users_network_on_the_champions_inputs_plays_as_the_champion():
    champion = make_agent("champion-v2")
    network = champion.policy.network()
    mine = NetworkAgent(
        lambda rows: network.step(rows, None, None)[0], "scorer-v2", temperature=0.25
    )
    results = [evaluate(agent, "bayes", "spicy-4-teams", 20) for agent in (champion, mine)]
    assert results[0].ci95 == results[1].ci95


def test_an_sb3_model_plays_with_the_reader_that_it_trained_with():
    models = [
        MaskablePPO("MlpPolicy", TrioVecEnv(2, observation=inputs), seed=0, device="cpu")
        for inputs in (SHIPPED, OTHER)
    ]
    view = played().replay(10).view()
    first, second = (copy.deepcopy(as_agent(one, greedy=False)) for one in models)
    assert not np.array_equal(first.probabilities(view), second.probabilities(view))


def test_other_inputs_take_no_reader():
    with pytest.raises(ValueError, match="'odds' read no choices"):
        INPUTS["odds"].with_reader(SAMPLE)
    assert not np.array_equal(*(one.encode(Game(seed=0).view()) for one in (SHIPPED, OTHER)))
