import numpy as np
import pytest

from tests.training.support import LEAGUE, ROLLOUT, tiny
from trio_env.engine.streams import Key, branch
from trio_training.learner import Learner

KEYS = branch(Key(1), np.arange(20_000))
SELF, MEMORY = 0, 3


def with_snapshots(*overrides, taken=2):
    learner = Learner(tiny(*LEAGUE, *overrides))
    for number in range(1, taken + 1):
        learner.model.num_timesteps = number * ROLLOUT
        learner.league.update(learner.export(), learner.steps)
    return learner.league


def test_tables_and_opponents_follow_their_weights_and_the_partner_is_the_learner():
    tables, lineups = with_snapshots("tables={simple-3=1, spicy-4-teams=3}")(KEYS)
    assert tables.mean() == pytest.approx(0.75, abs=0.02)
    shares = np.bincount(lineups[:, 1]) / len(KEYS)
    assert shares == pytest.approx([1 / 3, 1 / 6, 1 / 6, 1 / 3], abs=0.02)
    assert (lineups[tables == 1, 2] == SELF).all()
    assert (lineups[tables == 0, 2] == lineups[tables == 0, 1]).all()


def test_the_current_policy_stands_in_until_there_is_a_snapshot():
    assert set(with_snapshots(taken=0)(KEYS)[1][:, 1]) == {SELF, MEMORY}


def test_snapshots_that_win_are_met_more_often():
    league = with_snapshots()
    league.note_results(np.full((1000, 6), 2), np.full(1000, -0.5))
    _, easy, hard, _ = np.bincount(league(KEYS)[1][:, 1])
    assert hard > 3 * easy > 0


def test_a_new_snapshot_replaces_the_oldest():
    frozen = with_snapshots(taken=3).own[1:]
    assert sorted(one.policy.description.steps for one in frozen) == [2 * ROLLOUT, 3 * ROLLOUT]
