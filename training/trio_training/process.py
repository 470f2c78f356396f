"""The device, and the settings of the process that training wants."""

import contextlib
import ctypes
import os
import platform
import random
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from trio_training.config import Config
from trio_training.train import is_under_torchrun

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Stable-Baselines3 and users' modules draw from the global generators, which threads share.
_one_run_at_a_time = threading.RLock()


def find_device(name: str) -> torch.device:
    """Stable-Baselines3 would take the CPU for a GPU that is absent, and say nothing."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and is_under_torchrun() and torch.cuda.device_count():
        name = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
    try:
        probe = torch.ones(1, device=name)
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"device = {name!r} is not available to torch {torch.__version__} on this machine "
            f"({str(error).splitlines()[0]:.120}). Use cpu, cuda, cuda:N, mps or auto"
        ) from error
    return probe.device


@contextlib.contextmanager
def keeping_random_state() -> Iterator[None]:
    """Afterwards the global generators are as they were."""
    with contextlib.ExitStack() as undo:
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(random.setstate, random.getstate())
        yield


def keep_large_blocks(libc: Any) -> None:
    """By default glibc maps each large tensor afresh, and page faults take much of the time."""
    # Either setting turns glibc's own tuning off, so one must not take effect without the other.
    # Before 2.35, it refuses the larger threshold.
    if any(libc.mallopt(_M_MMAP_THRESHOLD, size) for size in (2**28, 2**25)):
        libc.mallopt(_M_TRIM_THRESHOLD, 2**28)


@contextlib.contextmanager
def tuned_for_training(config: Config) -> Iterator[None]:
    """Afterwards the caller has its thread count and its global generators back."""
    if platform.libc_ver()[0] == "glibc":
        keep_large_blocks(ctypes.CDLL(None))
    with _one_run_at_a_time, keeping_random_state(), contextlib.ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        here = int(os.environ["LOCAL_WORLD_SIZE"]) if is_under_torchrun() else config.workers
        torch.set_num_threads(max(config.threads // here, 1))
        yield


@contextlib.contextmanager
def plain_memory_errors() -> Iterator[None]:
    """torch reports a lack of memory as a RuntimeError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        words = ("DefaultCPUAllocator", "out of memory", "bad_alloc")
        if isinstance(error, RuntimeError) and not any(word in str(error) for word in words):
            raise
        raise MemoryError(
            "training needs more memory: lower ppo.games, ppo.rollout_steps, ppo.batch_size or "
            "network.width"
        ) from error
