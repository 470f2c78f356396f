"""Large output arrays whose memory is used again once nobody holds them."""

import weakref
from typing import Any

import numpy as np

from trio_env._native.structs import Array


class BufferPool:
    """Fresh memory costs a page fault for every 4 KB, which is more than writing an observation."""

    _KEPT = 2  # a caller usually holds one step while it asks for the next

    def __init__(self, size: int) -> None:
        self._size = size
        self._lent: list[tuple[Array, weakref.ref[Array]]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, (self._size,)

    def empty(self) -> Array:
        """`size` float32 values that share memory with nothing still in use."""
        free = next((i for i, (_, loan) in enumerate(self._lent) if loan() is None), None)
        memory = np.empty(self._size, np.float32) if free is None else self._lent.pop(free)[0]
        # Through a memoryview, so that every view of `loan` keeps `loan` itself alive.
        loan = np.frombuffer(memory.data, np.float32)
        self._lent = [(memory, weakref.ref(loan)), *self._lent][: self._KEPT]
        return loan
