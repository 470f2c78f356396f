import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from trio_env.envs.vector import TrioVectorEnv

pytestmark = pytest.mark.filterwarnings("ignore:an illegal action forfeited")


def make(count=4, **arguments):
    return gymnasium.make_vec("trio_env:Trio-v0", count, **arguments)


def draw(observation, rng, slips=0.0):
    """Legal actions; with `slips`, now and then any action."""
    mask = observation["action_mask"]
    allowed = mask | (rng.random((len(mask), 1)) < slips)
    return (rng.random(mask.shape) * allowed).argmax(axis=1)


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.filterwarnings("error")
def test_make_vec_is_native_and_declares_its_autoreset_mode():
    same_step, env = make(autoreset_mode="SameStep"), make()
    assert type(env) is TrioVectorEnv
    assert env.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert same_step.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    np.testing.assert_array_equal(env.action_masks(), observation["action_mask"])
    assert env.single_observation_space == gymnasium.make("Trio-v0").observation_space


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "table",
    [{"num_players": 6, "max_turns": 14}, {"num_players": 4, "teams": True, "max_turns": 11}],
)
def test_it_equals_gymnasiums_loop_over_single_envs(table, mode):
    ours = make(autoreset_mode=mode, **table)
    theirs = make(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **table)
    rng, endings = np.random.default_rng(0), set()
    observation, info = ours.reset(seed=[7, 8, 9, 2**63])
    assert_same((observation, info), theirs.reset(seed=[7, 8, 9, 2**63]))
    for _ in range(120):
        actions = draw(observation, rng, slips=0.03)
        observation, rewards, terminated, truncated, info = result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        forfeited = info.get("final_info", info)["forfeit"]
        endings |= set(
            np.select([forfeited, truncated, rewards < 0], ["forfeit", "cut", "loss"], "")
        )
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            observation, info = ours.reset(options={"reset_mask": ended})
            assert_same((observation, info), theirs.reset(options={"reset_mask": ended}))
    assert endings == {"forfeit", "cut", "loss", ""}
    for seeds in [None, 1, None, 3], None:
        assert_same(ours.reset(seed=seeds), theirs.reset(seed=seeds))
    some = np.array([True, True, False, False])
    assert_same(
        *(
            env.reset(seed=[4, None, 5, None], options={"reset_mask": some})
            for env in (ours, theirs)
        )
    )


def test_a_game_that_ends_before_the_learner_moves_still_pays():
    hands = [[1, 1, 1, 2, 2, 2, 3, 3, 3], [7, 7, 7, 8, 8, 8, 9, 9, 9], [4, 4, 4, 5, 5, 5, 6, 6, 6]]
    deal = {"hands": hands, "middle": [10, 11, 12] * 3, "first_player": 1}
    env = RecordEpisodeStatistics(make(2))
    env.reset(seed=0, options=deal)
    _, rewards, terminated, _, info = env.step([34, 0])
    assert rewards.tolist() == info["episode"]["r"].tolist() == [-0.5, -0.5]
    assert terminated.all() and not info["forfeit"].any()


def test_seeds_share_no_deals_and_the_batch_size_changes_none():
    def deals(count, seed):
        env = make(count)
        env.reset(seed=seed)
        first = env.state()
        env.reset()
        return [row.tobytes() for row in (*first, *env.state())]

    assert len({*deals(32, 0), *deals(32, 1), *deals(32, None), *deals(32, None)}) == 4 * 64
    assert deals(32, 0)[:3] == deals(3, 0)[:3]
    single = gymnasium.make("Trio-v0")
    single.reset(seed=0)
    assert single.unwrapped.state().tobytes() == deals(3, 0)[0]


def test_copies_go_on_alike_and_refusals_change_nothing():
    env, rng = make(illegal_action="raise", max_turns=5), np.random.default_rng(0)
    observation, _ = env.reset(seed=0)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    legal = draw(observation, rng)
    for bad in [*legal[:3], 34], [*legal[:3], 35], legal[:3], legal + 0.5:
        with pytest.raises(ValueError, match=r"game \d|expected 4"):
            env.step(bad)
    for arguments, message in [
        ({"seed": 1, "options": {"first_player": 9}}, "first_player"),
        ({"seed": [1, 2]}, "list of 4"),
        ({"seed": -1}, "seed"),
        ({"options": {"reset_mask": [0, 1, 2, 3]}}, "4 booleans"),
        ({"options": {"reset_mask": [True] * 4, "first_player": 0}}, "cannot be combined"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(**arguments)
    for _ in range(20):
        actions = draw(observation, rng)
        observation, *_ = result = env.step(actions)
        for twin in twins:
            assert_same(result, twin.step(actions))


def test_misuse_is_named():
    for arguments in {"autoreset_mode": "later"}, {"render_mode": "human"}, {"count": 0}:
        with pytest.raises(ValueError, match="must be"):
            make(**arguments)
    env = make(autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step([0] * 4)
    env.reset(seed=0, options={"first_player": 0})
    with pytest.warns(UserWarning, match="forfeited"):
        env.step([0, 34, 0, 0])
    with pytest.raises(ValueError, match="game 1 is over"):
        env.step([0] * 4)


def test_it_renders_each_game_as_the_single_env_does():
    env, single = make(2, render_mode="ansi"), gymnasium.make("Trio-v0", render_mode="ansi")
    env.reset(seed=[1, 2])
    single.reset(seed=2)
    first, second = env.render()
    assert second == single.render() != first
