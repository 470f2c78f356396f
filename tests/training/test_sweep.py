import json

import pytest

from tests.training.support import TINY_FLAGS
from trio_training import sweep


def test_the_interval_across_seeds_is_students():
    mean, margin = sweep._mean_and_margin([0.3, 0.4, 0.5], None)
    assert (mean, margin) == pytest.approx((0.4, 4.303 * 0.1 / 3**0.5), rel=1e-3)


def test_a_sweep_averages_its_seeds_and_resumes(tmp_path):
    command = ["smoke", *TINY_FLAGS, "--steps", "128", "--seeds", "0", "1", "--workers", "1"]
    command += ["--vary", "opponents=memory,bayes", "--out", str(tmp_path)]
    sweep.main(command)
    stored = (tmp_path / "sweep.json").read_text()
    (score,) = json.loads(stored)["settings"]["smoke opponents=bayes"]["scores"]
    runs = sorted(tmp_path.glob("smoke_opponents=bayes/seed-*/results.json"))
    first, second = (json.loads(run.read_text())["scores"][0]["win_rate"] for run in runs)
    assert (score["by_seed"], score["win_rate"]) == ([first, second], (first + second) / 2)
    assert (tmp_path / "sweep.png").exists()
    with pytest.raises(SystemExit):
        sweep.main(command)
    sweep.main([*command, "--resume"])
    assert (tmp_path / "sweep.json").read_text() == stored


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
