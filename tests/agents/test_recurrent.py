"""An agent with a memory or a reader answers the same however often it is asked."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.playing import arguments_for
from tests.support.recorded import played
from trio_env import INPUTS, BatchAgent, BatchEnv, Game, make_agent
from trio_env.agents.recurrent import RecurrentAgent
from trio_env.toolkits.agent import NetworkAgent

TABLES = ["simple-3", "spicy-4-teams"]


class Echo(RecurrentAgent):
    """Its logits depend on every observation that its seat has had, and on their order."""

    def __init__(self, inputs="table"):
        super().__init__(0, 1.0)
        self.inputs, self.steps = INPUTS[inputs], 0
        self.weights = np.random.default_rng(0).normal(size=(self.inputs.size, 35)) / 30

    def blank_memory(self):
        return np.zeros(35)

    def step(self, views, memory):
        self.steps += len(views)
        memory = np.roll(memory, 1, 1) + self.inputs.encode(views) @ self.weights
        return np.sin(memory), memory


class Tally(BatchAgent):
    """A user's agent, whose memory depends on its own random draws."""

    def probabilities(self, views):
        views.remember(self, total := views.memory(self, [0.0]) + views.random())
        return total

    def act_batch(self, views):
        self.probabilities(views)
        return views.action_mask.argmax(1)


def reader():
    return NetworkAgent(lambda rows: rows @ Echo("scorer-v2").weights, "scorer-v2")


def same(first, second):
    np.testing.assert_allclose(first, second, atol=1e-9)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("make", [Echo, Tally, reader, lambda: Echo("scorer-v2")])
def test_a_batch_may_ask_twice_or_now_and_then(make, table):
    always, seldom = (BatchEnv(3, **arguments_for(table), max_turns=30) for _ in range(2))
    always.reset(seed=0), seldom.reset(seed=0)
    agent, bot, kept = make(), make_agent("random"), []
    for move in range(150):
        expected = agent.probabilities(always.views())
        if move % 47 in (3, 45):
            agent.act_batch(seldom.views())
            same(agent.probabilities(seldom.views()), expected)
            kept.append((seldom.views(), expected))
        actions = bot.act_batch(always.views())
        always.step(actions), seldom.step(actions)
    for views, expected in reversed(kept):
        same(agent.probabilities(views), expected)


def test_an_agent_that_is_asked_about_every_move_replays_none():
    agent, views = Echo(), [view for view, _ in played("spicy-4-teams").decisions()]
    for view in views * 2:
        agent.act(view)
    assert agent.steps == 2 * len(views)


@pytest.mark.parametrize("table", TABLES)
def test_single_views_may_come_in_any_order_from_any_thread(table):
    views = [view for seed in range(2) for view, _ in played(table, seed).decisions()]
    in_order, agent = Echo(), Echo()
    expected = np.array([in_order.probabilities(view) for view in views])
    order = np.random.default_rng(0).integers(len(views), size=30).repeat(2)
    with ThreadPoolExecutor(2) as pool:
        same(list(pool.map(agent.probabilities, [views[at] for at in order])), expected[order])
    same(pickle.loads(pickle.dumps(agent)).probabilities(views[-1]), expected[-1])


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("inputs", ["odds", "scorer-v2"])
def test_games_that_start_from_a_view_go_on_from_its_past(table, inputs):
    agent, bot, record = Echo(inputs), make_agent("random"), played(table, agent="forgetful")
    for view, _ in list(record.decisions())[:45]:
        expected = agent.probabilities(view)
    same(Echo(inputs).probabilities(Game.sample(view, 0).view()), expected)
    batch = BatchEnv(2, **arguments_for(table))
    batch.reset(seed=0, view=view)
    same(agent.probabilities(batch.views()), [expected] * 2)
    for _ in range(12):
        batch.step(bot.act_batch(batch.views()))
        same(agent.probabilities(batch.views())[1], Echo(inputs).probabilities(batch.views()[1]))


def test_a_memory_that_cannot_catch_up_is_refused():
    batch = BatchEnv(1)
    batch.reset(seed=0)
    batch.step([0])
    with pytest.raises(ValueError, match="missed earlier moves"):
        batch.views().memory("a name", 0)
