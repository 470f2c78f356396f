import json
import multiprocessing
import os
import shlex
import signal
import time
from pathlib import Path

import pytest

from tests.training.support import (
    ROLLOUT,
    TINY_FLAGS,
    assert_has_the_samples_keys,
    posix_only,
    saved_steps,
)
from trio_env.arena import compare
from trio_training import sweep
from trio_training.sweep_plan import plan_runs

SMALL = "simple-3-top3-hand2-win1"  # even an untrained policy wins some games here


class Interrupter:
    """From a worker, once a rollout has been learnt: a closing terminal, then Ctrl-C."""

    moves = 0

    def act(self, view):
        Interrupter.moves += 1
        if Interrupter.moves == 20 * ROLLOUT:
            for number in (signal.SIGHUP, signal.SIGHUP, signal.SIGINT):
                os.kill(multiprocessing.parent_process().pid, number)
                time.sleep(0.1)
        return view.legal_actions[0]


def test_a_sweep_that_wins_nothing_shows_its_doubt_and_its_truncated_games(tmp_path, capsys):
    command = ["smoke", *TINY_FLAGS, "--steps", "128", "--seeds", "0", "1", "--workers", "1"]
    sweep.main(
        [
            *command,
            "--set",
            "evaluation.final_max_turns=1",
            "--set",
            "max_turns=1",
            "--out",
            str(tmp_path),
        ]
    )
    summary = json.loads((tmp_path / "sweep.json").read_text())["settings"]["smoke"]
    (score,), curve = summary["scores"], summary["curve"]
    assert set(curve["truncated"]) == {1} and min(curve["margin95"]) > 0
    assert score["win_rate"] == score["ci95"][0] == 0 < score["ci95"][1]
    printed = capsys.readouterr().out
    assert f"0.0% to {score['ci95'][1]:.1%}" in printed
    assert f"{score['games']} of {score['games']} games truncated" in printed


def test_a_sweep_gives_the_figures_of_compare_and_resumes(tmp_path):
    command = ["smoke", *TINY_FLAGS, "--steps", "128", "--seeds", "0", "1", "--workers", "1"]
    command += ["--vary", "opponents=memory,bayes", "--out", str(tmp_path)]
    command += ["--set", "evaluation.final_against=['random']", "--set", f"tables={SMALL}"]
    sweep.main(command)
    stored = (tmp_path / "sweep.json").read_text()
    (score,) = json.loads(stored)["settings"]["smoke opponents=bayes"]["scores"]
    runs = sorted(tmp_path.glob("smoke_opponents=bayes/seed-*/results.json"))
    first, second = (json.loads(run.read_text())["scores"][0]["win_rate"] for run in runs)
    assert (score["by_seed"], score["win_rate"]) == (
        [first, second],
        pytest.approx((first + second) / 2),
    )
    groups = {
        f"smoke opponents={name}": sorted(tmp_path.glob(f"smoke_opponents={name}/seed-*"))
        for name in ("memory", "bayes")
    }
    expected = compare(groups, "random", SMALL, deals=4)
    assert score["ci95"] == list(expected.groups[1].ci95) and score["win_rate"] > 0
    folder = tmp_path / "comparisons" / f"{SMALL}_random"
    (lead,) = json.loads((folder / "comparison.json").read_text())["differences"]
    assert lead["ci95"] == list(expected.differences[0].ci95) and (folder / "curves.svg").exists()
    assert_has_the_samples_keys(tmp_path / "sweep.json")
    assert (tmp_path / "sweep.png").exists()
    with pytest.raises(SystemExit):
        sweep.main(command)
    sweep.main([*command, "--resume"])
    assert (tmp_path / "sweep.json").read_text() == stored


@pytest.mark.parametrize(
    ("varied", "seeds", "fixed", "expected"),
    [
        ([], None, [], [0, 1, 2]),
        (["seed=4, 5"], None, [], [4, 5]),
        ([], None, ["seed=7"], [7]),
    ],
)
def test_seeds_may_be_named_as_settings(varied, seeds, fixed, expected):
    runs = plan_runs(["smoke"], varied, seeds, fixed, Path("out"))
    assert [(run.label, run.config.seed) for run in runs] == [("smoke", one) for one in expected]


def test_a_setting_that_is_both_fixed_and_varied_is_pointed_out():
    with pytest.warns(UserWarning, match="steps=5 has no effect"):
        runs = plan_runs(["smoke"], ["steps=1,2"], [0], ["steps=5"], Path("out"))
    assert [run.config.steps for run in runs] == [1, 2]


def test_varied_values_may_hold_commas():
    varied = "opponents={bayes=1, self=2},['memory', 'self'],'mine:Bot@a=1,b=2'"
    runs = plan_runs(["smoke"], [varied], [0], [], Path("out"))
    assert [list(run.config.opponents) for run in runs] == [
        ["bayes", "self"],
        ["memory", "self"],
        ["mine:Bot@a=1,b=2"],
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seed", "0", "--vary", "seed=1,2"], "give the seeds only once"),
        (["--vary", "ppo.epochs=1", "--vary", "ppo.epochs=2"], "names ppo.epochs twice"),
        (["--vary", "opponents=memory,nobody"], "opponents=nobody: opponents: unknown agent"),
        (["--vary", "device=cpu,cuda:99"], "'cuda:99' is not available"),
    ],
)
def test_a_sweep_with_one_bad_run_trains_none(tmp_path, capsys, flags, message):
    with pytest.raises(SystemExit, match="1"):
        sweep.main(["smoke", *TINY_FLAGS, *flags, "--workers", "1", "--out", str(tmp_path)])
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@posix_only
@pytest.mark.slow
def test_signals_to_a_sweep_save_the_runs_on_its_workers(tmp_path, capsys):
    command = ["smoke", *TINY_FLAGS, "--seeds", "0", "--workers", "2", "--out", str(tmp_path)]
    command += ["--steps", "1e9", "--set", f"opponents={__name__}:Interrupter"]
    command += ["--set", "checkpoint_every=1e9", "--set", "evaluation.every=1e9"]
    with pytest.raises(SystemExit, match="130"):
        sweep.main(command)
    assert saved_steps(tmp_path / "smoke" / "seed-0") > 0
    assert f"To go on: trio-sweep {shlex.join(command)} --resume" in capsys.readouterr().err
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_a_cluster_trains_the_same_policies(tmp_path):
    distributed = pytest.importorskip("distributed")
    command = ["smoke", *TINY_FLAGS, "--steps", "128", "--seeds", "0", "1", "--out"]
    sweep.main([*command, str(tmp_path / "local"), "--workers", "1"])
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        sweep.main([*command, str(tmp_path / "cluster"), "--scheduler", cluster.scheduler_address])
    for seed in (0, 1):
        one, other = tmp_path.glob(f"*/smoke/seed-{seed}/policy.safetensors")
        assert one.read_bytes() == other.read_bytes()
