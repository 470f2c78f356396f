"""Sharing the rows of a batch among threads.

The threads belong to the process and not to an environment, so they last from step to step, and
environments can still be copied and pickled.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from trio_env._util.processes import usable_cores

Result = TypeVar("Result")

MAX_THREADS = 256
# Waking a thread takes about 0.1 ms, so it gets at least five times as much work as that.
FEWEST_ROWS = {"light": 1024, "heavy": 128}  # heavy work needs the belief or a network

_cores = functools.cache(usable_cores)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """It starts a thread only when none is idle."""
    return ThreadPoolExecutor(MAX_THREADS, "trio")


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def threads_worth(rows: int, threads: int, load: str) -> int:
    """How many of `threads` are worth waking for these rows."""
    most = min(threads, rows // FEWEST_ROWS[load])
    return 1 if most < 2 else min(most, _cores())


def share(work: Callable[[slice], Result], rows: int, parts: int) -> list[Result]:
    """Call `work` on so many slices that cover `rows`, each on a thread of its own."""
    if parts == 1:
        return [work(slice(0, rows))]
    own, *others = (slice(rows * at // parts, rows * (at + 1) // parts) for at in range(parts))
    futures = []
    try:
        for part in others:
            futures.append(_pool().submit(work, part))
        return [work(own), *(future.result() for future in futures)]
    except BaseException:
        wait(futures)  # no thread may write to a game once the caller has gone on
        raise
