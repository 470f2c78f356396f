"""Keeping the game in hand when the program is told to stop."""

import contextlib
import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

_STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]
_CTRL_CLOSE_EVENT = 2  # Windows; logging off and shutting down come after it


@contextlib.contextmanager
def _handling(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """An ignored signal, as under nohup, stays ignored."""
    previous: dict[int, Any] = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in _STOP_SIGNALS:
                if (present := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    previous[number] = present
                    signal.signal(number, handler)
        yield
    finally:
        for number, present in previous.items():
            signal.signal(number, present)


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

    previous: dict[int, Any] = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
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
