"""Runs jobs in this process, on local processes or on a Dask cluster."""

import concurrent.futures
import contextlib
import itertools
import logging
import multiprocessing
import os
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from trio_env.engine.settings import check_whole
from trio_env.extras import require

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_DASK_JOBS_IN_FLIGHT = 4 * MAX_WORKERS
_DASK_CONNECT_SECONDS = 10
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int = 1,
    scheduler: str | None = None,
) -> Generator[tuple[Job, Result], None, None]:
    """Yield `(job, function(job))` for each job, in the order in which they finish.

    One worker is this process, more are spawned, and a Dask `scheduler` address replaces both.
    Jobs are drawn as they are needed. The first exception ends the rest, and so does closing the
    generator; local workers also end when this process is killed.
    """
    check_whole("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        return _on_cluster(function, iter(jobs), scheduler)
    if workers == 1:
        return ((job, function(job)) for job in jobs)
    return _on_processes(function, iter(jobs), workers)


def _on_processes(
    function: Callable[[Job], Result], jobs: Iterator[Job], workers: int
) -> Generator[tuple[Job, Result], None, None]:
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = concurrent.futures.ProcessPoolExecutor(workers, context, _start_worker, (lifeline,))
    running: dict[concurrent.futures.Future[Result], Job] = {}
    try:
        while True:
            for job in itertools.islice(jobs, 2 * workers - len(running)):
                with inherited_by_workers():
                    running[pool.submit(function, job)] = job
            if not running:
                pool.shutdown()
                return
            done, _ = concurrent.futures.wait(running, return_when="FIRST_COMPLETED")
            # Failures come last, so that the caller can keep the work that has finished.
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield running.pop(future), future.result()
    except BrokenProcessPool as error:
        raise ChildProcessError(
            "a worker process died: it was killed, ran out of memory or crashed, or a script "
            'started workers outside `if __name__ == "__main__":`'
        ) from error
    finally:
        held_end.close()
        pool.shutdown()
        lifeline.close()


@contextlib.contextmanager
def inherited_by_workers() -> Iterator[None]:
    """A worker spawned in here takes one core, and leaves Ctrl-C to us even while it starts."""
    with contextlib.ExitStack() as undo:
        for name in set(_THREAD_COUNTS) - os.environ.keys():
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name)
        if hasattr(signal, "pthread_sigmask"):
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


def _start_worker(lifeline: Any) -> None:
    def exit_when_cut() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # what a job prints must not mix with the command's results
    threading.Thread(target=exit_when_cut, daemon=True).start()


def _on_cluster(
    function: Callable[[Job], Result], jobs: Iterator[Job], scheduler: str
) -> Generator[tuple[Job, Result], None, None]:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_DASK_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"no Dask scheduler answers at {scheduler!r} (expected tcp://HOST:PORT): {error}"
        ) from error
    with _closing_quietly(client):
        if not client.nthreads():
            logging.getLogger(__name__).warning("The Dask cluster has no workers yet. Waiting.")
        running: dict[Any, Job] = {}
        finished = distributed.as_completed(loop=client.loop)
        while True:
            for job in itertools.islice(jobs, _DASK_JOBS_IN_FLIGHT - len(running)):
                # Wrapped, since Dask would take a job's tuples and dataclasses apart.
                future = client.submit(_Call(function, job), key=f"trio-{uuid.uuid4().hex}")
                running[future] = job
                finished.add(future)
            if not running:
                return
            future = next(finished)
            try:
                result = future.result()
            except (distributed.KilledWorker, concurrent.futures.CancelledError) as error:
                raise ConnectionError(f"the Dask cluster gave up on a job: {error}") from error
            yield running.pop(future), result


@contextlib.contextmanager
def _closing_quietly(client: Any) -> Iterator[None]:
    """A client that has lost its scheduler logs a traceback as it closes."""
    try:
        yield
    finally:
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        client.close()
        log.disabled = was_disabled


class _Call:
    def __init__(self, function: Callable[[Any], Any], job: Any) -> None:
        self.function, self.job = function, job

    def __call__(self) -> Any:
        return self.function(self.job)
