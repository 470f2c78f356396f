"""The device, and the settings of the process that training wants."""

import contextlib
import ctypes
import platform
import random
from collections.abc import Iterator

import numpy as np
import torch

from trio_training.config import Config

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def find_device(name: str) -> torch.device:
    """Stable-Baselines3 would take the CPU for a GPU that is absent, and say nothing."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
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
def tuned_for_training(config: Config) -> Iterator[None]:
    """Afterwards the caller has its thread count and its global generators back."""
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor is mapped afresh, and page faults take much of the time.
        for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(parameter, 2**28)
    with contextlib.ExitStack() as undo:
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        undo.callback(np.random.set_state, np.random.get_state())
        undo.callback(random.setstate, random.getstate())
        torch.set_num_threads(max(config.threads // config.workers, 1))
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
