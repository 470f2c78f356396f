"""Threads change no game, last from step to step, and never run a user's code."""

import multiprocessing
import threading
import time

import numpy as np
import pytest

from tests.envs.support import COPIERS, SEATED, Collector, Sb3, Vector, last_legal
from tests.games.test_seated import SAMPLES, Follower, Remembering
from trio_env import BatchAgent, BatchEnv, Settings, make_agent
from trio_env._util.processes import usable_cores
from trio_env._util.threads import share, threads_worth
from trio_env.agents.bayes import BayesBot
from trio_env.games import many
from trio_env.games.seated import SeatedGames
from trio_env.toolkits.sb3 import TrioVecEnv

MANY = [Vector, Sb3, Collector]


@pytest.mark.parametrize("driver", MANY)
@pytest.mark.parametrize(
    "opponents",
    [
        "memory",
        "champion",
        ["bayes", "forgetful"],
        ["champion", SAMPLES / "recurrent.safetensors"],
        {"memory": 1, Follower: 1, Remembering: 1},
    ],
)
def test_no_number_of_threads_changes_a_game(eager_threads, driver, opponents):
    games = {driver(opponents=opponents, max_turns=9, threads=n).play(steps=8) for n in (1, 3)}
    assert len(games) == 1


@pytest.mark.parametrize("observation", ["recall", "odds", "scorer-v2", "events-v1"])
def test_no_way_of_cutting_a_batch_changes_an_observation(eager_threads, monkeypatch, observation):
    def play(threads):
        tables = ["simple-4-teams", "nana-2"]
        vec = TrioVecEnv(9, observation=observation, tables=tables, seed=0, threads=threads)
        batch = BatchEnv(9, observation=observation, threads=threads)
        seen, now = [vec.reset()], batch.reset(seed=0)
        for _ in range(12):
            now = batch.step(last_legal(now.action_mask))
            seen += [vec.step(last_legal(vec.action_masks()))[0], now.observation.copy()]
        assert all(map(vec.observation_space.contains, seen[-2]))
        np.testing.assert_array_equal(seen[-2][8], vec.inputs.encode(vec._view(8)))
        return np.array(seen)

    whole = play(1)
    monkeypatch.setattr(many, "VIEWS_AT_ONCE", 2)
    np.testing.assert_array_equal(play(3), whole)


@pytest.mark.parametrize("driver", SEATED)
@pytest.mark.parametrize("table", ["simple-3", "spicy-6-teams"])
def test_memory_plays_the_same_moves_in_its_kernel_as_when_it_is_asked(driver, table):
    def play(memory):
        one = driver(table=table, opponents=memory, observation="events-v1", max_turns=80)
        return one.play(steps=70)

    assert play("memory") == play(make_agent("memory"))


@pytest.mark.parametrize("threads", [1, 3])
def test_agents_that_play_whole_games_keep_their_histories(eager_threads, threads):
    def histories(advance):
        games = SeatedGames(12, [Settings(max_turns=150)], ["memory", "random"], threads=threads)
        games.agent_of[:, :3] = np.arange(12)[:, None] % 4 > np.arange(3)
        games.deal(games.all, np.arange(12, dtype=np.uint64))
        while not games.over.all():
            advance(games)
        return games.histories(games.all)

    whole = histories(SeatedGames.advance)
    assert whole.shape[1] > 96
    np.testing.assert_array_equal(whole, histories(SeatedGames.move_agents))


class Watched(BatchAgent):
    def __init__(self):
        self.threads = set()

    def act_batch(self, views):
        self.threads.add(threading.get_ident())
        return BayesBot.act_batch(self, views)


@pytest.mark.parametrize("driver", MANY)
def test_a_users_code_runs_only_on_the_callers_thread(eager_threads, driver):
    class Subclass(Watched, BayesBot):
        pass

    own, subclassed, patched, spy = Watched(), Subclass(), make_agent("bayes"), Watched()
    patched.act_batch = spy.act_batch
    driver(num_players=4, opponents=[own, subclassed, patched], threads=3).play(steps=6)
    assert own.threads == subclassed.threads == spy.threads == {threading.get_ident()}


def test_built_in_opponents_are_shared_among_threads_that_last(eager_threads, monkeypatch):
    threads, act_batch = [], BayesBot.act_batch

    def noting(agent, views):
        threads.append(threading.current_thread())
        return act_batch(agent, views)

    monkeypatch.setattr(BayesBot, "act_batch", noting)
    Sb3(opponents="bayes", threads=2).play()
    others = [thread for thread in threads if thread is not threading.current_thread()]
    assert 0 < len(set(others)) < len(others) / 2
    assert all(thread.is_alive() for thread in others)


def test_a_small_batch_stays_on_the_callers_thread():
    assert threads_worth(255, 16, "heavy") == threads_worth(2047, 16, "light") == 1
    assert threads_worth(10**6, 256, "light") == min(usable_cores(), 256)
    assert share(lambda _: threading.get_ident(), 255, 1) == [threading.get_ident()]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_waits_for_the_other_threads(eager_threads, failing):
    done = []

    def work(part):
        if part.start == failing:
            raise KeyboardInterrupt
        time.sleep(0.02)
        done.append(part.start)

    with pytest.raises(KeyboardInterrupt):
        share(work, 3, 3)
    assert len(done) == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_copy_and_a_forked_child_go_on_alike(eager_threads):
    original = Sb3(opponents="bayes", threads=3)
    original.play(steps=3)
    steps = [duplicate(original).step() for duplicate in COPIERS]
    if "fork" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("fork")
        here, there = context.Pipe()
        child = context.Process(target=lambda: there.send(original.step()), daemon=True)
        child.start()
        assert here.poll(60)
        steps.append(here.recv())
        child.join()
    assert (np.array(steps) == original.step()).all()


@pytest.mark.parametrize("driver", MANY)
@pytest.mark.parametrize("threads", [0, 1.5, 257])
def test_an_impossible_number_of_threads_is_refused(driver, threads):
    with pytest.raises(ValueError, match="threads must be a whole number from 1 to 256"):
        driver(threads=threads)
