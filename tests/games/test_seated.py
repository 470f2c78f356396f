"""The agent that was named is the one that plays, and none is mixed up with another."""

import copy
import os
import pickle
import random
import shutil
import warnings
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from tests.envs.support import SEATED, STEPPED, Collector, Sb3, Single, Vector, last_legal
from trio_env import BatchAgent, Settings, TrajectoryCollector, make_agent
from trio_env.engine.state import FORFEIT
from trio_env.games.seated import FORFEITED, AgentError, SeatedGames
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.sb3 import TrioVecEnv

SAMPLES = Path(__file__).parents[1] / "samples" / "training-v1"


class Follower:
    """Fails unless it is shown all the moves of one seat of one game, and no others."""

    def __init__(self, seed=None):
        self.rng, self.seat, self.history, self.moves = random.Random(seed), None, (), 0

    def act(self, view):
        if view.moves_made:
            assert (view.seat, view.moves_made) == (self.seat, self.moves)
            assert view.history[: len(self.history)] == self.history
        self.seat, self.history, self.moves = view.seat, view.history, view.moves_made + 1
        return self.rng.choice(view.legal_actions)


class Counting:
    shareable = True

    def __init__(self):
        self.seats, self.failure = Counter(), None

    def act(self, view):
        if self.failure:
            raise self.failure
        self.seats[view.seat] += 1
        return view.legal_actions[0]


class Remembering(BatchAgent):
    def act_batch(self, views):
        moves = views.memory(self, 0)
        assert (moves == views.moves_made).all()
        assert [view.seat for view in views] == views.seat.tolist()
        views.remember(self, moves + 1)
        return ((1 + views.random(35)) * views.action_mask).argmax(1)


@pytest.mark.parametrize("driver", SEATED)
@pytest.mark.parametrize("maker", [Follower, lambda seed: Follower(seed), f"{__name__}:Follower"])
def test_each_seat_of_each_game_has_its_own_seeded_instance(driver, maker):
    first, second = (driver(opponents=maker, max_turns=9) for _ in range(2))
    played = first.play()
    assert played == second.play()
    assert driver is Collector or played == first.play() != first.play(seed=1)


def test_a_vector_env_with_a_list_of_seeds_seeds_its_agents_as_the_single_env_does():
    vector, single = Vector(opponents=Follower), Single(opponents=Follower)
    vector.reset([4, 5, 6])
    single.reset(5)
    for _ in range(10):
        np.testing.assert_array_equal(vector.step()[1], single.step())


@pytest.mark.parametrize("driver", SEATED)
def test_an_object_is_used_live_with_a_warning_if_it_may_mix_seats_up(driver):
    class Stateless:
        def act(self, view):
            return view.legal_actions[0]

    agent = Counting()
    with warnings.catch_warnings(action="error"):
        driver(opponents=Stateless()).play()
        driver(opponents=agent).play()
    assert agent.seats.keys() == {1, 2}
    agent.shareable = False
    with pytest.warns(UserWarning, match="one Counting object plays several seats"):
        driver(opponents=agent).play()


@pytest.mark.parametrize("driver", SEATED)
def test_an_overridden_act_is_the_one_that_plays(driver):
    class Mine(type(make_agent("memory")), Counting):
        act = Counting.act

    subclassed, patched, counter = Mine(), make_agent("bayes"), Counting()
    Counting.__init__(subclassed)
    patched.act, patched.shareable = counter.act, True
    driver(opponents=[subclassed, patched]).play()
    assert (subclassed.seats.keys(), counter.seats.keys()) == ({1}, {2})


def test_one_batch_agent_keeps_a_memory_for_each_seat_of_each_environment():
    agent = Remembering()
    drivers = [driver(opponents=agent, max_turns=7) for driver in STEPPED]
    for seed, driver in enumerate(drivers):
        driver.reset(seed)
    for driver in drivers * 25:
        driver.step()
    assert Collector(opponents=agent).play() == Collector(opponents=Remembering()).play()


@pytest.mark.parametrize("driver", STEPPED)
def test_new_opponents_take_their_seats_at_the_next_deal(driver):
    old, driver = Counting(), driver(max_turns=9)
    driver.reset()
    driver.env.set_opponents(old)
    driver.step()
    assert not old.seats
    for _ in range(20):
        driver.step()
    assert old.seats
    driver.env.set_opponents(Follower)  # it fails if it joins a game under way
    for _ in range(20):
        driver.step()
    old.seats.clear()
    driver.play()
    assert not old.seats and driver.env.opponents is Follower
    driver.reset(options={"opponents": old})
    for _ in range(6):
        driver.step()
    assert old.seats


