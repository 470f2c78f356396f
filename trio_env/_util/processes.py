"""Running jobs in this process, on local processes or on a Dask cluster."""

import _thread
import concurrent.futures
import contextlib
import itertools
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from trio_env._util.checks import check_int
from trio_env._util.cluster import on_cluster
from trio_env._util.signals import ctrl_c_blocked, interruptible, leave_stops_to_parent

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_MAX_WORKERS_ON_WINDOWS = 61  # a limit of ProcessPoolExecutor
_SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C does not end a wait
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_told_to_stop = threading.Event()  # in a worker


def usable_cores() -> int:
    """The cores that this process may use, by its affinity, its cgroup and Slurm's grant."""
    import loky

    grants = map(os.environ.get, ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    granted = [int(grant) for grant in grants if grant and grant.isdecimal()]
    return max(1, min(int(loky.cpu_count()), MAX_WORKERS, *granted))


def can_start_processes() -> bool:
    """False in the daemonic worker of a pool, or one whose start method a child would not know."""
    method = multiprocessing.get_start_method(allow_none=True)  # joblib's workers have their own
    is_standard = method in (None, "fork", "spawn", "forkserver")
    return is_standard and not multiprocessing.current_process().daemon


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int = 1,
    scheduler: str | None = None,
    saves_on_interrupt: bool = False,
) -> Generator[tuple[Job, Result], None, None]:
    """Yield `(job, function(job))` for each job, in the order in which they finish.

    One worker is this process, more are spawned, and a Dask `scheduler` address replaces both.
    A process that can start no others does the jobs itself.
    Jobs are drawn as they are needed. The first exception ends the rest, and so does closing the
    generator; local workers also end when this process is killed.

    With `saves_on_interrupt`, a local job is ended by a KeyboardInterrupt and then waited for,
    so that it can save its work. A further Ctrl-C ends it at once.
    """
    check_int("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        return on_cluster(function, iter(jobs), scheduler)
    if workers == 1 or not can_start_processes():
        return ((job, function(job)) for job in jobs)
    if sys.platform == "win32" and workers > _MAX_WORKERS_ON_WINDOWS:
        workers = _MAX_WORKERS_ON_WINDOWS
        warnings.warn(f"Windows allows only {workers} workers", stacklevel=2)
    return _on_processes(function, iter(jobs), workers, saves_on_interrupt)


def _on_processes(
    function: Callable[[Job], Result], jobs: Iterator[Job], workers: int, saves_on_interrupt: bool
) -> Generator[tuple[Job, Result], None, None]:
    context = multiprocessing.get_context("spawn")
    # Closing our end of the first pipe interrupts the jobs, and of the second ends the workers.
    (stop_line, stop), (lifeline, kill) = context.Pipe(duplex=False), context.Pipe(duplex=False)
    lines = stop_line, lifeline
    pool = concurrent.futures.ProcessPoolExecutor(workers, context, _start_worker, lines)
    running: dict[Future[Result], Job] = {}
    with contextlib.ExitStack() as ending:
        for step in (stop_line.close, lifeline.close, stop.close, pool.shutdown, kill.close):
            ending.callback(step)  # the last comes first
        try:
            while True:
                for job in itertools.islice(jobs, 2 * workers - len(running)):
                    with inherited_by_workers():
                        running[pool.submit(_run_interruptibly, function, job)] = job
                if not running:
                    pool.shutdown()
                    return
                done = _wait(running)
                # Failures come last, so that the caller can keep the work that has finished.
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield running.pop(future), future.result()
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "a worker process died: it was killed, ran out of memory or crashed, or a script "
                'started workers outside `if __name__ == "__main__":`'
            ) from error
        finally:
            if saves_on_interrupt:
                stop.close()
                while running:
                    for future in _wait(running):
                        del running[future]


def _wait(futures: Iterable[Future[Result]]) -> set[Future[Result]]:
    """Until at least one is done."""
    while not (done := concurrent.futures.wait(futures, _SECONDS_A_WAIT, FIRST_COMPLETED).done):
        pass
    return done


@contextlib.contextmanager
def inherited_by_workers() -> Iterator[None]:
    """A worker spawned in here takes one core, and leaves Ctrl-C to us even while it starts."""
    with contextlib.ExitStack() as undo:
        for name in set(_THREAD_COUNTS) - os.environ.keys():
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name, None)
        with ctrl_c_blocked():
            yield


def _start_worker(stop_line: Any, lifeline: Any) -> None:
    def interrupt() -> None:
        _told_to_stop.set()
        _thread.interrupt_main()

    leave_stops_to_parent()
    # What a job or its child processes print must not mix with the command's results.
    sys.stdout = sys.stderr
    with contextlib.suppress(OSError):  # without a console
        os.dup2(2, 1)
    for line, action in ((stop_line, interrupt), (lifeline, lambda: os._exit(1))):
        threading.Thread(target=_when_cut, args=(line, action), daemon=True).start()


def _when_cut(line: Any, action: Callable[[], object]) -> None:
    with contextlib.suppress(EOFError, OSError):
        line.recv_bytes()
    action()


def _run_interruptibly(function: Callable[[Job], Result], job: Job) -> Result:
    with interruptible():
        if _told_to_stop.is_set():
            raise KeyboardInterrupt
        return function(job)
