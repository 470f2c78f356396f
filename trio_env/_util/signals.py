"""What happens when the program is told to stop: by Ctrl-C, `kill` or a closed terminal."""

import contextlib
import ctypes
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

# Ctrl-C, a scheduler's notice, a terminal that closes, and Windows's Ctrl-Break.
STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
_CTRL_CLOSE_EVENT = 2  # Windows; logging off and shutting down come after it
_SECONDS_FOR_WORKERS_TO_SAVE = 2.0


@contextlib.contextmanager
def _handling(
    handler: Callable[[int, FrameType | None], object], only_defaults: bool = False
) -> Iterator[None]:
    """An ignored signal, as under nohup, stays ignored. `only_defaults` spares handled ones too."""
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                present = signal.getsignal(number)
                is_default = present in (signal.SIG_DFL, signal.default_int_handler)
                if is_default or not (only_defaults or present in (signal.SIG_IGN, None)):
                    undo.callback(signal.signal, number, present)
                    signal.signal(number, handler)
        yield


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """A signal only sets the event. A second Ctrl-C is not put off."""
    requested = threading.Event()

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    with _handling(note, only_defaults=True):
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

    with _handling(interrupt, only_defaults=True):
        yield


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Signals that arrive in this block take effect after it."""
    arrived: list[int] = []
    try:
        with _handling(lambda number, _: arrived.append(number)):
            yield
    finally:
        for number in arrived:
            signal.raise_signal(number)


@contextlib.contextmanager
def saving_on_exit(save: Callable[[], object]) -> Iterator[None]:
    """Call `save` however the block ends: also by Ctrl-C, `kill` or a closed terminal.

    It may be called again. It runs in the signal's handler, since a second signal could cut
    short a `finally`.
    """

    def save_and_stop(number: int, frame: FrameType | None) -> None:
        save()
        if callable(previous[number]):
            previous[number](number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    previous: dict[int, Any] = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    with _handling(save_and_stop), _before_console_closes(save):
        try:
            yield
        finally:
            save()


@contextlib.contextmanager
def _before_console_closes(save: Callable[[], object]) -> Iterator[None]:
    """Windows ends the process before a handler from `signal` gets its turn."""
    if sys.platform != "win32":
        yield
        return

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)
    def handler(event: int) -> bool:
        if event >= _CTRL_CLOSE_EVENT:
            save()
        return False  # so that the next handler runs too

    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)


@contextlib.contextmanager
def ctrl_c_blocked() -> Iterator[None]:
    """A process that is spawned in this block does not hear Ctrl-C, even while it starts."""
    with contextlib.ExitStack() as undo:
        if hasattr(signal, "pthread_sigmask"):
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


def leave_stops_to_parent() -> None:
    """For a worker: it ignores Ctrl-C and a closed terminal, and its parent tells it to stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":  # it has no signal mask to keep the console's Ctrl-C away
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
    else:  # one that died with the terminal would break the pool before the others have saved
        signal.signal(signal.SIGHUP, signal.SIG_IGN)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """In a worker, `_thread.interrupt_main` raises a KeyboardInterrupt only in this block."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
