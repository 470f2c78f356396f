"""A match: one agent on each side in turn, with its opponents on the other sides."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.agents.replies import Decision
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.mixtures import Mixed
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings, as_settings
from trio_env.engine.state import FORFEIT, NOBODY
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.mixture import Weighted

# Fixed, so that no result depends on the number of workers, even with agents that keep state.
_DEALS_IN_BATCHED_SHARD = 250
_DEALS_IN_PYTHON_SHARD = 25
_CARDS, _AGENTS, _MEMBERS = range(3)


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
    illegal_action: str = "raise"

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

    @functools.cached_property
    def players(self) -> tuple[Entrant, ...]:
        """The entrants, with each mixture replaced by its members."""
        return tuple(player for one in self.entrants for player in one.choices())

    @property
    def has_model(self) -> bool:
        return any(one.is_model for one in self.players)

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
        size = 1 if self.has_model else size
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
        return self._game_keys(_AGENTS)

    def _game_keys(self, stream: int) -> Array:
        seatings = np.arange(self.match.seatings, dtype=np.uint64)
        return np.ravel(fold_in(self.match.keys(stream, self.deals)[:, None], seatings))

    @property
    def lineups(self) -> Array:
        """[game, seat]"""
        return self.match.lineups(self.deals).reshape(self.games, -1)

    @property
    def players(self) -> Array:
        """Who plays in each game once the mixtures have drawn, as indices into `match.players`."""
        entrants, lineups = self.match.entrants, self.lineups
        names = [one.draws_as if isinstance(one, Mixed) else None for one in entrants]
        drawn, first = np.zeros((self.games, len(entrants)), np.int64), 0
        for number, (entrant, name) in enumerate(zip(entrants, names, strict=True)):
            drawn[:, number] = first
            if name is not None:
                weighted = Weighted.of("agents", entrant.choices())
                drawn[:, number] += weighted.draw(self._game_keys(_MEMBERS), names.index(name))
            first += len(entrant.choices())
        return np.take_along_axis(drawn, lineups, 1)


class Answer(NamedTuple):
    """A language model's decision in a game."""

    move: int  # how many moves came before it
    agent: str
    version: str  # of its prompts
    decision: Decision


class Outcomes(NamedTuple):
    """How a shard's games went. Arrays are [deal, seating]."""

    first_side: Array  # the side that had the first turn
    winner: Array  # the side that won or that forfeited, or NOBODY
    ending: Array
    turns: Array
    num_moves: Array
    moves: Array  # flat: all games' actions in the arrays' order, if the match keeps them
    answers: Sequence[Sequence[Answer]] = ()  # for each game, if a model has a seat

    def won(self, sides: Array) -> Array:
        """Whether this side of each game won it, which it also does if another side forfeits."""
        return np.asarray(
            (self.winner != NOBODY) & ((self.winner == sides) != (self.ending == FORFEIT))
        )

    def by_game(self) -> list[tuple[Array, int, Sequence[Answer]]]:
        """Each game's moves, ending and answers."""
        moves = np.split(self.moves, self.num_moves.cumsum()[:-1])
        answers = self.answers or [()] * len(moves)
        return list(zip(moves, self.ending.ravel().tolist(), answers, strict=True))


def table_of(table: Settings | str, max_turns: int | None = None) -> Settings:
    if table is None:
        raise ValueError("a table must be a Settings or a name such as 'simple-3', not None")
    return as_settings(table, max_turns=max_turns)
