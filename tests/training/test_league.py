import shutil

import pytest

from tests.training.support import LEAGUE, ROLLOUT, SAMPLES, learn_one_rollout, tiny_learner
from trio_env.records import self_play


def with_snapshots(*overrides, taken=2):
    learner = tiny_learner(*LEAGUE, *overrides)
    for number in range(1, taken + 1):
        learner.steps = number * ROLLOUT
        learner.league.update(learner.export())
    return learner.league


def test_the_snapshots_share_their_weight():
    league = with_snapshots()
    current, first, second = league.own
    assert league.opponents() == {current: 1, first: 0.5, second: 0.5, "memory": 1}
    assert league.partners() is None


def test_the_current_policy_stands_in_until_there_is_a_snapshot():
    league = with_snapshots(taken=0)
    assert league.opponents() == {league.own[0]: 2, "memory": 1}


def test_snapshots_that_win_are_met_more_often_as_opponents_alone():
    league = with_snapshots("tables=simple-4-teams", "partner={snapshots=2, bayes=3}")
    _, easy, hard = league.own
    league.note_results([hard] * 1000, [-0.5] * 1000)
    assert league.opponents()[hard] > 3 * league.opponents()[easy] > 0
    assert league.partners() == {easy: 1, hard: 1, "bayes": 3}


def test_a_new_snapshot_replaces_the_oldest():
    frozen = with_snapshots(taken=3).own[1:]
    assert sorted(one.policy.description.steps for one in frozen) == [2 * ROLLOUT, 3 * ROLLOUT]


def test_a_mixture_is_one_opponent_and_its_policies_are_read_once(tmp_path):
    path = shutil.copy(SAMPLES / "training-v1" / "mlp.safetensors", tmp_path)
    spec = f"mixture@memory=1,{path}=3"
    learner = tiny_learner(("opponents", spec), "ppo.rollout_steps=32")
    (tmp_path / "mlp.safetensors").unlink()
    learn_one_rollout(learner)
    assert learner.league.payoffs_by_name()[spec] < 0
    seen = [record.agents[0] for record in self_play(learner.agents[spec], 100)]
    assert set(seen) == {"memory", path} and 60 < seen.count(path) < 90


def test_games_are_played_with_each_partner_and_the_league_hears_their_payoffs():
    mixes = "partner={self=1, random=3}", "opponents=['memory', 'self']"
    learner = tiny_learner("tables=simple-4-teams", "ppo.games=256", "max_turns=12", *mixes)
    ended, step_wait = [], learner.env.step_wait

    def spy():
        step = step_wait()
        ended.extend(info for info in step[3] if "payoff" in info)
        return step

    learner.env.step_wait = spy
    learn_one_rollout(learner)
    partners = [info["partner"] for info in ended]
    assert set(partners) == {learner.league.own[0], "random"}
    assert partners.count("random") / len(partners) == pytest.approx(0.75, abs=0.1)
    lost = sum(info["payoff"] for info in ended if info["opponent"] == "memory")
    assert learner.league.payoffs_by_name()["memory"] == pytest.approx(lost / 2000, rel=0.1)
    assert lost < 0
