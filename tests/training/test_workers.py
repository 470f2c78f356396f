import contextlib
import ipaddress
import multiprocessing
import os
import sys
import types

import numpy as np
import pytest
import torch

from tests.training.support import (
    LEAGUE,
    NEVER_DUE,
    ROLLOUT,
    brief,
    learn_one_rollout,
    on_threads,
    saved_steps,
    tiny,
    tiny_learner,
)
from trio_training import train, workers
from trio_training.learner import Learner, Schedule
from trio_training.workers import follow, workers_for


@pytest.fixture
def followers(monkeypatch):
    """Lets threads follow, and lists their learners."""
    made = []
    monkeypatch.setattr(workers, "tuned_for_training", contextlib.nullcontext)
    monkeypatch.setattr(
        workers, "Learner", lambda *args, **kw: made.append(Learner(*args, **kw)) or made[-1]
    )
    return made


def test_every_update_uses_the_mean_of_the_workers_gradients_and_clips_only_that(followers):
    mine = "network.kind=tests.training.modules:plain"
    leader = tiny_learner(
        "workers=3", mine, "shaping.per_trio=50", "ppo.max_grad_norm=0.1", *LEAGUE
    )
    learn_one_rollout(leader)  # so that it has a state to hand on
    policy, own, applied = leader.model.policy, [[], [], []], []

    def note_gradient(*_):
        applied.append(torch.cat([p.grad.flatten() for p in policy.parameters()]).numpy())

    def member(group):
        total = group.sum
        group.sum = lambda part: own[group.rank].append(part.numpy().copy()) or total(part)
        with group:
            if group.rank:
                return follow(group, may_have_other_code=True)
            with workers_for(leader, group) as learn:
                for _ in range(2):
                    learn(Schedule.at(leader.steps, leader.config))
            group.result = "done"

    policy.optimizer.register_step_post_hook(note_gradient)
    assert on_threads(*[member] * 3) == [None, "done", "done"]
    assert [one.env.num_envs for one in (leader, *followers)] == [6, 5, 5]
    assert (leader.steps, len(applied)) == (3 * ROLLOUT, 4)
    assert min(max(map(np.linalg.norm, one)) for one in own) > 0.1
    for *parts, used in zip(*own, applied, strict=True):
        assert not np.allclose(parts[1], parts[2])
        clipped = sum(parts) * min(1, 0.1 / np.linalg.norm(sum(parts)))
        np.testing.assert_allclose(used, clipped, rtol=1e-3, atol=1e-7)
    for follower in followers:
        np.testing.assert_equal(follower.export().weights, leader.export().weights)


def test_a_workers_gradient_counts_by_its_share_of_the_games():
    learner, sent = tiny_learner("workers=3"), []
    learner.sum_over_workers = lambda part: sent.append(part.clone()) or part
    for parameter in learner.model.policy.parameters():
        parameter.grad = torch.ones_like(parameter)
    learner.model.policy.optimizer.step()
    assert sent[0].unique().tolist() == [6 / 16]


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    """Runs a cell in a `__main__` whose file must not run again."""
    monkeypatch.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
    main.__file__ = str(tmp_path / "unguarded.py")
    (tmp_path / "unguarded.py").write_text("raise SystemExit('the script ran again')")
    return lambda cell: exec(cell, vars(main))


@pytest.mark.slow
def test_a_local_worker_gets_a_notebooks_code_stays_on_loopback_and_may_be_lost(notebook, tmp_path):
    psutil = pytest.importorskip("psutil")
    notebook(
        "from torch import nn\nWIDTH = 35\ndef net(size): return nn.Linear(size, WIDTH)\n"
        "class Bot:\n    def act(self, view): return view.legal_actions[0]"
    )
    config = tiny("workers=2", "network.kind=__main__:net", "opponents=__main__:Bot", *NEVER_DUE)

    def sockets(pid):
        return {one.laddr for one in psutil.Process(pid).net_connections()}

    def lose_the_worker(progress):
        if progress.steps == 2 * ROLLOUT:
            (follower,) = multiprocessing.active_children()
            opened.extend(sockets(os.getpid()) - before | sockets(follower.pid))
            follower.kill()

    before, opened = sockets(os.getpid()), []
    with pytest.raises(ChildProcessError, match="a training worker has ended"):
        train(config, tmp_path / "run", report=lose_the_worker)
    assert opened and all(ipaddress.ip_address(one.ip).is_loopback for one in opened)
    assert saved_steps(tmp_path / "run") == 2 * ROLLOUT and not multiprocessing.active_children()


def test_a_worker_that_cannot_start_is_no_hang(monkeypatch):
    monkeypatch.setattr(workers, "_follow_parent", os.kill)  # which refuses its arguments
    with (
        pytest.raises(ChildProcessError, match="has ended"),
        workers._local_group(tiny("workers=2")),
    ):
        pass


def test_what_cannot_reach_a_worker_is_refused_before_anything_is_written(notebook, tmp_path):
    notebook("import threading\nLOCK = threading.Lock()\ndef net(size): return LOCK")
    with pytest.raises(ValueError, match="net cannot be sent to a worker"):
        train(brief("workers=2", "network.kind=__main__:net"), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("overrides", [["workers=17"], ["workers=16", "ppo.batch_size=16"]])
def test_every_worker_must_get_a_share(overrides):
    with pytest.raises(ValueError, match=r"workers cannot share ppo.games \(16\)"):
        tiny(*overrides)


def test_a_daemonic_process_is_told_to_use_one_worker(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with pytest.raises(ValueError, match="set workers=1"):
        workers.check_local_workers(tiny("workers=2"))


def test_the_schedule_holds_and_then_decays():
    config = tiny("steps=1000", "ppo.decays_from=0.6", "ppo.learning_rate=0.01")
    rates = [Schedule.at(steps, config).learning_rate for steps in (0, 600, 900, 1000)]
    assert rates == pytest.approx([0.01, 0.01, 0.0025, 0])
