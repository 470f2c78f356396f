"""Input takes effect or is refused, and no misuse corrupts a game."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

from tests.envs.support import STEPPED, Single, Vector, last_legal
from trio_env import (
    INPUTS,
    BatchEnv,
    Game,
    Settings,
    TrajectoryCollector,
    Transitions,
    make_agent,
    observe,
    trio_v0,
)
from trio_env.games import single
from trio_env.records import GameRecord
from trio_env.toolkits.sb3 import TrioVecEnv

ENVS = {
    "aec": trio_v0.env,
    "parallel": trio_v0.parallel_env,
    "single": lambda **given: Single(**given).env,
    "vector": lambda **given: Vector(**given).env,
}
ALL_ENVS = ENVS | {
    "batch": lambda **given: BatchEnv(2, **given),
    "collector": lambda: TrajectoryCollector(2),
    "sb3": lambda **given: TrioVecEnv(2, **given),
}


@pytest.mark.parametrize("kind", ENVS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Deal": None}, "did you mean 'deal'"),
        ({"deal": [1, 2]}, "takes a Deal"),
        ({"hand": []}, "did you mean 'hands'"),
        ({"max_turns": 5}, "'max_turns' is no option"),
        ({"mode": "spicy"}, "when the environment is made"),
        ({"seed": 1}, r"reset\(seed="),
    ],
)
def test_our_own_names_among_the_options_are_never_dropped(kind, options, message):
    env = ENVS[kind]()
    env.reset(seed=0, options={"options": 1, "model": "mine", "speed": 2})
    state = env.state()
    with pytest.raises(ValueError, match=message):
        env.reset(seed=1, options=options)
    np.testing.assert_array_equal(env.state(), state)


@pytest.mark.parametrize("kind", ENVS)
def test_a_deal_object_is_an_option(kind):
    deal, env, plain = Game(seed=5).deal, ENVS[kind](), ENVS[kind]()
    env.reset(seed=0, options={"deal": deal, "first_player": 0})
    plain.reset(seed=0, options=vars(deal) | {"first_player": 0})
    np.testing.assert_array_equal(env.state(), plain.state())


@pytest.mark.parametrize("kind", ALL_ENVS)
def test_assigning_what_is_fixed_is_refused(kind):
    env = ALL_ENVS[kind]()
    env.settings = Settings()
    sizes = [name for name in ("num_games", "num_envs", "render_mode") if hasattr(env, name)]
    for name in ("settings", "inputs", "layout", "max_turns", "observation", *sizes):
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(env, name, 20_000)
    assert (env.num_players, env.inputs) == (3, INPUTS[env.observation])


@pytest.mark.parametrize("kind", ALL_ENVS)
def test_assigning_what_can_change_names_the_method(kind):
    env = ALL_ENVS[kind]()
    for name in ("trio_reward", "opponents", "partner"):
        advice = f"set_{name}" if hasattr(env, f"set_{name}") else "you play every seat"
        with pytest.raises(AttributeError, match=advice):
            setattr(env, name, 0.1)
    env.set_trio_reward(0.1)
    assert env.trio_reward == 0.1


@pytest.mark.parametrize(
    "call",
    [
        observe,
        Game.sample,
        make_agent("memory").act,
        INPUTS["odds"].encode,
        lambda view: BatchEnv(1).reset(view=view),
    ],
)
def test_a_call_that_needs_a_view_says_so(call):
    for wrong in (Game(seed=0), observe(Game(seed=0).view())):
        with pytest.raises(TypeError, match="expected a View"):
            call(wrong)


def test_transitions_say_what_to_do_with_a_records_episodes():
    with pytest.raises(TypeError, match=r"trajectories.*read_arrays"):
        Transitions.of(GameRecord.from_game(Game(seed=0)).episodes())


@pytest.mark.parametrize("kind", sorted(ALL_ENVS.keys() - {"collector"}))
def test_an_illegal_move_names_forfeit(kind):
    env = ALL_ENVS[kind](illegal_action="raise")
    env.reset()
    actions = {"aec": 34, "single": 34, "vector": [34] * 3, "batch": [34] * 2, "sb3": [34] * 2}
    with pytest.raises(ValueError, match='illegal_action="forfeit"'):
        env.step(actions.get(kind) or dict.fromkeys(env.agents, 34))


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_np_random_tells_and_decides_the_deals(kind):
    def states(env, **reset):
        return [env.reset(**given) and env.state().tobytes() for given in (reset, {})]

    first, second = ENVS[kind](), ENVS[kind]()
    assert states(first) == states(second, seed=first.np_random_seed)
    first.np_random, second.np_random = np.random.default_rng(1), np.random.default_rng(1)
    first.reset()
    first.np_random = np.random.default_rng(1)
    assert states(first) == states(second)
    first.reset(seed=3)
    assert (
        first.np_random_seed == 3 and first.np_random.random() == np.random.default_rng(3).random()
    )


def test_max_episode_steps_cuts_games_off_as_time_limit_does():
    ours, theirs = (
        gymnasium.make_vec("trio_env:Trio-v0", 2, mode, opponents="random", max_episode_steps=5)
        for mode in ("vector_entry_point", "sync")
    )
    seen, truncations = ours.reset(seed=[1, 2])[0], 0
    theirs.reset(seed=[1, 2])
    for _ in range(20):
        actions = last_legal(seen["action_mask"])
        seen, *outcome, _ = ours.step(actions)
        np.testing.assert_equal((seen, *outcome), theirs.step(actions)[:4])
        truncations += outcome[2].sum()
    assert truncations == 6


@pytest.fixture
def in_two_threads():
    def run(function):
        with ThreadPoolExecutor(2) as pool:
            for future in [pool.submit(function) for _ in range(2)]:
                future.result()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield run
    sys.setswitchinterval(interval)


def test_two_threads_take_turns_at_a_game(in_two_threads):
    def push():
        for number in range(3000):
            with contextlib.suppress(ValueError):
                game.step(number % 6)

    game = Game(seed=0)
    in_two_threads(push)
    assert len(game.moves) > 100 and GameRecord.from_game(game).replay().view(0) == game.view(0)


@pytest.mark.parametrize("kind", ["batch", "vector"])
@pytest.mark.filterwarnings("ignore:an illegal action")
def test_two_threads_take_turns_at_a_batch(kind, in_two_threads):
    shared, alone = (ALL_ENVS[kind](illegal_action="forfeit") for _ in range(2))
    shared.reset(seed=0), alone.reset(seed=0)
    actions = np.zeros(len(shared.state()), int)
    in_two_threads(lambda: [shared.step(actions) for _ in range(150)])
    for _ in range(300):
        alone.step(actions)
    np.testing.assert_array_equal(shared.state(), alone.state())


@pytest.fixture
def interrupted_after_the_move(monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        single._step(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(single, "_step", interrupted)


def test_a_game_that_is_interrupted_in_a_move_goes_on_rightly(interrupted_after_the_move):
    game = Game(seed=0)
    with pytest.raises(KeyboardInterrupt):
        game.step(12)
    assert game.moves == (12,) and len(game.view().history) == 1


@pytest.mark.parametrize("kind", ["aec", "parallel"])
def test_an_env_that_is_interrupted_in_a_move_asks_for_a_reset(kind, interrupted_after_the_move):
    env = ENVS[kind]()
    env.reset(seed=0)
    action = 12 if kind == "aec" else dict.fromkeys(env.agents, 12)
    with pytest.raises(KeyboardInterrupt):
        env.step(action)
    with pytest.raises(RuntimeError, match="half done"):
        env.step(action)
    env.reset()
    env.step(action)


@pytest.mark.parametrize("kind", STEPPED)
def test_a_refused_action_is_no_half_done_step(kind):
    refused = kind(illegal_action="raise")
    refused.reset()
    with pytest.raises(ValueError):
        refused.env.step(34 if kind is Single else [34] * 3)
    untouched = kind()
    untouched.reset()
    np.testing.assert_array_equal(refused.step(), untouched.step())


@pytest.mark.parametrize("name", ["random", "forgetful", "memory", "bayes", "champion"])
def test_a_batch_call_says_that_it_needs_views(name):
    view = Game(seed=0).view()
    for given in (view, [view], BatchEnv(2).reset().observation):
        with pytest.raises(TypeError, match=r"expected Views.*BatchEnv\.views"):
            make_agent(name).act_batch(given)


def test_an_assigned_rate_of_forgetting_is_checked():
    with pytest.raises(ValueError, match="from 0 to 1, not 7"):
        make_agent("forgetful").rate = 7
