"""`play_shard`: the games themselves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.running.matches import Outcomes, Shard
from trio_env.games.players import seed_of_seat
from trio_env.games.seated import AgentError, SeatedGames


class AgentFailure(ValueError):
    """An agent raised an exception or chose an illegal action.

    The message names the agent, the deal and the move. The agent's own exception is the cause.
    """


def play_shard(shard: Shard) -> Outcomes:
    match, cards, agent_keys = shard.match, shard.cards, shard.agent_keys
    first_side, winner, ending = np.zeros((3, shard.games), np.int8)
    turns, num_moves = np.zeros((2, shard.games), np.int32)
    movers, actions = bytearray(), bytearray()  # each move's game and action, in the order of play
    for games, seated in _batches(shard, agent_keys):
        seated.deal(seated.all, cards[games])
        seated.agent_keys[:], public = agent_keys[games], seated.public
        first_side[games] = public["turn_player"] % match.settings.num_sides
        try:
            while len((step := seated.move_agents())[0]):
                if match.keep_moves:
                    movers += games[step[0]].astype(np.int16).tobytes()
                    actions += step[1].astype(np.uint8).tobytes()
        except AgentError as error:
            game, seat = games[error.game], public["player"][error.game]
            raise _failure(shard, game, seat, error) from error.__cause__
        winner[games], ending[games] = public["deciding_side"], public["ending"]
        turns[games], num_moves[games] = public["turn"], public["moves_made"].sum(1)
    moves = np.frombuffer(actions, np.uint8)[np.frombuffer(movers, np.int16).argsort(kind="stable")]
    columns = first_side, winner, ending, turns, num_moves
    return Outcomes._make([*(column.reshape(-1, match.seatings) for column in columns), moves])


def _batches(shard: Shard, agent_keys: Array) -> Iterator[tuple[Array, SeatedGames]]:
    """The shard's games that are played side by side, with their agents in their seats."""
    match, lineups = shard.match, shard.lineups

    def seat(first_game: int, count: int, entrants: list[int]) -> SeatedGames:
        agents = [
            match.entrants[one].instance(seed_of_seat(agent_keys[first_game], place))
            for place, one in enumerate(entrants)
        ]
        return SeatedGames(count, [match.settings], agents)

    if match.is_batched:
        seated = seat(0, shard.games, list(range(len(match.entrants))))
        seated.agent_of[:, : lineups.shape[1]] = lineups
        yield seated.all, seated
        return
    # Any other agent may keep state. So each instance has one seat, plays one game at a time,
    # and meets no deal twice.
    by_lineup = defaultdict(list)
    for game, lineup in enumerate(lineups.tolist()):
        by_lineup[game % match.seatings, *lineup].append(game)
    for (_, *lineup), games in by_lineup.items():
        seated = seat(games[0], 1, lineup)
        seated.agent_of[0, : len(lineup)] = range(len(lineup))
        yield from ((np.array([game]), seated) for game in games)


def _failure(shard: Shard, game: int, seat: int, error: AgentError) -> AgentFailure:
    match = shard.match
    names = [match.entrants[index].name for index in shard.lineups[game]]
    return AgentFailure(
        f"agent {names[seat]!r} failed as player_{seat} at move {error.move} of deal "
        f"{shard.deals[game // match.seatings]} ({match.settings.name}, seed {match.seed}, "
        f"seated {', '.join(names)}): {error.cause}"
    )
