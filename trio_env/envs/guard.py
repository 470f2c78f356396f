"""`StepGuard`: keeps threads apart, and a half-done step from being built on."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any


class NotResetError(RuntimeError, AttributeError):
    """An environment needs a `reset()`."""

    def __init__(self, message: str = "call reset() before using the environment") -> None:
        super().__init__(message)


HALF_DONE = "an error or an interrupt left the last step half done: call reset()"


class StepGuard:
    def __init__(self, is_started: bool = False, is_half_done: bool = False) -> None:
        self._lock = threading.RLock()  # an agent may look at the environment in which it plays
        self.is_started, self._is_half_done = is_started, is_half_done

    def __reduce__(self) -> tuple[Any, ...]:
        return StepGuard, (self.is_started, self._is_half_done)

    def begin_changes(self) -> None:
        """Call once the input is accepted. From here on, an exception leaves the step half done."""
        self._is_half_done = True

    @contextlib.contextmanager
    def resetting(self) -> Iterator[None]:
        with self._lock:
            yield
            self.is_started, self._is_half_done = True, False

    def stepping(self) -> "StepGuard":
        return self  # a generator would add a tenth to a small batch's step

    def __enter__(self) -> None:
        self.reading().__enter__()
        if self._is_half_done:
            self._lock.release()
            raise NotResetError(HALF_DONE)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._is_half_done &= error is not None
        self._lock.release()

    def reading(self) -> contextlib.AbstractContextManager[Any]:
        if not (self.is_started or self._is_half_done):
            raise NotResetError
        return self._lock

    def waiting(self) -> contextlib.AbstractContextManager[Any]:
        """Wait for any other thread's step to end."""
        return self._lock
