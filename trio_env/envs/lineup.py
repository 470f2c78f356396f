"""`Lineup`: which table each new game is played at, and who sits with the learner."""

import contextlib
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import frozen
from trio_env._util.checks import check_real
from trio_env.agents.base import Agent, plays_in_batches
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import uniform
from trio_env.games.agent_seats import OPEN, AgentSeats, OnePerSeat
from trio_env.registry import (
    AgentSpec,
    call_factory,
    is_agent,
    make_agent,
    one_for_each,
    parse_spec,
)

Player = AgentSpec | Agent | Callable[..., Agent]  # the last is a class, or another factory
Players = Player | Mapping[Any, float]  # a dict gives weights, and each game draws from it
Opponents = Players | Sequence[Player]  # a list is in seat order

_MAX_WEIGHT = 10**12


class Mix(NamedTuple):
    """Choices, and how often each is drawn."""

    choices: list[Any]
    bounds: Array

    @classmethod
    def of(cls, name: str, given: Any) -> "Mix":
        if not isinstance(given, Mapping):
            return cls([given], np.ones(1))
        hint = f"a dict of {name} gives each a weight, so the value for"
        weights = [check_real(f"{hint} {key!r}", given[key], 0, _MAX_WEIGHT) for key in given]
        if not any(weights):
            raise ValueError(f"a dict of {name} needs a weight above 0")
        return cls(list(given), np.cumsum(weights))

    def draw(self, keys: Array, index: int) -> Array:
        if len(self.choices) == 1:
            return np.zeros(len(keys), np.int64)
        return np.searchsorted(self.bounds, uniform(keys, index) * self.bounds[-1], side="right")


class Lineup:
    """The learner has seat 0, and any other for which None is given."""

    def __init__(self, agent_seats: AgentSeats, tables: Mix, partner_is_opponent: bool) -> None:
        """`partner_is_opponent` seats the first opponent there too, where no partner is given."""
        self._agent_seats, self._tables = agent_seats, tables
        self._partner_is_opponent = partner_is_opponent
        self._partner_seats = np.array([table.num_sides * table.teams for table in tables.choices])
        self._seated: dict[int, tuple[Any, Any]] = {}  # agent's number -> as given, and its stamp
        self.drawn = np.full((len(agent_seats.games), 2), None)  # each game's opponent and partner

    def choose(self, opponents: Opponents | None, partner: Players | None) -> None:
        """For the games dealt from now on. If these are refused, the earlier ones stay."""
        if partner is not None and not self._partner_seats.any():
            raise ValueError("a partner needs teams=True")
        rivals, partners = Mix.of("opponents", opponents), Mix.of("partners", partner)
        rows = [[self._row(table, one) for one in rivals.choices] for table in self._tables.choices]
        numbers = [self._number_of(one, teams_only=True) for one in partners.choices]
        self._rows: Array = np.array(rows)
        self._partner_numbers = np.array(numbers)
        self._rivals, self._partners = rivals, partners
        self._rival_names, self._partner_names = (
            _objects(rivals.choices),
            _objects(partners.choices),
        )
        self.opponents = frozen(opponents, "call set_opponents(...)")
        self.partner = frozen(partner, "call set_partner(...)")
        staying = {
            *self._rows.ravel().tolist(),
            *numbers,
            *self._agent_seats.agent_of.ravel().tolist(),
        }
        for number in self._seated.keys() - staying:
            del self._seated[number]
            self._agent_seats.remove(number)

    def seat(self, indices: Array, keys: Array) -> Array:
        """Seat agents in these games, by a random key for each. Return their tables."""
        tables, rivals = self._tables.draw(keys, 0), self._rivals.draw(keys, 1)
        agent_of, self.drawn[indices, 1] = self._rows[tables, rivals], None
        if self.partner is not None:
            partners = self._partners.draw(keys, 2)
            agent_of[np.arange(len(keys)), self._partner_seats[tables]] = self._partner_numbers[
                partners
            ]
            agent_of[:, 0] = OPEN  # it stood for the partner's seat on tables that have none
            has_partner = self._partner_seats[tables] > 0
            self.drawn[indices[has_partner], 1] = self._partner_names[partners[has_partner]]
        self.drawn[indices, 0], self._agent_seats.agent_of[indices] = (
            self._rival_names[rivals],
            agent_of,
        )
        return tables

    def _row(self, table: Settings, opponents: Any) -> Array:
        partner_seat = table.num_sides * table.teams
        seats = [seat for seat in range(1, table.num_players) if seat != partner_seat]
        chosen = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        chosen = one_for_each(chosen, len(seats), f"opponents on {table.name}")
        row = np.full(MAX_SEATS, OPEN)
        row[seats] = [self._number_of(one) for one in chosen]
        if partner_seat and self._partner_is_opponent:
            row[partner_seat] = row[1]
        return row

    def _number_of(self, player: Any, teams_only: bool = False) -> int:
        if player is None and not teams_only and self._partner_is_opponent:
            raise ValueError("opponents cannot be None here: give an agent, or its name")
        if player is None:
            return OPEN
        stamp = _stamp(player)
        number = next((n for n, (_, known) in self._seated.items() if known == stamp), None)
        if number is None:
            number = self._agent_seats.add(seatable(player), name_of(player))
            self._seated[number] = player, stamp
        self._agent_seats.check_tables(number, teams_only)
        return number

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)  # a copy's objects have other ids
        for number, (player, stamp) in self._seated.items():
            self._seated[number] = player, id(player) if isinstance(stamp, int) else stamp


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def _stamp(player: Any) -> Any:
    """Equal for the same agent. A saved policy is another agent once its file has changed."""
    if not isinstance(player, str | os.PathLike):
        return id(player)
    if (path := parse_spec(player).policy) is not None:
        with contextlib.suppress(OSError):
            return player, path.stat().st_mtime_ns, path.stat().st_ino
    return (player,)


def name_of(player: Any) -> str:
    if isinstance(player, str | os.PathLike):
        return os.fspath(player)
    return str(getattr(player, "name", getattr(player, "__name__", type(player).__name__)))


def seatable(player: Any) -> Agent | OnePerSeat:
    if is_agent(player):
        return player  # type: ignore[no-any-return]
    # A network is callable too, but is no factory.
    is_factory = callable(player) and not hasattr(player, "forward")
    make = functools.partial(call_factory if is_factory else make_agent, player)
    try:
        first = make(0)
    except TypeError as error:
        raise ValueError(
            f"{name_of(player)} has no act(view), and calling it makes no agent: {error}"
        ) from error
    return first if plays_in_batches(first) else OnePerSeat(make, first)
