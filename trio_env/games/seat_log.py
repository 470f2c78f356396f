"""`SeatLog`: what seats saw and did in games side by side, sorted into a trajectory for each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.games.many import Games
from trio_env.observation.inputs import InputSet

# Observations are nearly all of the data, so only this many steps' worth are ever held twice.
_BUFFERED_STEPS = 32


class Rows(NamedTuple):
    """Of some seats at one moment, or of one seat at each of its moves and at the end."""

    observations: Array
    masks: Array
    rewards: Array  # what the seat got since its row before
    actions: Array


class SeatLog:
    """A row's *owner* is its game * 6 + its seat."""

    def __init__(self, games: Games, inputs: InputSet, trio_reward: float = 0.0) -> None:
        self._games, self._inputs, self._trio_reward = games, inputs, trio_reward
        self._moments: list[tuple[Array, ...]] = []  # owners, masks, rewards and actions
        self._buffer = np.empty((_BUFFERED_STEPS * len(games), inputs.size), np.float32)
        self._buffered_owners, self._used = np.empty(len(self._buffer), np.int64), 0
        self._observations: dict[int, list[Array]] = defaultdict(list)  # by owner

    def look(self, indices: Array, seats: Array) -> Rows:
        """Note what these seats see now. The caller fills in their `actions`."""
        if self._used + len(seats) > len(self._buffer):
            self._empty_buffer()
        span, self._used = slice(self._used, self._used + len(seats)), self._used + len(seats)
        seen, masks = self._games.observe(self._inputs, indices, seats, self._buffer[span])
        rewards = self._games.pay(indices, seats, self._trio_reward)
        rows = Rows(seen, masks, rewards, np.zeros(len(seats), np.int64))
        self._buffered_owners[span] = owners = indices * MAX_SEATS + seats
        self._moments.append((owners, *rows[1:]))
        return rows

    def close(self, indices: Array, seats: Array) -> Iterator[Rows]:
        """Each of these seats' rows, and one more for how the game stands now."""
        self.look(indices, seats)
        self._empty_buffer()
        owners, *columns = map(np.concatenate, zip(*self._moments, strict=True))
        (order, spans), last = _by_owner(owners), self._moments[-1][0].tolist()
        self._moments.clear()
        masks, rewards, actions = (column.take(order, 0) for column in columns)
        # Trios that are taken before a seat's first move are paid with that move.
        firsts = np.array([one.start for one in spans.values() if one.stop > one.start + 1], int)
        rewards[firsts + 1] += rewards[firsts]
        rewards = rewards.astype(np.float32)
        for owner in last:
            # Copies, so that keeping one trajectory does not keep them all.
            span, parts = spans[owner], self._observations.pop(owner)
            observations = parts[0] if len(parts) == 1 else np.concatenate(parts)
            yield Rows(observations, masks[span].copy(), rewards[span].copy(), actions[span].copy())

    def _empty_buffer(self) -> None:
        order, spans = _by_owner(self._buffered_owners[: self._used])
        for owner, span in spans.items():
            self._observations[owner].append(self._buffer.take(order[span], 0))
        self._used = 0


def _by_owner(owners: Array) -> tuple[Array, dict[int, slice]]:
    """The order that sorts rows by owner, and each owner's span in that order."""
    counts = np.bincount(owners)
    ends, present = counts.cumsum(), counts.nonzero()[0]
    spans = map(slice, (ends - counts)[present].tolist(), ends[present].tolist())
    return owners.argsort(kind="stable"), dict(zip(present.tolist(), spans, strict=True))
