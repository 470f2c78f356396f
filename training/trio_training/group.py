"""`Group`: processes that exchange data through torch.distributed, and that end together."""

import contextlib
import functools
import pickle
import platform
import queue
import threading
from datetime import timedelta
from typing import Any, Self

import torch
import torch.distributed
from torch import Tensor

LOST = (
    "a training worker has ended or cannot be reached: it was killed, it ran out of memory, or "
    "its machine is lost"
)
_SECONDS_BETWEEN_ROLL_CALLS = 1.0
_SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C does not end a wait
_FOR_EVER = timedelta(days=365)
_FEW_VALUES = 2**20  # in all processes together: up to here the trips cost more than the bytes


def _alike(one: Tensor, other: Tensor) -> bool:
    return one.shape == other.shape and one.dtype == other.dtype


class Closed(Exception):
    """Another process has left the group without an error. Its argument is that one's `result`."""


class Group:
    """A process may work for any time between two exchanges, and yet a lost one is soon noticed.

    For that, a thread of each process takes part in a roll call at least once a second, and an
    exchange begins only once all wait for it. So gloo's timeout can be short. When a process leaves
    the `with` block, the others raise its exception, or `Closed`, at their next exchange.
    """

    leader = 0  # the rank whose value `broadcast` gives
    result: object = None

    def __init__(self, gloo: Any) -> None:
        self.rank, self.size, self._gloo = gloo.rank(), gloo.size(), gloo
        self._requests: queue.SimpleQueue[Tensor | bytes | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._farewell = b""  # the pickled exception with which this process leaves
        self._end = pickle.dumps((ChildProcessError(LOST), []))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @classmethod
    def on_loopback(cls, store: Any, rank: int, size: int) -> Self:
        """Without a timeout: a process that ends closes its sockets, and one may be suspended."""
        gloo: Any = torch.distributed.ProcessGroupGloo
        # init_process_group would listen on the address of the host's name.
        options = gloo._Options()
        options._devices, options._timeout = [gloo.create_device("127.0.0.1")], _FOR_EVER
        return cls(gloo(store, rank, size, options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._farewell = self._pickled(error or Closed(self.result))
        self._requests.put(None)
        self._thread.join()
        del self._gloo  # this closes its sockets

    def sum(self, tensor: Tensor) -> Tensor:
        """Of every process's tensor, which must be flat and on the CPU. It may be overwritten."""
        return self._together(tensor)  # type: ignore[no-any-return]

    def gather(self, value: object) -> list[Any]:
        """Every process's value, by rank."""
        return list(map(pickle.loads, self._together(pickle.dumps(value))))

    def broadcast(self, value: object = None) -> Any:
        """The leader's value. The others give none."""
        return self.gather(value)[self.leader]

    def _together(self, request: Tensor | bytes) -> Any:
        self._requests.put(request)
        while self._thread.is_alive() or not self._answers.empty():
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=_SECONDS_A_WAIT)
        error, error.__notes__ = pickle.loads(self._end)
        raise error

    def _serve(self) -> None:
        request, blank = None, torch.zeros(0)  # the roll call has room for a sum like the last
        with contextlib.suppress(RuntimeError):  # gloo's word for a closed socket or a timeout
            while True:
                if request is None:
                    with contextlib.suppress(queue.Empty):
                        request = self._requests.get(timeout=_SECONDS_BETWEEN_ROLL_CALLS)
                load = request if isinstance(request, Tensor) and _alike(request, blank) else blank
                flags = blank.new_tensor([request is not None, bool(self._farewell)])
                roll = self._sum(torch.cat([flags, load]))
                waiting, leaving = roll[:2].tolist()
                if leaving:
                    self._end = next(filter(None, self._gather(self._farewell)))
                    return
                if request is None or waiting < self.size:
                    continue
                if isinstance(request, bytes):
                    self._answers.put(self._gather(request))
                elif load is request:
                    self._answers.put(roll[2:])
                else:
                    blank = torch.zeros_like(request) if self._is_small(request) else blank
                    self._answers.put(self._sum(request))
                request = None

    def _is_small(self, tensor: Tensor) -> bool:
        return bool(len(tensor) * self.size <= _FEW_VALUES)

    def _sum(self, tensor: Tensor) -> Tensor:
        if not self._is_small(tensor):
            self._gloo.allreduce([tensor]).wait()
            return tensor
        # Sending it straight to every process takes one trip, where allreduce takes several.
        everyones = torch.empty((self.size, len(tensor)), dtype=tensor.dtype)
        self._gloo.alltoall_base(everyones, tensor.repeat(self.size, 1), [], []).wait()
        return functools.reduce(torch.add, everyones)  # in one order, so all get the same bits

    def _gather(self, content: bytes) -> list[bytes]:
        """gloo's own gathering needs parts of one size, so each adds its part to zeros."""
        sizes = self._sum((torch.arange(self.size) == self.rank) * len(content)).tolist()
        joined = torch.zeros(sum(sizes), dtype=torch.uint8)
        joined.split(sizes)[self.rank].numpy().data[:] = content
        return [part.numpy().tobytes() for part in self._sum(joined).split(sizes)]

    def _pickled(self, error: BaseException) -> bytes:
        try:
            copy = pickle.loads(pickle.dumps(error))
        except Exception:
            copy = ChildProcessError(f"a training worker failed: {type(error).__name__}: {error}")
        note = f"This came from the worker of rank {self.rank}, on {platform.node()}."
        return pickle.dumps((copy, [note]))
