"""One game's public events as its views hold them."""

from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import EVENT


class SharedHistory:
    """A copy of the events that only grows, so that a view can take a slice and not a copy."""

    count = 0
    _packed: Array = np.zeros(0, np.int32)
    _events: Array = np.zeros(0, EVENT)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedHistory, ()

    def extended(self, news: Array) -> Array:
        """Add the events from `count` on, packed as int32. Return all, as read-only records."""
        count = self.count + len(news)
        if count > len(self._packed):
            grown = np.concatenate([self._packed, np.zeros(count + 64, np.int32)])
            events = np.frombuffer(grown, EVENT)
            events.flags.writeable = False
            self._events, self._packed = events, grown
        if count > self.count:
            self._packed[self.count : count], self.count = news, count
        return self._events[:count]
