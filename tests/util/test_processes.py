import itertools
import multiprocessing
import os

import loky
import pytest

from tests.util.jobs import job, saving_job
from trio_env._util.processes import map_jobs, usable_cores


def test_jobs_are_drawn_as_needed_and_a_failure_ends_those_under_way():
    jobs = itertools.chain(["hang", "pid", "raise"], itertools.repeat("hang"))
    results = map_jobs(job, jobs, workers=2)
    task, process_id = next(results)
    assert task == "pid"
    assert process_id != os.getpid()
    with pytest.raises(LookupError, match="no such job"):
        next(results)
    assert process_id not in [child.pid for child in multiprocessing.active_children()]


def test_a_job_can_save_its_work_when_the_caller_is_interrupted(tmp_path):
    jobs = [tmp_path / name for name in ("slow", "quick", "next", "never")]
    results = map_jobs(saving_job, jobs, workers=2, saves_on_interrupt=True)
    assert next(results) == (tmp_path / "quick", None)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert (tmp_path / "slow").read_text() == "saved"
    assert not (tmp_path / "never").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")
def test_a_worker_leaves_a_closed_terminal_to_its_parent():
    assert dict(map_jobs(job, ["hang up"], workers=2))["hang up"] != os.getpid()


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(ChildProcessError, match="a worker process died"):
        list(map_jobs(job, ["die"], workers=2))


@pytest.mark.parametrize(
    ("per_task", "on_node", "cores"), [("", "", 32), ("4", "8", 4), ("", "8", 8), ("64", "x", 32)]
)
def test_the_cores_are_at_most_those_that_slurm_granted(per_task, on_node, cores, monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 32)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", per_task)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", on_node)
    assert usable_cores() == cores


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_the_cores_are_at_most_those_of_the_affinity(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 32)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5})
    assert usable_cores() == 1
