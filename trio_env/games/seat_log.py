"""`SeatLog`: what seats saw and did in games side by side, sorted into a trajectory for each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.state import MAX_SEATS
from trio_env.games.many import Games
from trio_env.observation.inputs import InputSet


class Rows(NamedTuple):
    """Of some seats at one moment, or of one seat at each of its moves and at the end."""

    observations: Array
    masks: Array
    leads: Array  # as `Games.trio_leads`
    actions: Array


class SeatLog:
    def __init__(self, games: Games, inputs: InputSet) -> None:
        self._games, self._inputs = games, inputs
        self._moments: list[tuple[Array, Rows]] = []  # with each row's game * 6 + seat

    def look(self, indices: Array, seats: Array) -> Rows:
        """Note what these seats see now. The caller fills in their `actions`."""
        rows = Rows(
            *self._games.observe(self._inputs, indices, seats),
            self._games.trio_leads(indices)[np.arange(len(seats)), seats],
            np.zeros(len(seats), np.int64),
        )
        self._moments.append((indices * MAX_SEATS + seats, rows))
        return rows

    def close(self, indices: Array, seats: Array) -> Iterator[Rows]:
        """Each of these seats' rows, and one more for how the game stands now."""
        last = self.look(indices, seats)
        counts = np.bincount(np.concatenate([owners for owners, _ in self._moments]))
        ends = counts.cumsum()
        columns = [np.empty((ends[-1], *column.shape[1:]), column.dtype) for column in last]
        places = ends - counts
        for owners, rows in self._moments:
            for column, values in zip(columns, rows, strict=True):
                column[places[owners]] = values
            places[owners] += 1
        for owner in self._moments[-1][0].tolist():
            # Copies, so that keeping one trajectory does not keep them all.
            yield Rows(*(one[ends[owner] - counts[owner] : ends[owner]].copy() for one in columns))
