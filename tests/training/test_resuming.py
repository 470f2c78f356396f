import errno
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time

import numpy as np
import pytest
import torch

from tests.training.support import (
    LEAGUE,
    ROLLOUT,
    SAMPLES,
    TINY_FLAGS,
    brief,
    contents,
    learn_one_rollout,
    rewrite_tensors,
    saved_steps,
    signal_at,
    tiny,
    tiny_learner,
)
from trio_env import make_agent
from trio_env.cli.common import shell_command
from trio_training import train
from trio_training.checkpoints import Progress, load_checkpoint, save_checkpoint, tensors_of
from trio_training.command import main
from trio_training.config_sources import load_config
from trio_training.stopping import STOP_SIGNALS
from trio_training.train import config_for

KILLS = int(os.environ.get("TRIO_KILLS", "1"))


@pytest.fixture
def run(tmp_path):
    """Three of its four rollouts are done."""
    return shutil.copytree(SAMPLES / "training-v2" / "run", tmp_path / "run")


def refused(folder, message):
    before = contents(folder)
    with pytest.raises(ValueError, match=message):
        train(out=folder, resume=True)
    assert contents(folder) == before


def test_a_checkpoint_holds_weights_optimiser_and_league(tmp_path):
    learner = tiny_learner(*LEAGUE, "network.critic_sees_state=true")
    config = learner.config
    for _ in range(3):
        learn_one_rollout(learner)
    save_checkpoint(tmp_path / "saved", learner, Progress(steps=learner.steps))
    restored, _ = load_checkpoint(tmp_path / "saved", config, learner.agents)
    torch.testing.assert_close(tensors_of(restored), tensors_of(learner), rtol=0, atol=0)
    assert [*restored.league.opponents().values()] == [*learner.league.opponents().values()]

    learn_one_rollout(restored)
    optimizer = restored.model.policy.optimizer
    assert optimizer.param_groups[0]["lr"] == pytest.approx(config.ppo.learning_rate / 4)
    assert restored.env.trio_reward == 0
    assert {float(moments["step"]) for moments in optimizer.state.values()} == {8}


def test_weights_that_are_not_finite_never_reach_a_checkpoint(tmp_path):
    learner = tiny_learner()
    learner.actor.score.bias.data.fill_(np.inf)
    with pytest.raises(ValueError, match="the weights are not finite"):
        save_checkpoint(tmp_path / "saved", learner, Progress())
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_to_stop_saves_first(tmp_path, number):
    out = tmp_path / "my run"
    with pytest.raises(KeyboardInterrupt) as stop:
        train(tiny("checkpoint_every=1e9"), out, report=signal_at(ROLLOUT, number))
    command = shell_command(["trio-train", "--resume", "--out", str(out)])
    assert stop.value.__notes__ == [f"To go on: {command}"]
    assert saved_steps(out) == make_agent(out).policy.description.steps == ROLLOUT


@pytest.mark.parametrize("sample", ["training-v1", "training-v2"])
def test_a_run_of_each_format_goes_on_to_its_total(tmp_path, sample):
    out, seen = shutil.copytree(SAMPLES / sample / "run", tmp_path / "run"), []
    finished = train(out=out, resume=True, report=lambda progress: seen.append(progress.steps))
    assert seen == [3 * ROLLOUT, 4 * ROLLOUT]
    assert [point.steps for point in finished.progress.curve] == [2 * ROLLOUT, 4 * ROLLOUT]


def test_a_run_of_format_1_keeps_its_settings_where_the_bundled_ones_have_changed(tmp_path):
    out = shutil.copytree(SAMPLES / "training-v1" / "run", tmp_path / "run")
    assert config_for("mlp", [], out, resume=True) == load_config(out / "config.toml")


def test_a_run_is_extended_whether_finished_or_not(run):
    for total in (5 * ROLLOUT, 6 * ROLLOUT):
        before = make_agent(run).policy.weights["context.weight"]
        main(["--res", "--out", str(run), "--st", str(total)])
        assert saved_steps(run) == load_config(run / "config.toml").steps == total
        assert (make_agent(run).policy.weights["context.weight"] != before).any()


