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
from trio_env import BatchAgent, TrajectoryCollector, make_agent
from trio_env.games.seated import AgentError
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


@pytest.mark.parametrize("front", SEATED)
@pytest.mark.parametrize("maker", [Follower, lambda seed: Follower(seed), f"{__name__}:Follower"])
def test_each_seat_of_each_game_has_its_own_seeded_instance(front, maker):
    first, second = (front(opponents=maker, max_turns=9) for _ in range(2))
    played = first.play()
    assert played == second.play()
    assert front is Collector or played == first.play() != first.play(seed=1)


def test_a_vector_env_with_a_list_of_seeds_seeds_its_agents_as_the_single_env_does():
    vector, single = Vector(opponents=Follower), Single(opponents=Follower)
    vector.reset([4, 5, 6])
    single.reset(5)
    for _ in range(10):
        np.testing.assert_array_equal(vector.step()[1], single.step())


@pytest.mark.parametrize("front", SEATED)
def test_an_object_is_used_live_with_a_warning_if_it_may_mix_seats_up(front):
    class Stateless:
        def act(self, view):
            return view.legal_actions[0]

    agent = Counting()
    with warnings.catch_warnings(action="error"):
        front(opponents=Stateless()).play()
        front(opponents=agent).play()
    assert agent.seats.keys() == {1, 2}
    agent.shareable = False
    with pytest.warns(UserWarning, match="one Counting object plays several seats"):
        front(opponents=agent).play()


@pytest.mark.parametrize("front", SEATED)
def test_an_overridden_act_is_the_one_that_plays(front):
    class Mine(type(make_agent("memory")), Counting):
        act = Counting.act

    subclassed, patched, counter = Mine(), make_agent("bayes"), Counting()
    Counting.__init__(subclassed)
    patched.act, patched.shareable = counter.act, True
    front(opponents=[subclassed, patched]).play()
    assert (subclassed.seats.keys(), counter.seats.keys()) == ({1}, {2})


def test_one_batch_agent_keeps_a_memory_for_each_seat_of_each_environment():
    agent = Remembering()
    fronts = [front(opponents=agent, max_turns=7) for front in STEPPED]
    for seed, front in enumerate(fronts):
        front.reset(seed)
    for front in fronts * 25:
        front.step()
    assert Collector(opponents=agent).play() == Collector(opponents=Remembering()).play()


@pytest.mark.parametrize("front", STEPPED)
def test_new_opponents_take_their_seats_at_the_next_deal(front):
    old, front = Counting(), front(max_turns=9)
    front.reset()
    front.env.set_opponents(old)
    front.step()
    assert not old.seats
    for _ in range(20):
        front.step()
    assert old.seats
    front.env.set_opponents(Follower)  # it fails if it joins a game under way
    for _ in range(20):
        front.step()
    old.seats.clear()
    front.play()
    assert not old.seats and front.env.opponents is Follower
    front.reset(options={"opponents": old})
    for _ in range(6):
        front.step()
    assert old.seats


@pytest.mark.parametrize("front", SEATED)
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
def test_refused_opponents_leave_the_old_ones_seated(front, opponents, message):
    changed = front(opponents="random")
    with pytest.raises(ValueError, match=message):
        changed.env.set_opponents(opponents)
    assert changed.play() == front(opponents="random").play()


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


def test_assigning_a_policys_path_again_loads_its_new_weights(tmp_path):
    front = Sb3(
        opponents=shutil.copy(SAMPLES / "mlp.safetensors", path := tmp_path / "x.safetensors")
    )
    before = front.play()
    os.replace(shutil.copy(SAMPLES / "recurrent.safetensors", tmp_path / "new"), path)
    assert front.play() == before
    front.env.set_opponents(path)
    assert front.play() == Sb3(opponents=SAMPLES / "recurrent.safetensors").play() != before


def test_past_opponents_are_let_go():
    front = Sb3()
    for _ in range(10):
        front.env.set_opponents(make_agent("random"))
        front.play(steps=1)
    assert len(front.env._games.agents) <= 3


@pytest.mark.parametrize("front", STEPPED)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_with_what_its_agents_remember(front, duplicate):
    original = front(opponents=[Follower, Remembering()], max_turns=20)
    original.play(steps=5)
    twin = duplicate(original)
    for _ in range(20):
        np.testing.assert_array_equal(twin.step(), original.step())


@pytest.mark.parametrize("front", STEPPED)
@pytest.mark.parametrize("failure", [ZeroDivisionError(), KeyboardInterrupt()])
def test_after_an_opponent_fails_only_a_reset_goes_on(front, failure):
    agent = Counting()
    front = front(opponents=agent)
    played = front.play()
    agent.failure = failure
    with pytest.raises((AgentError, KeyboardInterrupt)):
        for _ in range(4):
            front.step()
    agent.failure = None
    with pytest.raises(RuntimeError, match=r"half done: call reset\(\)"):
        front.step()
    assert front.play() == played


def test_a_partial_reset_does_not_mend_a_failed_step():
    agent = Counting()
    front = Vector(opponents=agent)
    front.reset()
    agent.failure = ZeroDivisionError()
    with pytest.raises(AgentError, match=r"'Counting' failed at move \d+.*ZeroDivisionError"):
        front.play()
    with pytest.raises(RuntimeError, match="half done"):
        front.reset(options={"reset_mask": np.array([True, False, False])})


def test_a_failed_collection_is_played_again():
    agent = Counting()
    front, agent.failure = Collector(opponents=agent), ZeroDivisionError()
    with pytest.raises(AgentError):
        front.play()
    agent.failure = None
    assert front.play() == Collector(opponents=agent).play()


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
