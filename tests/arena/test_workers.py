import itertools
import multiprocessing
import os
import socket

import pytest

from tests.arena.agents import job
from trio_env import Settings
from trio_env.arena import AgentFailure, evaluate, running, tournament, workers
from trio_env.arena.workers import map_jobs

pytestmark = pytest.mark.usefixtures("few_draws")


def play(**options):
    agents = ["forgetful", "tests.arena.agents:Wrapped"]
    return tournament(agents, Settings(2, "nana", max_turns=12), deals=110, **options)


@pytest.fixture(scope="module")
def in_one_process(few_draws):
    return play()


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    # Without a host, Dask would look for this machine's outside address.
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_two_processes_give_the_same_results(in_one_process):
    assert play(workers=2) == in_one_process


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, in_one_process):
    process_ids, killed = cluster.run(os.getpid), []

    def kill_a_busy_worker(played, total):
        if played and not killed:
            busy = next(address for address, jobs in cluster.processing().items() if jobs)
            os.kill(process_ids[busy], 9)
            killed.append(played / total)

    assert play(scheduler=cluster.scheduler.address, progress=kill_a_busy_worker) == in_one_process
    assert killed[0] < 0.5


def test_a_cluster_reports_a_failing_agent_and_another_version(cluster, monkeypatch):
    address = cluster.scheduler.address
    with pytest.raises(AgentFailure, match=r"Raises' failed .* of deal 0 "):
        evaluate("tests.arena.agents:Raises", "memory", deals=2, scheduler=address)
    monkeypatch.setattr(running, "playing_code_sha256", lambda: "newer")
    with pytest.raises(ValueError, match="another version of trio-env"):
        evaluate("memory", "memory", deals=2, scheduler=address)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_DASK_CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answers at '{address}'"):
            evaluate("memory", "memory", deals=2, scheduler=address)


def test_jobs_are_drawn_as_needed_and_a_failure_ends_those_under_way():
    jobs = itertools.chain(["hang", "pid", "raise"], itertools.repeat("hang"))
    results = map_jobs(job, jobs, workers=2)
    task, process_id = next(results)
    assert task == "pid"
    assert process_id != os.getpid()
    with pytest.raises(LookupError, match="no such job"):
        next(results)
    assert process_id not in [child.pid for child in multiprocessing.active_children()]


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    with pytest.raises(ChildProcessError, match="a worker process died"):
        list(map_jobs(job, ["die"], workers=2))
