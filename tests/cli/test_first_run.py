import contextlib
import subprocess

import numba
import pytest

from trio_env.cli import first_run, soak
from trio_env.cli.main import main


@pytest.fixture
def started(monkeypatch):
    processes, start = [], subprocess.Popen

    def noting(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setattr(first_run, "usable_cores", lambda: 2)
    return processes


def test_the_second_process_can_play_its_match(started):
    with contextlib.ExitStack() as ending:
        first_run.compile_on_a_spare_core(ending)
        assert started[0].wait() == 0


@pytest.mark.parametrize(
    ("compiles", "cores", "count"), [(True, 2, 1), (True, 1, 0), (False, 2, 0)]
)
def test_it_starts_only_where_it_helps_and_ends_with_the_command(
    compiles, cores, count, started, monkeypatch
):
    def run(_):
        return numba.njit(lambda: 0)() if compiles else 0

    monkeypatch.setattr(first_run, "usable_cores", lambda: cores)
    monkeypatch.setattr(first_run, "_SHORT_MATCH", "import time; time.sleep(600)")
    monkeypatch.setattr(soak, "run", run)
    assert main(["soak"]) == 0
    assert len(started) == count and all(one.returncode is not None for one in started)
