import functools
import multiprocessing
import os
import pickle
import socket
import threading

import loky
import numpy as np
import pytest

from tests.arena.agents import THREADS_USED, Batched, Wrapped, watched_network
from trio_env import Settings, __version__, observation_layout
from trio_env._util import cluster as dask_jobs
from trio_env.arena import AgentFailure, compare, diagnose, evaluate, tournament
from trio_env.arena.running import hashes, workers
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.matches import Match, Shard
from trio_env.policies.file import Description, Policy
from trio_env.toolkits.agent import NetworkAgent

pytestmark = pytest.mark.usefixtures("few_draws")


def play(**options):
    network = NetworkAgent(lambda rows: np.zeros((len(rows), 35)))  # pickle takes no lambda
    agents = ["tests.arena.agents:Picky@place=-1", "tests.arena.agents:Wrapped", network]
    return tournament(agents, Settings(2, "nana", max_turns=12), deals=30, **options)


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


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, in_one_process):
    process_ids, killed = cluster.run(os.getpid), []

    def kill_a_busy_worker(played, total):
        if played and not killed:
            busy = next(address for address, jobs in cluster.processing().items() if jobs)
            os.kill(process_ids[busy], 9)
            killed.append(played / total)

    assert play(scheduler=cluster.scheduler.address, progress=kill_a_busy_worker) == in_one_process
    assert killed[0] < 0.5


@pytest.mark.slow
def test_a_cluster_gives_the_same_diagnosis_in_mixed_company(cluster):
    run = {"against": ["memory", Batched()], "settings": Settings(6, teams=True, max_turns=9)}
    run |= {"agent": "forgetful", "coach": Wrapped(), "partner": "memory", "deals": 1}
    assert diagnose(**run, scheduler=cluster.scheduler.address) == diagnose(**run)


@pytest.mark.slow
def test_a_cluster_gives_the_same_comparison(cluster):
    groups = {"bots": ["forgetful@0.1", "forgetful@0.2"], "mine": [Batched()]}
    run = {
        "against": "mixture@memory=1,forgetful=1",
        "settings": Settings(max_turns=30),
        "deals": 9,
    }
    assert compare(groups, **run, scheduler=cluster.scheduler.address) == compare(groups, **run)


@pytest.mark.slow
def test_a_mixed_run_begun_on_a_cluster_resumes_here_with_the_same_records(cluster, tmp_path):
    run = {"agent": {"mine": Wrapped()}, "against": ["memory", "forgetful"], "partner": "memory"}
    run |= {"settings": Settings(6, teams=True, max_turns=2), "deals": 26}
    kept = {"out": tmp_path / "run", "records": tmp_path / "resumed.jsonl"}

    def stop(played, _):
        if played:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(**run, **kept, scheduler=cluster.scheduler.address, progress=stop)
    progress = []
    resumed = evaluate(
        **run, **kept, resume=True, progress=lambda played, _: progress.append(played)
    )
    assert 0 < progress[0] < resumed.games
    assert resumed == evaluate(**run, records=tmp_path / "whole.jsonl")
    assert kept["records"].read_text() == (tmp_path / "whole.jsonl").read_text()


@pytest.mark.slow
def test_a_cluster_reports_a_failing_agent_and_another_version(cluster, monkeypatch):
    address = cluster.scheduler.address
    with pytest.raises(AgentFailure, match=r"Raises' failed .* of deal 0 "):
        evaluate("tests.arena.agents:Raises", "memory", deals=2, scheduler=address)
    monkeypatch.setattr(workers, "__version__", "newer")
    with pytest.raises(ValueError, match="another version of trio-env"):
        evaluate("memory", "memory", deals=2, scheduler=address)


@pytest.mark.slow
def test_a_cluster_plays_the_module_as_the_run_imported_it(cluster, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    cluster.run(exec, f"import sys; sys.path.append({str(tmp_path)!r})")
    run = {"agent": "edited:Bot", "against": "memory", "deals": 1}

    def write(act):
        (tmp_path / "edited.py").write_text(f"class Bot:\n    def act(self, view): return {act}")

    write("view.legal_actions[0]")
    cluster.run(hashes.factory_sha256, "edited:Bot")
    write("view.legal_actions[-1]")
    assert evaluate(**run, scheduler=cluster.scheduler.address) == evaluate(**run)
    write("view.legal_actions[1 - 0]")
    cluster.run(exec, "import importlib, edited; importlib.reload(edited)")
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="another version of edited"):
        evaluate(**run, scheduler=cluster.scheduler.address)


@pytest.mark.slow
def test_a_users_network_takes_one_core_in_a_worker(tmp_path):
    torch = pytest.importorskip("torch")
    factory, table = "tests.arena.agents:watched_network", Settings(max_turns=3)
    module = watched_network(observation_layout("table").size)
    weights = {name: one.numpy() for name, one in module.state_dict().items()}
    description = Description(network=factory, observation="table", tables=("simple-3",))
    (tmp_path / "policy.safetensors").write_bytes(Policy(description, weights).to_bytes())
    entrant = Entrant.of(f"{tmp_path}@network={factory}", [table])
    sent = pickle.dumps(Shard(Match(table, entrant, (entrant,), 2, 0), range(2)))
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        assert workers._play_as_worker(__version__, pickle.loads(sent)).turns.max() == 3
        assert (THREADS_USED[-1], torch.get_num_threads()) == (1, 2)
    finally:
        torch.set_num_threads(threads)


def test_an_object_that_cannot_travel_is_named():
    agent = Batched()
    agent.lock = threading.Lock()
    assert evaluate(agent, "memory", deals=1).games == 3
    with pytest.raises(ValueError, match="'Batched' cannot be sent to a worker"):
        evaluate(agent, "memory", deals=1, workers=2)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(dask_jobs, "_CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"no Dask scheduler answers at '{address}'"):
            evaluate("memory", "memory", deals=2, scheduler=address)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["daemonic", "joblib's"])
def test_the_arena_plays_inside_a_pool_of_processes(kind):
    match = functools.partial(evaluate, Wrapped, "memory", deals=26, max_turns=2)
    if kind == "daemonic":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply(match, kwds={"workers": 2})
    else:
        with loky.ProcessPoolExecutor(1) as pool:
            result = pool.submit(match, workers=2).result()
    assert result == match()