@pytest.mark.parametrize("driver", SEATED)
@pytest.mark.parametrize(
    ("opponents", "message"),
    [
        ("nobody", "unknown agent"),
        (["memory"] * 3, "each of the 2 opponents"),
        ({"mine": Counting()}, "weight"),
        ({"memory": 0}, "above 0"),
        (object(), "act"),
    ],
)
def test_refused_opponents_leave_the_old_ones_seated(driver, opponents, message):
    changed = driver(opponents="random")
    with pytest.raises(ValueError, match=message):
        changed.env.set_opponents(opponents)
    assert changed.play() == driver(opponents="random").play()


def test_a_mix_is_drawn_by_its_weights_and_each_ending_names_the_draw():
    rival, mate = Counting(), Counting()
    env = TrioVecEnv(
        400,
        observation="table",
        max_turns=1,
        tables={"simple-4-teams": 1, "nana-2": 3},
        opponents={"random": 3, rival: 1, "memory": 0},
        partner={mate: 1, "random": 1},
        seed=0,
    )
    env.reset()
    endings = [
        info for _ in range(6) for info in env.step(last_legal(env.action_masks()))[3] if info
    ]
    teams = [info for info in endings if info["table"] == "simple-4-teams"]
    assert np.mean([info["opponent"] is rival for info in endings]) == pytest.approx(0.25, abs=0.05)
    assert np.mean([info["partner"] is mate for info in teams]) == pytest.approx(0.5, abs=0.1)
    assert 0.1 < len(teams) / len(endings) < 0.3
    assert {info["partner"] for info in endings if info["table"] == "nana-2"} == {None}
    assert (rival.seats.keys(), mate.seats.keys()) == ({1, 3}, {2})


def test_naming_a_policys_path_again_loads_its_new_weights(tmp_path):
    driver = Sb3(
        opponents=shutil.copy(SAMPLES / "mlp.safetensors", path := tmp_path / "x.safetensors")
    )
    before = driver.play()
    os.replace(shutil.copy(SAMPLES / "recurrent.safetensors", tmp_path / "new"), path)
    assert driver.play() == before
    driver.env.set_opponents(path)
    assert driver.play() == Sb3(opponents=SAMPLES / "recurrent.safetensors").play() != before


WEIGHTS = {}  # stands for a file that a factory loads


def load_weights():
    weights = WEIGHTS["now"].copy()
    return NetworkAgent(lambda rows: np.tile(weights, (len(rows), 1)), "table")


@pytest.mark.parametrize("driver", SEATED)
@pytest.mark.parametrize("factory", [load_weights, f"{__name__}:load_weights"])
def test_a_factory_that_is_named_again_is_called_again(driver, factory):
    table, WEIGHTS["now"] = {"num_players": 4, "teams": True}, np.arange(35.0)
    old, partnered, renamed = (driver(**table, opponents=factory) for _ in range(3))
    WEIGHTS["now"] = -np.arange(35.0)
    partnered.env.set_partner(None)
    renamed.env.set_opponents(factory)
    assert renamed.play() == driver(**table, opponents=factory).play() != (before := old.play())
    assert partnered.play() == before


@pytest.mark.parametrize("driver", SEATED)
def test_what_was_given_can_be_read_but_not_changed_in_place(driver):
    env = driver(num_players=4, teams=True, opponents=(given := ["memory", "random"])).env
    env.set_partner({"bayes": 1})
    given[0] = "nobody"
    read = pickle.loads(pickle.dumps([env.opponents, env.partner]))  # as from a worker
    assert read == [["memory", "random"], {"bayes": 1}]
    with pytest.raises(TypeError, match="set_opponents"):
        env.opponents[0] = "bayes"
    with pytest.raises(TypeError, match="set_partner"):
        env.partner.update(memory=1)
    env.set_partner(env.partner | {"memory": 2})
    assert env.partner == {"bayes": 1, "memory": 2}


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_a_gymnasium_vector_env_passes_on_a_call(mode):
    envs, agent = gymnasium.make_vec("trio_env:Trio-v0", 2, mode), Counting()
    assert envs.call("set_opponents", agent) == (None, None)
    envs.reset(seed=0, options={"first_player": 1})
    assert agent.seats


def test_past_opponents_are_let_go():
    driver = Sb3()
    for _ in range(10):
        driver.env.set_opponents(make_agent("random"))
        driver.play(steps=1)
    assert len(driver.env._games.agents) <= 3


