"""`play_shard`: the games themselves."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.base import Agent
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.matches import Outcomes, Shard
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import fold_in
from trio_env.games.agent_seats import AgentError, AgentSeats

_FIRST_SEED = MAX_SEATS  # built-in agents draw from the branches of a game's key below this


class AgentFailure(ValueError):
    """An agent raised an exception or chose an illegal action.

    The message names the agent, the deal and the move. The agent's own exception is the cause.
    """


def play_shard(shard: Shard) -> Outcomes:
    match, seatings = shard.match, shard.match.seatings
    agent_keys = shard.agent_keys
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
