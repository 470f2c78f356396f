"""Settings of the process that training wants, and Ctrl-C at a safe moment."""

import contextlib
import ctypes
import platform
import signal
import threading
from collections.abc import Iterator

import torch

from trio_training.config import Config

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextlib.contextmanager
def tuned_for_training(config: Config) -> Iterator[None]:
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh, and page faults take much of the time.
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 2**28)
    previous = torch.get_num_threads()
    torch.set_num_threads(max(config.threads // config.workers, 1))
    try:
        yield
    finally:
        torch.set_num_threads(previous)


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that no half-made update is saved."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread() or (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
