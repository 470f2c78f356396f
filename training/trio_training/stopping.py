"""Stopping at a safe moment."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator

# Ctrl-C, a scheduler's notice, a terminal that closes, and Windows's Ctrl-Break.
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
_SECONDS_FOR_WORKERS_TO_SAVE = 2.0


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """A signal only sets the event. A second Ctrl-C is not put off."""
    requested = threading.Event()

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    with _in_place_of_the_default(note):
        yield requested


@contextlib.contextmanager
def patient_stop() -> Iterator[None]:
    """For a process whose workers train, and would die with it.

    The first signal is a KeyboardInterrupt. A second Ctrl-C is another, once they could save.
    """
    deadline = None

    def interrupt(number: int, _: object) -> None:
        nonlocal deadline
        if deadline is None:
            deadline = time.monotonic() + _SECONDS_FOR_WORKERS_TO_SAVE
        elif number == signal.SIGINT:
            time.sleep(max(deadline - time.monotonic(), 0))
        else:
            return  # a closing terminal and its shell each send a SIGHUP
        raise KeyboardInterrupt

    with _in_place_of_the_default(interrupt):
        yield


@contextlib.contextmanager
def _in_place_of_the_default(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Signals that the caller ignores or handles are left to it."""
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    undo.callback(signal.signal, number, signal.signal(number, handler))
        yield
