import multiprocessing
import pickle
import sys
import threading
import types

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.training.support import LEAGUE, ROLLOUT, brief, learn_one_rollout, tiny, tiny_learner
from trio_training import train, workers
from trio_training.checkpoints import tensors_of
from trio_training.learner import Learner, Schedule
from trio_training.workers import workers_for


class FailsInAFollower:
    def act(self, view):
        if multiprocessing.current_process().name.startswith("SpawnProcess"):
            raise RuntimeError("only over there")
        return view.action_mask.argmax()


def test_every_update_uses_the_mean_of_the_workers_gradients_and_clips_only_that(
    monkeypatch, tmp_path
):
    script = types.ModuleType("__main__")
    script.__file__ = str(tmp_path / "unguarded.py")
    (tmp_path / "unguarded.py").write_text("raise SystemExit('the script ran again')")
    monkeypatch.setitem(sys.modules, "__main__", script)
    mine = "network.kind=tests.training.modules:plain"
    learner = tiny_learner(
        "workers=2", mine, "shaping.per_trio=50", "ppo.max_grad_norm=0.4", *LEAGUE
    )
    policy, heard, own, applied, hear = learner.model.policy, [], [], [], workers._hear

    def note_gradient(*_):
        applied.append(torch.cat([p.grad.flatten() for p in policy.parameters()]).numpy())

    policy.optimizer.register_step_post_hook(note_gradient)
    with workers_for(learner) as learn:
        monkeypatch.setattr(workers, "_hear", lambda pipe: heard.append(hear(pipe)) or heard[-1])
        average = learner.average
        learner.average = lambda gradient: own.append(gradient.numpy()) or average(gradient)
        for _ in range(2):
            learn(Schedule.at(learner.steps, learner.config))
    assert not multiprocessing.active_children()
    assert (learner.steps, len(heard)) == (2 * ROLLOUT, 4)
    assert min(max(map(np.linalg.norm, one)) for one in (own, heard)) > 1
    for first, second, used in zip(own, heard, applied, strict=True):
        assert not np.allclose(first, second)
        mean = (first + second) / 2
        clipped = mean * min(1, 0.4 / np.linalg.norm(mean))
        np.testing.assert_allclose(used, clipped, rtol=1e-4)


def test_a_follower_starts_from_the_leaders_state_and_applies_its_gradients(monkeypatch):
    leader, made = tiny_learner("workers=2", *LEAGUE), []
    monkeypatch.setattr(
        workers, "Learner", lambda *args, **kw: made.append(Learner(*args, **kw)) or made[-1]
    )
    monkeypatch.setattr(workers, "STOP_SIGNALS", [])
    learn_one_rollout(leader)
    near, far = multiprocessing.Pipe()
    follower = threading.Thread(target=workers._follow, args=(far, leader.config, leader.steps, 1))
    follower.start()

    def average(gradient):
        workers._hear(near)
        near.send(gradient.numpy())
        return gradient

    with near:
        tensors = safetensors.torch.save(tensors_of(leader))
        near.send((pickle.dumps({}), leader.agents, None, tensors))
        workers._hear(near)
        near.send(Schedule.at(leader.steps, leader.config))
        leader.average = average
        learn_one_rollout(leader)
    follower.join(60)
    assert not follower.is_alive()  # it ends when its leader is gone
    np.testing.assert_equal(made[0].export().weights, leader.export().weights)


def test_a_workers_failure_reaches_the_user_and_a_lost_worker_is_no_hang():
    learner = tiny_learner("workers=2", f"opponents={__name__}:FailsInAFollower")
    schedule = Schedule.at(0, learner.config)
    with workers_for(learner) as learn:
        (follower,) = multiprocessing.active_children()
        with pytest.raises(ValueError, match=r"Follower. failed at move .*only over there"):
            learn(schedule)
        follower.kill()
        with pytest.raises(ChildProcessError, match="a training worker has ended"):
            learn(schedule)


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell in a `__main__` that has no file."""
    monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
    return lambda cell: exec(cell, vars(main))


@pytest.mark.slow
def test_a_network_and_an_opponent_from_a_notebook_reach_the_workers(notebook, tmp_path):
    notebook(
        "from torch import nn\nWIDTH = 35\ndef net(size): return nn.Linear(size, WIDTH)\n"
        "class Bot:\n    def act(self, view): return view.legal_actions[0]"
    )
    config = brief("workers=2", "network.kind=__main__:net", "opponents=__main__:Bot")
    assert train(config, tmp_path).progress.steps == ROLLOUT


def test_what_cannot_reach_a_worker_is_refused_before_anything_is_written(notebook, tmp_path):
    notebook("import threading\nLOCK = threading.Lock()\ndef net(size): return LOCK")
    with pytest.raises(ValueError, match="net cannot be sent to a worker"):
        train(brief("workers=2", "network.kind=__main__:net"), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("count", [3, 64])
def test_workers_must_get_equal_shares(count):
    with pytest.raises(ValueError, match=r"workers must divide ppo.games \(16\)"):
        tiny(f"workers={count}")


def test_a_daemonic_process_is_told_to_use_one_worker(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with pytest.raises(ValueError, match="set workers=1"):
        workers.check_workers(tiny("workers=2"))


def test_the_schedule_holds_and_then_decays():
    config = tiny("steps=1000", "ppo.decays_from=0.6", "ppo.learning_rate=0.01")
    rates = [Schedule.at(steps, config).learning_rate for steps in (0, 600, 900, 1000)]
    assert rates == pytest.approx([0.01, 0.01, 0.0025, 0])
