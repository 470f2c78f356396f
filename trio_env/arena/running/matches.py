"""A match: one agent on each side in turn, with its opponents on the other sides."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.arena.running.entrants import Entrant
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose, fold_in, root_key

# Fixed, so that no result depends on the number of workers, even with agents that keep state.
_DEALS_IN_BATCHED_SHARD = 250
_DEALS_IN_PYTHON_SHARD = 25
_CARDS, _AGENTS = range(2)


@dataclass(frozen=True, eq=False)
class Match:
    """Each deal is played once in each *seating*.

    The agent takes each side in turn, or with a partner each seat. Different opponents take each
    rotation of their order round the table, and that order changes from deal to deal.
    """

    settings: Settings
    agent: Entrant
    opponents: tuple[Entrant, ...]  # one for all other sides, or one for each
    deals: int
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    keep_moves: bool = False
    partner: Entrant | None = None

    def __post_init__(self) -> None:
        table = self.settings
        if self.partner is not None and not table.teams:
            raise ValueError(
                f"a partner needs a table with teams, such as simple-4-teams, not {table.name}"
            )
        opponents = sorted(self.opponents, key=lambda one: one.name)
        set_field = object.__setattr__
        set_field(self, "opponents", tuple(opponents[: 1 if len(set(opponents)) == 1 else None]))
        set_field(self, "deals", check_int("deals", self.deals, 1))
        set_field(self, "seed", check_int("seed", self.seed, 0))
        set_field(self, "purpose", Purpose(self.purpose))

    @functools.cached_property
    def entrants(self) -> tuple[Entrant, ...]:
        """The agent, each different opponent, and the partner if there is one."""
        partner = [] if self.partner is None else [self.partner]
        return (self.agent, *dict.fromkeys(self.opponents), *partner)

    @property
    def against(self) -> str:
        return " + ".join(one.name for one in self.opponents)

    @property
    def is_batched(self) -> bool:
        return all(one.is_batched for one in self.entrants)

    @property
    def is_ours(self) -> bool:
        """Whether it is played by built-in agents and saved policies alone."""
        return all(one.is_ours for one in self.entrants)

    @property
    def seatings(self) -> int:
        return int(self._lineups.shape[1])

    @property
    def games(self) -> int:
        return self.deals * self.seatings

    @property
    def agent_sides(self) -> Array:
        """The agent's side in each seating."""
        return np.arange(self.seatings) % self.settings.num_sides

    def shards(self) -> Iterator["Shard"]:
        size = _DEALS_IN_BATCHED_SHARD if self.is_batched else _DEALS_IN_PYTHON_SHARD
        for first in range(0, self.deals, size):
            yield Shard(self, range(first, min(first + size, self.deals)))

    def lineups(self, deals: range) -> Array:
        """Who sits where, as [deal, seating, seat] of indices into `entrants`."""
        return np.asarray(self._lineups[np.array(deals) % len(self._lineups)])

    def orders(self, deals: range) -> Array:
        """Like `lineups`, but of the other sides alone, in turn after the agent's."""
        later = self.agent_sides[:, None] + np.arange(1, self.settings.num_sides)
        return np.take_along_axis(self.lineups(deals), later[None] % self.settings.num_sides, 2)

    @functools.cached_property
    def _lineups(self) -> Array:
        players, sides = self.settings.num_players, self.settings.num_sides
        first, *rest = (self.entrants.index(one, 1) for one in self.opponents)
        partner = 0 if self.partner is None else len(self.entrants) - 1
        lineups = []
        for order in itertools.permutations(rest):
            for rotation in range(len(self.opponents)):
                others = np.resize(np.roll([first, *order], rotation), sides - 1)
                from_agent = [0, *others, partner, *others][:players]
                seats = range(sides if self.partner is None else players)
                lineups.append([np.roll(from_agent, seat) for seat in seats])
        return np.array(lineups, np.int8).reshape(-1, len(self.opponents) * len(seats), players)

    def keys(self, stream: int, deals: range) -> Array:
        """They depend on the table, so that no two tables' results are tied together."""
        root = root_key(self.seed, self.purpose, stream, *self.settings.name.encode())
        return np.asarray(fold_in(root, np.array(deals, np.uint64)))

    def deal(self, number: int) -> Deal:
        return Deal.from_key(self.settings, self.keys(_CARDS, range(number, number + 1))[0])


@dataclass(frozen=True, eq=False)
class Shard:
    """The deals of a match that one worker plays at a go."""

    match: Match
    deals: range

    @property
    def games(self) -> int:
        return len(self.deals) * self.match.seatings

    @property
    def first_game(self) -> int:
        return self.deals.start * self.match.seatings

    @property
    def cards(self) -> Array:
        """The key of each game's deal."""
        return self.match.keys(_CARDS, self.deals).repeat(self.match.seatings)

    @property
    def agent_keys(self) -> Array:
        """Each seating of a deal has its own: an agent against itself plays different games."""
        seatings = np.arange(self.match.seatings, dtype=np.uint64)
        return np.ravel(fold_in(self.match.keys(_AGENTS, self.deals)[:, None], seatings))

    @property
    def lineups(self) -> Array:
        """[game, seat]"""
        return self.match.lineups(self.deals).reshape(self.games, -1)


class Outcomes(NamedTuple):
    """How a shard's games went. Arrays are [deal, seating]."""

    first_side: Array  # the side that had the first turn
    winner: Array  # a side, or NOBODY
    ending: Array
    turns: Array
    num_moves: Array
    moves: Array  # flat: all games' actions in the arrays' order, if the match keeps them

    def moves_by_game(self) -> list[Array]:
        return np.split(self.moves, self.num_moves.cumsum()[:-1])


def table_of(table: Settings | str, max_turns: int | None = None) -> Settings:
    settings = table if isinstance(table, Settings) else Settings.from_name(table)
    return settings if max_turns is None else dataclasses.replace(settings, max_turns=max_turns)
