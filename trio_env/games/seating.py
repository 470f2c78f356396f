"""Weighted choices of tables and of players, from which each game draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import frozen
from trio_env._util.checks import check_real
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import uniform
from trio_env.games.players import Player
from trio_env.registry import one_for_each

Players = Player | Mapping[Any, float]  # a dict gives weights, and each game draws from it
Opponents = Players | Sequence[Player]  # a list is in seat order

OPEN = -1  # a seat that the caller plays
_MAX_WEIGHT = 10**12


class Weighted(NamedTuple):
    """Choices, and how often each is drawn."""

    choices: Array  # of objects
    bounds: Array

    @classmethod
    def of(cls, name: str, given: Any) -> "Weighted":
        """From a dict of weights. Anything else is the only choice."""
        if not isinstance(given, Mapping):
            return cls(np.fromiter([given], object), np.ones(1))
        hint = f"a dict of {name} gives each a weight, so the value for"
        weights = [check_real(f"{hint} {key!r}", given[key], 0, _MAX_WEIGHT) for key in given]
        if not any(weights):
            raise ValueError(f"a dict of {name} needs a weight above 0")
        return cls(np.fromiter(given, object), np.cumsum(weights))

    def draw(self, keys: Array, index: int) -> Array:
        if len(self.choices) == 1:
            return np.zeros(len(keys), np.int64)
        return np.searchsorted(self.bounds, uniform(keys, index) * self.bounds[-1], side="right")


def partner_seat(table: Settings) -> int:
    """That of seat 0, or 0 on a table without teams."""
    return table.num_sides * table.teams


class Seating(NamedTuple):
    """The opponents of seat 0, or its partner."""

    given: Any
    weighted: Weighted
    numbers: Array  # [table, choice, seat]: the number of the agent in that seat, or OPEN

    @classmethod
    def of(
        cls,
        role: str,
        given: Any,
        tables: Sequence[Settings],
        number_of: Callable[[Any, Settings], int],
    ) -> "Seating":
        """`role` is "opponents" or "partner". `number_of` seats one player at one table."""
        given = frozen(given, f"call set_{role}(...)")
        weighted = Weighted.of(role, given)
        numbers = np.full((len(tables), len(weighted.choices), MAX_SEATS), OPEN)
        for at, table in enumerate(tables):
            for row, choice in zip(numbers[at], weighted.choices, strict=True):
                for seat, player in _players_by_seat(role, choice, table).items():
                    row[seat] = number_of(player, table)
        return cls(given, weighted, numbers)


def _players_by_seat(role: str, choice: Any, table: Settings) -> dict[int, Any]:
    if role == "partner":
        return {partner_seat(table): choice} if table.teams else {}
    seats = [seat for seat in range(1, table.num_players) if seat != partner_seat(table)]
    players = list(choice) if isinstance(choice, list | tuple) else [choice]
    players = one_for_each(players, len(seats), f"opponents on {table.name}")
    return dict(zip(seats, players, strict=True))
