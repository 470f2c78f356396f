"""Playing a match: one agent on each side in turn, its opponent in all other seats."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings, check_whole
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.games.seating import AgentError, Seating

# Fixed, so that no result depends on the number of workers, even with agents that keep state.
_DEALS_IN_BATCHED_SHARD = 250
_DEALS_IN_PYTHON_SHARD = 25
_CARDS, _LUCK = range(2)
_FIRST_SEED = MAX_SEATS  # built-in agents draw from the branches of a game's luck below this


class AgentFailure(ValueError):
    """An agent raised or moved illegally. The message names it, the deal and the move."""


def as_settings(table: Settings | str) -> Settings:
    return table if isinstance(table, Settings) else Settings.from_name(table)


@dataclass(frozen=True, eq=False)
class Match:
    settings: Settings
    agent: Entrant
    against: Entrant
    deals: int
    seed: int
    purpose: Purpose = Purpose.EVALUATION
    keep_moves: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "deals", check_whole("deals", self.deals, 1))
        object.__setattr__(self, "seed", check_whole("seed", self.seed, 0))

    @property
    def is_batched(self) -> bool:
        return self.agent.is_batched and self.against.is_batched

    @property
    def games(self) -> int:
        return self.deals * self.settings.num_sides

    def shards(self) -> Iterator["Shard"]:
        size = _DEALS_IN_BATCHED_SHARD if self.is_batched else _DEALS_IN_PYTHON_SHARD
        for first in range(0, self.deals, size):
            yield Shard(self, range(first, min(first + size, self.deals)))

    def seated(self, side: int) -> list[Entrant]:
        """Who sits in each seat when the agent plays `side`."""
        seats, sides = range(self.settings.num_players), self.settings.num_sides
        return [self.agent if seat % sides == side else self.against for seat in seats]

    def keys(self, stream: int, deals: range) -> Array:
        """They depend on the table, so that no two tables' results are tied together."""
        root = root_key(self.seed, self.purpose, stream, *self.settings.name.encode())
        return np.asarray(branch(root, np.array(deals, np.uint64)))

    def deal(self, number: int) -> Deal:
        return Deal.from_key(self.settings, self.keys(_CARDS, range(number, number + 1))[0])


@dataclass(frozen=True, eq=False)
class Shard:
    """The deals of a match that one worker plays at a go."""

    match: Match
    deals: range

    @property
    def games(self) -> int:
        return len(self.deals) * self.match.settings.num_sides


@dataclass(frozen=True)
class Outcomes:
    """How a shard's games went. Arrays are [deal, the agent's side]."""

    first_side: Array  # the side that had the first turn
    winner: Array  # a side, or NOBODY
    ending: Array
    turns: Array
    num_moves: Array
    moves: Array  # flat: all games' actions in the arrays' order, if the match keeps them


def play_shard(shard: Shard) -> Outcomes:
    match, sides = shard.match, shard.match.settings.num_sides
    cards = match.keys(_CARDS, shard.deals).repeat(sides)
    # Each seating of a deal has luck of its own: an agent against itself plays different games.
    luck = branch(
        match.keys(_LUCK, shard.deals)[:, None], np.arange(sides, dtype=np.uint64)
    ).ravel()
    log = _Log(shard)
    if match.is_batched:
        agents = _instances([match.agent, match.against], luck[0])
        seating = Seating(shard.games, [match.settings], agents)
        for side in range(sides):
            seats = np.arange(match.settings.num_players)
            seating.agent_of[side::sides, seats] = seats % sides != side
        _play(seating, np.arange(shard.games), cards, luck, log)
        return log.outcomes()
    # An agent written in Python may keep state. So each instance has one seat, plays one game
    # at a time, and meets no deal twice.
    for side in range(sides):
        seated = match.seated(side)
        seating = Seating(1, [match.settings], _instances(seated, luck[side]))
        seating.agent_of[0, : len(seated)] = range(len(seated))
        for game in range(side, shard.games, sides):
            try:
                _play(seating, np.array([game]), cards, luck, log)
            except AgentError as error:
                raise AgentFailure(
                    f"agent {seated[error.agent].name!r} failed as player_{error.agent} at move "
                    f"{error.move} of deal {shard.deals[game // sides]} ({match.settings.name}, "
                    f"seed {match.seed}, seated {', '.join(one.name for one in seated)}): "
                    f"{error.cause}"
                ) from error.__cause__
    return log.outcomes()


def _instances(seated: list[Entrant], luck: np.uint64) -> list[Agent]:
    # Seeds of 31 bits, since many generators take no larger one.
    seeds = (int(branch(luck, _FIRST_SEED + seat)) >> 33 for seat in range(len(seated)))
    return list(map(Entrant.instance, seated, seeds))


def _play(seating: Seating, games: Array, cards: Array, luck: Array, log: "_Log") -> None:
    """Play these games of the shard to their end, one in each of the seating's places."""
    seating.games.deal(seating.games.all, cards[games])
    seating.luck[:] = luck[games]
    log.note_start(games, seating.games.public)
    while len((step := seating.step())[0]):
        log.note_moves(games, *step)
    log.note_end(games, seating.games.public)


class _Log:
    def __init__(self, shard: Shard) -> None:
        self._sides, self._keeps_moves = shard.match.settings.num_sides, shard.match.keep_moves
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
            column.reshape(-1, self._sides) for column in columns
        )
        return Outcomes(first_side, winner, ending, turns, num_moves, moves)


def warm_up(entrant: Entrant, settings: Settings) -> None:
    """Compile here what a built-in agent needs, so that each worker need not do so for itself."""
    if entrant.is_batched:
        one_turn = dataclasses.replace(settings, max_turns=1)
        play_shard(Shard(Match(one_turn, entrant, entrant, deals=1, seed=0), range(1)))
