"""The opponents and the partner of seat 0, from which each game draws."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import frozen
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.mixture import Mixture, Weighted
from trio_env.registry import Player, make_agent, one_for_each, parse_spec

Players = Player | Mapping[Any, float]  # a dict gives weights, and each game draws from it
Opponents = Players | Sequence[Player]  # a list is in seat order

OPEN = -1  # a seat that the caller plays


def partner_seat(table: Settings) -> int:
    """That of seat 0, or 0 on a table without teams."""
    return table.num_sides * table.teams


class Seating(NamedTuple):
    """The opponents of seat 0, or its partner."""

    given: Any
    weighted: Weighted
    numbers: Array  # [table, choice, seat]: the number of the agent in that seat, or OPEN
    is_mixture: bool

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
        mixture = _as_mixture(given)  # it draws as its dict of weights does
        weighted = Weighted.of(role, mixture.weights if mixture else given)
        numbers = np.full((len(tables), len(weighted.choices), MAX_SEATS), OPEN)
        for at, table in enumerate(tables):
            for row, choice in zip(numbers[at], weighted.choices, strict=True):
                for seat, player in _players_by_seat(role, choice, table).items():
                    row[seat] = number_of(player, table)
        return cls(given, weighted, numbers, mixture is not None)


def _as_mixture(given: Any) -> Mixture | None:
    is_spec = isinstance(given, str) and parse_spec(given).mixture
    agent = make_agent(given) if is_spec else given
    return agent if isinstance(agent, Mixture) else None


def _players_by_seat(role: str, choice: Any, table: Settings) -> dict[int, Any]:
    if role == "partner":
        return {partner_seat(table): choice} if table.teams else {}
    seats = [seat for seat in range(1, table.num_players) if seat != partner_seat(table)]
    players = list(choice) if isinstance(choice, list | tuple) else [choice]
    players = one_for_each(players, len(seats), f"opponents on {table.name}")
    return dict(zip(seats, players, strict=True))