def test_a_run_whose_last_validation_failed_gets_it_on_resuming(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("trio_training.run.validate", lambda *_: 1 / 0)
        train(brief(), tmp_path)
    assert saved_steps(tmp_path) == ROLLOUT
    assert len(train(out=tmp_path, resume=True).progress.curve) == 1


def test_a_policy_is_not_overwritten_for_lack_of_its_checkpoint(run):
    older = (run / "checkpoint.safetensors").read_bytes()
    train(out=run, resume=True)
    (run / "checkpoint.safetensors").write_bytes(older)
    refused(run, "has trained 512 steps and the checkpoint only 384")
    (run / "checkpoint.safetensors").unlink()
    refused(run, "checkpoint.safetensors is missing")


@pytest.mark.parametrize("role", ["opponents", "partner", "evaluation.against"])
def test_a_run_does_not_go_on_with_a_changed_policy(tmp_path, role):
    rival = shutil.copy(SAMPLES / "training-v1" / "mlp.safetensors", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        config = tiny("tables=spicy-4-teams", (role, rival))
        train(config, tmp_path / "run", report=signal_at(ROLLOUT))
    rewrite_tensors(rival, lambda tensors: {name: one / 2 for name, one in tensors.items()})
    refused(tmp_path / "run", r"has changed since.*mlp\.safetensors")


def test_a_run_does_not_go_on_against_changed_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    module = tmp_path / "changing.py"
    module.write_text("class Bot:\n    def act(self, view): return view.legal_actions[0]\n")
    with pytest.raises(KeyboardInterrupt):
        train(tiny("opponents=changing:Bot"), tmp_path / "run", report=signal_at(ROLLOUT))
    module.write_text(module.read_text().replace("[0]", "[-1]"))
    del sys.modules["changing"]
    refused(tmp_path / "run", "has changed since.*changing:Bot")


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("optimizer/0/exp_avg", lambda one: one.ravel()[:1], r"float32 \[1\], and should be"),
        ("optimizer/0/exp_avg", lambda one: one.astype("f2"), "float16"),
        ("optimizer/1/step", None, "absent"),
        ("league/1/context.weight", lambda one: one[:1], "and should be"),
        ("frozen_at", lambda one: one.repeat(2), "and should be"),
        ("model/actor.score.bias", lambda one: one * np.nan, "not finite"),
    ],
)
def test_a_misshapen_checkpoint_is_refused_by_name(run, name, damage, message):
    def change(tensors):
        tensor = tensors.pop(name)
        return tensors | ({name: damage(tensor)} if damage else {})

    rewrite_tensors(run / "checkpoint.safetensors", change)
    refused(run, f"checkpoint.safetensors is damaged.*{name} is .*{message}")


def test_a_cut_off_checkpoint_is_refused_by_name(run):
    os.truncate(run / "checkpoint.safetensors", 5000)
    refused(run, "checkpoint.safetensors is damaged")


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(progress):
        if progress.steps == ROLLOUT:
            monkeypatch.setattr(os, "fsync", no_space)

    with pytest.raises(OSError, match=r"No space.*checkpoint"):
        train(tiny(), tmp_path, report=fill_the_disk)
    assert saved_steps(tmp_path) == ROLLOUT
    assert not list(tmp_path.glob(".*.tmp"))


def test_sigkill_at_random_moments_loses_no_saved_work(tmp_path):
    """TRIO_KILLS=20 makes this the full trial."""
    rng, saved = random.Random(0), 0
    flags = ["smoke", *TINY_FLAGS, "--steps", "1e9", "--resume", "--out", str(tmp_path)]
    flags += ["--set", f"evaluation.every={20 * ROLLOUT}"]
    context = multiprocessing.get_context("forkserver")  # so that torch is imported only once
    context.set_forkserver_preload(["trio_training.run", "torch._dynamo"])
    for _ in range(KILLS):
        process = context.Process(target=main, args=(flags,))
        process.start()
        while process.is_alive() and (seen := saved_steps(tmp_path)) == saved:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        saved, earlier = saved_steps(tmp_path), saved
        assert saved >= seen > earlier
    assert train(out=tmp_path, resume=True, steps=saved + ROLLOUT).progress.steps == saved + ROLLOUT
