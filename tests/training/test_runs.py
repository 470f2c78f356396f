import errno
import gc
import json
import multiprocessing
import os
import random
import shutil
import signal
import time
import weakref

import pytest
import torch

from tests.training.support import (
    LEAGUE,
    ROLLOUT,
    SAMPLES,
    TINY_FLAGS,
    learn_one_rollout,
    network,
    tiny,
)
from trio_env import make_agent
from trio_training import exploit
from trio_training.checkpoints import Progress, load_checkpoint, save_checkpoint
from trio_training.command import main
from trio_training.config import load_config
from trio_training.learner import Learner
from trio_training.train import train

KILLS = int(os.environ.get("TRIO_KILLS", "1"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def saved_steps(folder):
    path = folder / "checkpoint.safetensors"
    return (
        load_checkpoint(path, load_config(folder / "config.toml"))[1].steps if path.exists() else 0
    )


def press_ctrl_c_at(steps):
    return lambda progress: progress.steps == steps and signal.raise_signal(signal.SIGINT)


def test_a_run_fills_its_folder_and_is_never_overwritten(tmp_path, capsys):
    out, threads = tmp_path / "première course", torch.get_num_threads()
    command = ["smoke", *TINY_FLAGS, "--out", str(out)]
    main(command)
    assert "against memory" in capsys.readouterr().out
    assert torch.get_num_threads() == threads
    assert load_config(out / "config.toml") == tiny()
    assert make_agent(out).policy.description.steps == 4 * ROLLOUT
    assert (out / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "versions.json").read_text())["seed"] == 0
    assert len(json.loads((out / "results.json").read_text())["curve"]) == 2
    assert any((out / "tensorboard").iterdir())

    before = contents(out)
    for again, message in [
        ([], "add --resume"),
        (["--resume", "--seed", "1"], "settings for seed"),
    ]:
        with pytest.raises(SystemExit):
            main(command + again)
        assert message in capsys.readouterr().err
    assert contents(out) == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "policy.safetensors").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        train(tiny(), tmp_path, resume=True)


def test_the_same_seed_gives_the_same_weights():
    def weights(seed):
        learner = Learner(tiny(*LEAGUE, f"seed={seed}"))
        learn_one_rollout(learner)
        return learner.export().to_bytes()

    assert weights(0) == weights(0) != weights(1)


@pytest.mark.parametrize("kind", ["scorer", "recurrent"])
def test_old_observations_are_freed_without_the_garbage_collector(kind):
    learner = Learner(tiny(*network(kind)))
    gc.disable()
    try:
        learn_one_rollout(learner)
        last = weakref.ref(learner.model._last_obs["observation"])
        learn_one_rollout(learner)
        assert last() is None
    finally:
        gc.enable()


def test_a_checkpoint_holds_weights_optimiser_and_league(tmp_path):
    config = tiny(*LEAGUE, "network.critic_sees_state=true")
    learner = Learner(config)
    for _ in range(3):
        learn_one_rollout(learner)
    save_checkpoint(tmp_path / "saved", learner, Progress(steps=learner.steps))
    restored, _ = load_checkpoint(tmp_path / "saved", config)
    torch.testing.assert_close(restored.tensors(), learner.tensors(), rtol=0, atol=0)
    assert restored.league.weights().tolist() == learner.league.weights().tolist()

    learn_one_rollout(restored)
    optimizer = restored.model.policy.optimizer
    assert optimizer.param_groups[0]["lr"] == pytest.approx(config.ppo.learning_rate / 4)
    assert restored.env.reward_per_trio == 0
    assert {float(moments["step"]) for moments in optimizer.state.values()} == {8}


def test_ctrl_c_saves_and_resuming_goes_on_to_the_total(tmp_path):
    config = tiny("checkpoint_every=1e9")
    with pytest.raises(KeyboardInterrupt) as stop:
        train(config, tmp_path, report=press_ctrl_c_at(2 * ROLLOUT))
    assert stop.value.__notes__ == [f"To go on: trio-train --resume --out {tmp_path}"]
    assert saved_steps(tmp_path) == 3 * ROLLOUT
    seen = []
    finished = train(config, tmp_path, True, lambda progress: seen.append(progress.steps))
    assert seen == [3 * ROLLOUT, 4 * ROLLOUT]
    assert [point.steps for point in finished.progress.curve] == [2 * ROLLOUT, 4 * ROLLOUT]


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(progress):
        if progress.steps == 2 * ROLLOUT:
            monkeypatch.setattr(os, "fsync", no_space)

    with pytest.raises(OSError, match=r"No space.*checkpoint"):
        train(tiny(), tmp_path, report=fill_the_disk)
    assert saved_steps(tmp_path) == 2 * ROLLOUT
    assert not list(tmp_path.glob(".*.tmp"))


def test_sigkill_at_random_moments_loses_no_saved_work(tmp_path):
    """TRIO_KILLS=20 makes this the full trial."""
    total, rng, saved = 40 * KILLS * ROLLOUT, random.Random(0), 0
    flags = ["smoke", *TINY_FLAGS, "--steps", str(total), "--resume", "--out", str(tmp_path)]
    flags += ["--set", f"evaluation.every={20 * ROLLOUT}"]
    context = multiprocessing.get_context("forkserver")  # so that torch is imported only once
    context.set_forkserver_preload(["trio_training.train", "torch._dynamo"])
    for _ in range(KILLS):
        logs = len(list(tmp_path.glob("tensorboard/*")))
        process = context.Process(target=main, args=(flags,))
        process.start()
        while process.is_alive() and len(list(tmp_path.glob("tensorboard/*"))) == logs:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.5))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        saved, earlier = saved_steps(tmp_path), saved
        assert saved >= earlier
    main(flags)
    assert saved_steps(tmp_path) == total


def test_a_run_of_format_1_resumes(tmp_path):
    out = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    assert saved_steps(out) == 3 * ROLLOUT
    main(["--resume", "--out", str(out)])
    assert saved_steps(out) == 4 * ROLLOUT


def test_a_cut_off_checkpoint_is_refused_by_name(tmp_path):
    out = shutil.copytree(SAMPLES / "run", tmp_path / "run")
    os.truncate(out / "checkpoint.safetensors", 5000)
    with pytest.raises(ValueError, match=r"checkpoint.safetensors is damaged"):
        train(load_config(out / "config.toml"), out, resume=True)


def test_the_exploiter_trains_and_is_scored_against_its_target(tmp_path, capsys):
    exploit.main(["forgetful", "--players", "4", *TINY_FLAGS, "--out", str(tmp_path)])
    assert load_config(tmp_path / "config.toml").opponents == {"forgetful": 1}
    (score,) = json.loads((tmp_path / "results.json").read_text())["scores"]
    assert (score["against"], score["table"]) == ("forgetful", "simple-4")
    assert f"gains {100 * (score['win_rate'] - 0.25):+.1f} points" in capsys.readouterr().out
