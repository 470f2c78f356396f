import errno
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.training.support import (
    LEAGUE,
    NEVER_DUE,
    ROLLOUT,
    SAMPLES,
    TINY_FLAGS,
    brief,
    contents,
    learn_one_rollout,
    posix_only,
    rewrite_tensors,
    saved_steps,
    signal_at,
    tiny,
    tiny_learner,
)
from trio_env import make_agent
from trio_env._util.console import shell_command
from trio_env._util.signals import STOP_SIGNALS
from trio_env.registry import ALIASES, CHAMPIONS
from trio_training import train
from trio_training.checkpoints import Checkpoint, Progress, load_checkpoint, tensors_of
from trio_training.command import main
from trio_training.config_sources import load_config
from trio_training.learner import Learner
from trio_training.run_folder import RunFolder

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
    Checkpoint.of(learner, Progress(steps=learner.steps)).save(tmp_path / "saved")
    restored, _ = load_checkpoint(tmp_path / "saved", config)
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
        Checkpoint.of(learner, Progress()).save(tmp_path / "saved")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_to_stop_saves_first(tmp_path, number):
    out = tmp_path / "my run"
    with pytest.raises(KeyboardInterrupt) as stop:
        train(tiny("checkpoint_every=1e9"), out, report=signal_at(ROLLOUT, number))
    command = shell_command(["trio-train", "--resume", "--out", str(out)])
    assert stop.value.__notes__ == [f"To go on: {command}"]
    assert saved_steps(out) == make_agent(out).policy.description.steps == ROLLOUT


def test_a_second_ctrl_c_stops_in_mid_rollout_and_keeps_the_rollouts_before(tmp_path, monkeypatch):
    def press_twice(learner, schedule):
        learn(learner, schedule)
        if learner.steps == 3 * ROLLOUT:
            signal.raise_signal(signal.SIGINT)
            assert saved_steps(tmp_path) == 2 * ROLLOUT
            signal.raise_signal(signal.SIGINT)
            pytest.fail("it went on")

    learn = Learner.learn_one_rollout
    monkeypatch.setattr(Learner, "learn_one_rollout", press_twice)
    with pytest.raises(KeyboardInterrupt):
        train(tiny(*NEVER_DUE), tmp_path)
    assert saved_steps(tmp_path) == make_agent(tmp_path).policy.description.steps == 2 * ROLLOUT


def test_ctrl_c_twice_during_a_save_loses_nothing(tmp_path, monkeypatch):
    presses, fsync = [], os.fsync

    def press_once_more(descriptor):
        if presses:
            signal.raise_signal(presses.pop())
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", press_once_more)
    with pytest.raises(KeyboardInterrupt):
        train(
            tiny(), tmp_path, report=lambda _: presses.extend([signal.SIGINT] * 2 * (not presses))
        )
    assert saved_steps(tmp_path) == make_agent(tmp_path).policy.description.steps == ROLLOUT


@pytest.mark.parametrize("failure", [OSError(errno.EIO, "the terminal is gone"), MemoryError()])
def test_a_failure_keeps_the_rollouts_before_it(tmp_path, failure):
    def fail(progress):
        if progress.steps == 2 * ROLLOUT:
            raise failure

    with pytest.raises(type(failure)):
        train(tiny(*NEVER_DUE), tmp_path, report=fail)
    assert saved_steps(tmp_path) == 2 * ROLLOUT


def test_a_run_keeps_the_champion_that_it_began_with(tmp_path, monkeypatch):
    began_with = ALIASES["champion"]
    train(brief("opponents=champion"), tmp_path)
    monkeypatch.setitem(CHAMPIONS, "champion-v9", SAMPLES / "training-v1" / "scorer.safetensors")
    monkeypatch.setitem(ALIASES, "champion", "champion-v9")
    learner, _ = load_checkpoint(tmp_path / "checkpoint.safetensors", brief("opponents=champion"))
    assert list(learner.league.opponents()) == [began_with]


def test_a_run_that_another_process_has_moved_on_is_not_overwritten(run):
    config, late = load_config(run / "config.toml"), RunFolder(run)
    train(out=run, resume=True)
    with pytest.raises(ValueError, match="another process has trained"), late.opened(config):
        pass


def test_a_config_written_by_hand_is_not_replaced(tmp_path):
    (tmp_path / "config.toml").write_text("steps = 128  # mine\n")
    with pytest.raises(ValueError, match=r"config\.toml is not a run's"):
        train(out=tmp_path, resume=True, steps=256)
    assert contents(tmp_path) == {tmp_path / "config.toml": b"steps = 128  # mine\n"}


@pytest.mark.parametrize("sample", ["training-v1", "training-v2", "training-v3"])
def test_a_run_of_each_format_goes_on_to_its_total(tmp_path, sample):
    out, seen = shutil.copytree(SAMPLES / sample / "run", tmp_path / "run"), []
    finished = train(out=out, resume=True, report=lambda progress: seen.append(progress.steps))
    assert seen == [3 * ROLLOUT, 4 * ROLLOUT]
    assert [point.steps for point in finished.progress.curve] == [2 * ROLLOUT, 4 * ROLLOUT]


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


@pytest.mark.parametrize(
    ("role", "spec"),
    [("opponents", "mixture@memory=1,{}=2"), ("partner", "{}"), ("evaluation.against", "{}")],
)
def test_a_run_does_not_go_on_with_a_changed_policy(tmp_path, role, spec):
    rival = shutil.copy(SAMPLES / "training-v1" / "mlp.safetensors", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        config = tiny("tables=spicy-4-teams", (role, spec.format(rival)))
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


@pytest.mark.parametrize("draws", ["np.random.random()", "np.random.default_rng().random()"])
def test_a_run_notices_other_play_and_nothing_else(tmp_path, monkeypatch, draws):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delitem(sys.modules, "loading", raising=False)
    Path("loading.py").write_text(
        "import numpy as np\nclass Bot:\n    def __init__(self): self.end = np.load('end.npy')\n"
        f"    def act(self, view): return view.legal_actions[self.end * ({draws} < 0.5)]\n"
    )
    np.save("end.npy", -1)
    train(brief("opponents=loading:Bot", "max_turns=9"), "run")
    assert train(out="run", resume=True, steps=2 * ROLLOUT).progress.steps == 2 * ROLLOUT
    if "default_rng" in draws:  # its games never repeat, so only its module can tell
        Path("loading.py").write_text(Path("loading.py").read_text().replace("0.5", "0.75"))
        del sys.modules["loading"]
    else:
        np.save("end.npy", 0)
    refused(tmp_path / "run", "has changed since.*loading:Bot")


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


@posix_only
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
