"""Stopping at a safe moment."""

import contextlib
import signal
import threading
from collections.abc import Iterator

# Ctrl-C, a scheduler's notice, and a terminal that closes.
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """A signal only sets the event, so that the work can be saved. A second Ctrl-C is not put off.

    Signals that the caller ignores or handles are left to it.
    """
    requested = threading.Event()

    def note(number: int, _: object) -> None:
        requested.set()
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                    undo.callback(signal.signal, number, signal.signal(number, note))
        yield requested
