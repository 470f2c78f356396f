"""What is no legal action is refused, and changes nothing."""

import numpy as np
import pytest

from tests.envs.support import same_step, snapshot
from tests.support.playing import (
    chosen_deal,
    make_env,
    single_seat,
)
from trio_env import BatchEnv

ODD_ACTIONS = [-1, 35, 268, 2**70, 1.5, 3.0, "3", True, None, np.array([1, 2]), np.array([1]), [1]]


@pytest.mark.parametrize("kind", [int, np.int8, np.int64, np.uint64, np.array])
def test_numpy_integers_work(kind):
    env, plain, single = make_env(), make_env(), single_seat()
    env.step(kind(13))
    plain.step(13)
    assert snapshot(env) == snapshot(plain)
    single.reset(options={"first_player": 0})
    single.step(kind(13))
    assert single.view().history[0].place == 1


@pytest.mark.parametrize("illegal_action", ["raise", "forfeit"])
@pytest.mark.parametrize("action", ODD_ACTIONS, ids=repr)
def test_what_is_no_action_is_refused_with_nothing_changed(action, illegal_action):
    env = make_env(illegal_action=illegal_action)
    single = single_seat(illegal_action=illegal_action)
    batch = BatchEnv(3, illegal_action=illegal_action)
    single.reset(seed=0)
    batch.reset(seed=0)
    before = snapshot(env), single.view(), batch.state().tobytes()
    for step in (env.step, single.step, lambda odd: batch.step([odd] * 3)):
        with pytest.raises(ValueError, match="action"):
            step(action)
    assert (snapshot(env), single.view(), batch.state().tobytes()) == before


@pytest.mark.parametrize("bad", [21, 34, 35, 268, -1, 1.5, "3", None])
def test_one_bad_action_leaves_a_whole_batch_unchanged(bad):
    batch, twin = BatchEnv(4), BatchEnv(4)
    batch.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match=r"game 2: action"):
        batch.step([0, 0, bad, 0])
    assert same_step(batch.step([1] * 4), twin.step([1] * 4))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint64])
def test_a_batch_takes_any_integer_array(dtype):
    batch, twin = BatchEnv(4), BatchEnv(4)
    batch.reset(seed=0)
    twin.reset(seed=0)
    assert same_step(batch.step(np.arange(8, dtype=dtype)[::2] // 2), twin.step([0, 1, 2, 3]))


@pytest.mark.parametrize(
    ("table", "earlier", "action", "reason"),
    [
        ("simple-3", [], 6, "only 3 seats"),
        ("simple-3", [], 21, "9 places"),
        ("simple-3", [12], 12, "face up"),
        ("simple-3", [], 34, "no swap"),
        ("simple-4-teams", [], 0, "offer a card or decline"),
        ("simple-4-teams", [], 33, "holds no 12"),
    ],
)
def test_an_illegal_action_is_named_with_its_reason(table, earlier, action, reason):
    env = make_env(table, chosen_deal(table))
    for move in earlier:
        env.step(move)
    with pytest.raises(ValueError, match=rf"action {action} .*player_0.*{reason}.*Legal"):
        env.step(action)
