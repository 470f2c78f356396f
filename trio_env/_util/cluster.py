"""Running jobs on a Dask cluster."""

import concurrent.futures
import contextlib
import itertools
import logging
import uuid
from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

from trio_env._util.extras import require

Job = TypeVar("Job")
Result = TypeVar("Result")

_JOBS_IN_FLIGHT = 4096
_CONNECT_SECONDS = 10


def on_cluster(
    function: Callable[[Job], Result], jobs: Iterator[Job], scheduler: str
) -> Generator[tuple[Job, Result], None, None]:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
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
            for job in itertools.islice(jobs, _JOBS_IN_FLIGHT - len(running)):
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
