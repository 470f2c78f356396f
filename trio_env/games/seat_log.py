"""`SeatLog`: what seats saw and did in games side by side, sorted into a trajectory for each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.games.many import Games
from trio_env.observation.inputs import InputSet

# Observations are nearly all of the data, so only a few steps' worth are ever held twice.
_UNSORTED_STEPS = 24


class Rows(NamedTuple):
    """Of some seats at one moment, or of one seat at each of its moves and at the end."""

    observations: Array
    masks: Array
    rewards: Array  # what the seat got since its row before
    actions: Array


class SeatLog:
    def __init__(self, games: Games, inputs: InputSet, trio_reward: float = 0.0) -> None:
        self._games, self._inputs, self._trio_reward = games, inputs, trio_reward
        # For each moment, its rows' owners, as game * 6 + seat, and then their other columns.
        self._moments: list[tuple[Array, ...]] = []
        self._unsorted: list[tuple[Array, Array]] = []  # owners and observations
        self._observations: dict[int, list[Array]] = defaultdict(list)  # by owner

    def look(self, indices: Array, seats: Array) -> Rows:
        """Note what these seats see now. The caller fills in their `actions`."""
        if len(self._unsorted) == _UNSORTED_STEPS:
            self._sort_observations()
        rows = Rows(
            *self._games.observe(self._inputs, indices, seats),
            self._games.pay(indices, seats, self._trio_reward),
            np.zeros(len(seats), np.int64),
        )
        owners = indices * MAX_SEATS + seats
        self._moments.append((owners, *rows[1:]))
        self._unsorted.append((owners, rows.observations))
        return rows

    def close(self, indices: Array, seats: Array) -> Iterator[Rows]:
        """Each of these seats' rows, and one more for how the game stands now."""
        self.look(indices, seats)
        self._sort_observations()
        owners = self._moments[-1][0].tolist()
        spans, columns = _by_owner(self._moments)
        for owner in owners:
            observations = np.concatenate(self._observations.pop(owner))
            # Copies, so that keeping one trajectory does not keep them all.
            yield Rows(observations, *(column[spans[owner]].copy() for column in columns))

    def _sort_observations(self) -> None:
        spans, (observations,) = _by_owner(self._unsorted)
        for owner, span in spans.items():
            self._observations[owner].append(observations[span].copy())


def _by_owner(moments: list[Any]) -> tuple[dict[int, slice], list[Array]]:
    """Move the rows out of `moments` into columns, sorted by owner. Give each owner's span too."""
    counts = np.bincount(np.concatenate([moment[0] for moment in moments]))
    ends, owners = counts.cumsum(), counts.nonzero()[0]
    spans = map(slice, (ends - counts)[owners].tolist(), ends[owners].tolist())
    columns = [np.empty((ends[-1], *one.shape[1:]), one.dtype) for one in moments[0][1:]]
    while moments:
        some, *values = moments.pop()
        ends[some] -= 1
        for column, rows in zip(columns, values, strict=True):
            column[ends[some]] = rows
    return dict(zip(owners.tolist(), spans, strict=True)), columns
