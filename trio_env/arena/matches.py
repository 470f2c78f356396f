"""Playing a match: one agent on each side in turn, its opponents on the other sides."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.agent_seats import AgentError, AgentSeats

# Fixed, so that no result depends on the number of workers, even with agents that keep state.
_DEALS_IN_BATCHED_SHARD = 250
_DEALS_IN_PYTHON_SHARD = 25
_CARDS, _AGENTS = range(2)
_FIRST_SEED = MAX_SEATS  # built-in agents draw from the branches of a game's key below this


class AgentFailure(ValueError):
    """An agent raised or moved illegally. The message names it, the deal and the move."""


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
    def lineups(self) -> Array:
        """[game, seat]"""
        return self.match.lineups(self.deals).reshape(self.games, -1)


@dataclass(frozen=True)
class Outcomes:
    """How a shard's games went. Arrays are [deal, seating]."""

    first_side: Array  # the side that had the first turn
    winner: Array  # a side, or NOBODY
    ending: Array
    turns: Array
    num_moves: Array
    moves: Array  # flat: all games' actions in the arrays' order, if the match keeps them

    def moves_by_game(self) -> list[Array]:
        return np.split(self.moves, self.num_moves.cumsum()[:-1])


def play_shard(shard: Shard) -> Outcomes:
    match, seatings = shard.match, shard.match.seatings
    # Each seating of a deal has its own key: an agent against itself plays different games.
    agent_keys = fold_in(
        match.keys(_AGENTS, shard.deals)[:, None], np.arange(seatings, dtype=np.uint64)
    ).ravel()
    cards, lineups, log = shard.cards, shard.lineups, _Log(shard)

    def play(seats: AgentSeats, games: Array) -> None:
        try:
            _play(seats, games, cards, agent_keys, log)
        except AgentError as error:
            game, seat = games[error.game], seats.games.public["player"][error.game]
            names = [match.entrants[index].name for index in lineups[game]]
            raise AgentFailure(
                f"agent {names[seat]!r} failed as player_{seat} at move {error.move} of deal "
                f"{shard.deals[game // seatings]} ({match.settings.name}, seed {match.seed}, "
                f"seated {', '.join(names)}): {error.cause}"
            ) from error.__cause__

    if match.is_batched:
        seats = AgentSeats(shard.games, [match.settings], _instances(match.entrants, agent_keys[0]))
        seats.agent_of[:, : lineups.shape[1]] = lineups
        play(seats, np.arange(shard.games))
        return log.outcomes()
    # An agent written in Python may keep state. So each instance has one seat, plays one game
    # at a time, and meets no deal twice.
    by_lineup = defaultdict(list)
    for game, lineup in enumerate(lineups.tolist()):
        by_lineup[game % seatings, *lineup].append(game)
    for games in by_lineup.values():
        seated = [match.entrants[index] for index in lineups[games[0]]]
        seats = AgentSeats(1, [match.settings], _instances(seated, agent_keys[games[0]]))
        seats.agent_of[0, : len(seated)] = range(len(seated))
        for game in games:
            play(seats, np.array([game]))
    return log.outcomes()


def _instances(seated: Sequence[Entrant], key: np.uint64) -> list[Agent]:
    # Seeds of 31 bits, since many generators take no larger one.
    seeds = (int(fold_in(key, _FIRST_SEED + seat)) >> 33 for seat in range(len(seated)))
    return [entrant.instance(seed) for entrant, seed in zip(seated, seeds, strict=True)]


def _play(seats: AgentSeats, games: Array, cards: Array, agent_keys: Array, log: "_Log") -> None:
    """Play these games of the shard to their end. `seats` has room for just these."""
    seats.games.deal(seats.games.all, cards[games])
    seats.agent_keys[:] = agent_keys[games]
    log.note_start(games, seats.games.public)
    while len((step := seats.step())[0]):
        log.note_moves(games, *step)
    log.note_end(games, seats.games.public)


class _Log:
    def __init__(self, shard: Shard) -> None:
        self._sides, self._keeps_moves = shard.match.settings.num_sides, shard.match.keep_moves
        self._seatings = shard.match.seatings
        self._first_side, self._winner, self._ending = np.zeros((3, shard.games), np.int8)
        self._turns, self._num_moves = np.zeros((2, shard.games), np.int32)
        self._movers, self._actions = bytearray(), bytearray()

    def note_start(self, games: Array, public: Array) -> None:
        self._first_side[games] = public["turn_player"] % self._sides

    def note_moves(self, games: Array, places: Array, actions: Array) -> None:
        if self._keeps_moves:
            self._movers += games[places].astype(np.int16).tobytes()
            self._actions += actions.astype(np.uint8).tobytes()

    def note_end(self, games: Array, public: Array) -> None:
        self._winner[games], self._ending[games] = public["deciding_side"], public["ending"]
        self._turns[games], self._num_moves[games] = public["turn"], public["moves_made"].sum(1)

    def outcomes(self) -> Outcomes:
        by_game = np.argsort(np.frombuffer(self._movers, np.int16), kind="stable")
        columns = self._first_side, self._winner, self._ending, self._turns, self._num_moves
        moves = np.frombuffer(self._actions, np.uint8)[by_game]
        first_side, winner, ending, turns, num_moves = (
            column.reshape(-1, self._seatings) for column in columns
        )
        return Outcomes(first_side, winner, ending, turns, num_moves, moves)


def warm_up(entrant: Entrant, settings: Settings) -> None:
    """Compile here what a built-in agent needs, so that each worker need not do so for itself."""
    if entrant.is_ours:
        one_turn = dataclasses.replace(settings, max_turns=1)
        play_shard(Shard(Match(one_turn, entrant, (entrant,), deals=1, seed=0), range(1)))