@pytest.mark.parametrize("driver", STEPPED)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_with_what_its_agents_remember(driver, duplicate):
    original = driver(opponents=[Follower, Remembering()], max_turns=20)
    original.play(steps=5)
    twin = duplicate(original)
    for _ in range(20):
        np.testing.assert_array_equal(twin.step(), original.step())


@pytest.mark.parametrize("driver", STEPPED)
@pytest.mark.parametrize("failure", [ZeroDivisionError(), KeyboardInterrupt()])
def test_after_an_opponent_fails_only_a_reset_goes_on(driver, failure):
    agent = Counting()
    driver = driver(opponents=agent)
    played = driver.play()
    agent.failure = failure
    with pytest.raises((AgentError, KeyboardInterrupt)):
        for _ in range(4):
            driver.step()
    agent.failure = None
    with pytest.raises(RuntimeError, match=r"half done: call reset\(\)"):
        driver.step()
    assert driver.play() == played


def test_a_partial_reset_does_not_mend_a_failed_step():
    agent = Counting()
    driver = Vector(opponents=agent)
    driver.reset()
    agent.failure = ZeroDivisionError()
    with pytest.raises(AgentError, match=r"'Counting' failed at move \d+.*ZeroDivisionError"):
        driver.play()
    with pytest.raises(RuntimeError, match="half done"):
        driver.reset(options={"reset_mask": np.array([True, False, False])})


def test_a_failed_collection_is_played_again():
    agent = Counting()
    driver, agent.failure = Collector(opponents=agent), ZeroDivisionError()
    with pytest.raises(AgentError):
        driver.play()
    agent.failure = None
    assert driver.play() == Collector(opponents=agent).play()


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (lambda views: [34] * len(views), "no swap is under way"),
        (lambda views: [99] * len(views), "not a whole number"),
        (lambda views: [0] * (len(views) + 1), "one for each row"),
    ],
)
def test_a_batch_agents_bad_actions_are_put_down_to_it(actions, message):
    class Broken(BatchAgent):
        act_batch = staticmethod(actions)

    with pytest.raises(AgentError, match=f"'Broken' failed.*{message}"):
        Vector(opponents=Broken()).play()


@pytest.mark.parametrize(
    ("seated", "learners"),
    [
        ({"opponents": "memory"}, [0, 2]),
        ({"opponents": "memory", "partner": "random"}, [0]),
        ({"partner": "random"}, [0, 1, 3]),
    ],
)
def test_a_collectors_policy_plays_the_seats_that_have_no_agent(seated, learners):
    asked = set()
    collector = TrajectoryCollector(2, 4, teams=True, max_turns=8, seed=0, **seated)
    trajectories = collector.collect(
        lambda _, masks, seats: asked.update(seats) or last_legal(masks)
    )
    assert [one.seat for one in trajectories] == 2 * learners == 2 * sorted(asked)


def test_a_collector_meets_its_opponents_as_the_gymnasium_env_does():
    collector = TrajectoryCollector(2, opponents="bayes", seed=3, trio_reward=0.25)
    ours = collector.collect(lambda _, masks, __: last_legal(masks))[0]
    env = gymnasium.make("trio_env:Trio-v0", opponents="bayes", trio_reward=0.25)
    np.testing.assert_array_equal(env.reset(seed=3)[0]["observation"], ours.observations[0])
    steps = [env.step(action) for action in ours.actions]
    np.testing.assert_array_equal([one[0]["observation"] for one in steps], ours.observations[1:])
    np.testing.assert_allclose([one[1] for one in steps], ours.rewards)
    assert steps[-1][2] and steps[-1][4]["payoff"] == ours.payoff


@pytest.mark.parametrize("answer", [34, 99, -1, None, "3", 1.5])
@pytest.mark.parametrize("in_batches", [False, True])
def test_an_answer_that_is_no_legal_action_can_forfeit_its_game_alone(answer, in_batches):
    answers = iter([0, answer, 1])

    class One:
        def act(self, view):
            return next(answers)

    class Many(BatchAgent):
        def act_batch(self, views):
            return list(answers)

    games = SeatedGames(3, [Settings()], [Many if in_batches else One], illegal_action="forfeit")
    games.agent_of[:] = 0
    games.deal(games.all, np.arange(3, dtype=np.uint64))
    loser = games.public["player"][1]
    assert games.move_agents()[1].tolist() == [0, FORFEITED, 1]
    assert games.over.tolist() == [False, True, False]
    assert games.payoffs(games.all)[1, loser] == -1
    with pytest.raises(AgentError):  # an exception, or too few actions
        games.move_agents()
    games.forfeit(np.array([2]))
    assert (games.public["ending"] == FORFEIT).tolist() == [False, True, True]
