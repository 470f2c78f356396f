import multiprocessing
import threading

import numpy as np
import pytest
import torch

from tests.training.support import LEAGUE, ROLLOUT, learn_one_rollout, tiny
from trio_training import workers
from trio_training.learner import Learner, Schedule
from trio_training.workers import workers_for


class FailsInAFollower:
    def act(self, view):
        if multiprocessing.current_process().name.startswith("SpawnProcess"):
            raise RuntimeError("only over there")
        return view.action_mask.argmax()


def weights(learner):
    return learner.export().weights


def test_workers_play_different_games():
    config = tiny("workers=2")
    first, second = (Learner(config, worker=worker).env.next_lanes for worker in (0, 1))
    assert len({*first.tolist(), *second.tolist()}) == config.ppo.games


def test_every_update_uses_the_mean_of_the_workers_gradients(monkeypatch):
    heard, applied, hear = [], [], workers._hear
    monkeypatch.setattr(workers, "_hear", lambda pipe: heard.append(hear(pipe)) or heard[-1])
    learner = Learner(tiny("workers=2", *LEAGUE))
    policy = learner.model.policy

    def note_gradient(*_):
        applied.append(torch.cat([p.grad.flatten() for p in policy.parameters()]).numpy())

    policy.optimizer.register_step_pre_hook(note_gradient)  # before the workers' own hook
    policy.optimizer.register_step_post_hook(note_gradient)
    with workers_for(learner) as learn:
        for _ in range(2):
            learn(Schedule.at(learner.steps, learner.config))
    assert not multiprocessing.active_children()
    assert (learner.steps, len(heard)) == (2 * ROLLOUT, 4)
    for own, used, theirs in zip(applied[::2], applied[1::2], heard, strict=True):
        assert not np.allclose(own, theirs)
        np.testing.assert_array_equal(used, (own + theirs) / 2)


def test_a_follower_starts_from_the_leaders_state_and_applies_its_gradients(monkeypatch):
    config, made = tiny("workers=2", *LEAGUE), []
    monkeypatch.setattr(workers, "Learner", lambda *args: made.append(Learner(*args)) or made[-1])
    monkeypatch.setattr(workers.signal, "signal", lambda *_: None)
    leader = Learner(config)
    learn_one_rollout(leader)
    near, far = multiprocessing.Pipe()
    follower = threading.Thread(target=workers._follow, args=(far, config, leader.steps, 1))
    follower.start()

    def combine(gradient):
        workers._hear(near)
        near.send(gradient)
        return gradient

    with near:
        near.send(workers.safetensors.torch.save(leader.tensors()))
        near.send(Schedule.at(leader.steps, config))
        workers._combine_gradients_with(leader, combine)
        learn_one_rollout(leader)
    follower.join(60)
    assert not follower.is_alive()  # it ends when its leader is gone
    torch.testing.assert_close(weights(made[0]), weights(leader), rtol=0, atol=0)


def test_a_lost_worker_is_an_error_and_not_a_hang():
    learner = Learner(tiny("workers=2"))
    with workers_for(learner) as learn:
        (follower,) = multiprocessing.active_children()
        follower.kill()
        with pytest.raises(ChildProcessError, match="a training worker has ended"):
            learn(Schedule.at(0, learner.config))


def test_an_agents_failure_in_another_worker_reaches_the_user():
    learner = Learner(tiny("workers=2", f"opponents={__name__}:FailsInAFollower"))
    message = r"FailsInAFollower failed at move \d+: RuntimeError: only over there"
    with workers_for(learner) as learn, pytest.raises(ValueError, match=message):
        learn(Schedule.at(0, learner.config))


@pytest.mark.parametrize("count", [3, 64])
def test_workers_must_get_equal_shares(count):
    with pytest.raises(ValueError, match=r"workers must divide ppo.games \(16\)"):
        tiny(f"workers={count}")


def test_the_schedule_holds_and_then_decays():
    config = tiny("steps=1000", "ppo.decays_from=0.6", "ppo.learning_rate=0.01")
    rates = [Schedule.at(steps, config).learning_rate for steps in (0, 600, 900, 1000)]
    assert rates == pytest.approx([0.01, 0.01, 0.0025, 0])
