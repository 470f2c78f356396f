import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.vec_env import DummyVecEnv

from tests.training.support import tiny
from trio_env import Settings, observation_layout
from trio_env.engine.streams import Key, Purpose, branch, root_key
from trio_env.envs.seat_batch import SeatBatch, fixed_lineup
from trio_training.config import NetworkConfig
from trio_training.learner import Learner
from trio_training.vec_env import TrioVecEnv


def native(table, count):
    batch = SeatBatch(count, [table], *fixed_lineup(table, "memory"))
    return TrioVecEnv(batch, NetworkConfig(kind="mlp", observation="recall"), Key(0))


def any_legal(rng, masks):
    return (rng.random(masks.shape) * masks).argmax(1)


@pytest.mark.parametrize("table", [Settings(6, max_turns=20), Settings(4, "spicy", True, 14)])
def test_it_matches_dummy_vec_env_across_many_endings(table):
    ours, rng = native(table, 6), np.random.default_rng(0)
    ours.next_lanes = np.array([branch(root_key(seed, Purpose.PLAY), 0) for seed in range(6)])
    theirs = DummyVecEnv([lambda: gymnasium.make("trio_env:Trio-v0", **vars(table))] * 6)
    theirs.seed(0)
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
    assert is_masking_supported(ours)
    endings = []
    for _ in range(150):
        np.testing.assert_equal(masks := get_action_masks(ours), get_action_masks(theirs))
        actions = any_legal(rng, masks)
        mine, other = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(mine[:3], (dict(other[0]), *other[1:3]))
        for index in np.flatnonzero(mine[2]):
            for key in ("terminal_observation", "TimeLimit.truncated"):
                np.testing.assert_equal(mine[3][index][key], other[3][index][key])
            endings.append(np.sign(mine[1][index]))
    assert len(endings) > 40
    assert {-1, 0} <= set(endings)


def test_shaping_pays_the_lead_in_trios():
    plain, shaped, rng = native(Settings(), 8), native(Settings(), 8), np.random.default_rng(0)
    shaped.reward_per_trio = 0.5
    plain.reset(), shaped.reset()
    extra, checked = np.zeros(8), 0
    for _ in range(60):
        actions = any_legal(rng, plain.action_masks())
        _, rewards, dones, infos = plain.step(actions)
        extra += shaped.step(actions)[1] - rewards
        for index in np.flatnonzero(dones):
            last = observation_layout().split(infos[index]["terminal_observation"]["observation"])
            own, *others = last["trios"].sum(1)[:3]
            assert extra[index] == pytest.approx(0.5 * (own - np.mean(others)))
            extra[index], checked = 0, checked + 1
    assert checked > 10


def test_seeds_resumes_and_purposes_share_no_deals():
    def first_hands(learner):
        learner.env.reset()
        return {hands.tobytes() for hands in learner.env.batch.games.records["state"]["hands"]}

    runs = [Learner(tiny()), Learner(tiny("seed=1")), Learner(tiny(), steps=128)]
    assert len(set().union(*map(first_hands, runs))) == 3 * 16
    assert first_hands(Learner(tiny())) == first_hands(Learner(tiny()))
    assert len({root_key(0, purpose) for purpose in Purpose}) == len(Purpose)
