"""Runs jobs in this process, on local processes or on a Dask cluster."""

import _thread
import concurrent.futures
import contextlib
import ctypes
import itertools
import logging
import multiprocessing
import os
import signal
import sys
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from trio_env._util.checks import check_int
from trio_env._util.extras import require

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_MAX_WORKERS_ON_WINDOWS = 61  # a limit of ProcessPoolExecutor
_SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C does not end a wait
_DASK_JOBS_IN_FLIGHT = 4 * MAX_WORKERS
_DASK_CONNECT_SECONDS = 10
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

_told_to_stop = threading.Event()  # in a worker


def usable_cores() -> int:
    if sys.platform == "win32":
        return min(os.cpu_count() or 1, _MAX_WORKERS_ON_WINDOWS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    workers: int = 1,
    scheduler: str | None = None,
    saves_on_interrupt: bool = False,
) -> Generator[tuple[Job, Result], None, None]:
    """Yield `(job, function(job))` for each job, in the order in which they finish.

    One worker is this process, more are spawned, and a Dask `scheduler` address replaces both.
    Jobs are drawn as they are needed. The first exception ends the rest, and so does closing the
    generator; local workers also end when this process is killed.

    With `saves_on_interrupt`, a local job is ended by a KeyboardInterrupt and then waited for,
    so that it can save its work. A further Ctrl-C ends it at once.
    """
    check_int("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        return _on_cluster(function, iter(jobs), scheduler)
    if workers == 1:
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
            undo.callback(os.environ.pop, name)
        if hasattr(signal, "pthread_sigmask"):
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


def _start_worker(stop_line: Any, lifeline: Any) -> None:
    def interrupt() -> None:
        _told_to_stop.set()
        _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":  # it has no signal mask to keep the console's Ctrl-C away
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
    else:  # one that died with the terminal would break the pool before the others have saved
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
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
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if _told_to_stop.is_set():
            raise KeyboardInterrupt
        return function(job)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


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
