"""One game's public events as its views hold them."""

from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import EVENT


class SharedHistory:
    """A copy of the events that only grows, so that a view can take a slice and not a copy."""

    _count = 0
    _packed: Array = np.zeros(0, np.int32)
    _events: Array = np.zeros(0, EVENT)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedHistory, ()

    def catch_up(self, packed: Array) -> Array:
        """The game's events so far, given packed as int32, as read-only EVENT records."""
        count = len(packed)
        if count > len(self._packed):
            grown = np.concatenate([packed, np.zeros(count + 64, np.int32)])
            events = np.frombuffer(grown, EVENT)
            events.flags.writeable = False
            self._events, self._packed = events, grown
        elif count > self._count:
            self._packed[self._count : count] = packed[self._count :]
        self._count = count
        return self._events[:count]
