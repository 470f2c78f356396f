"""`play_shard`: the games themselves."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.running.matches import Outcomes, Shard
from trio_env.games.players import seed_of_seat
from trio_env.games.seated import AgentError, SeatedGames


class AgentFailure(ValueError):
    """An agent raised an exception, or chose an illegal action where that does not forfeit.

    The message names the agent, the deal and the move. The agent's own exception is the cause.
    """


def play_shard(shard: Shard) -> Outcomes:
    columns = *np.zeros((3, shard.games), np.int8), *np.zeros((2, shard.games), np.int32)
    movers, actions = bytearray(), bytearray()  # each move's game and action, in the order of play
    for games, seated in _batches(shard):
        first_side = deal(shard, games, seated)
        try:
            while len((step := seated.move_agents())[0]):
                if shard.match.keep_moves:
                    moved = step[1] >= 0  # a forfeit is no move
                    movers += games[step[0][moved]].astype(np.int16).tobytes()
                    actions += step[1][moved].astype(np.uint8).tobytes()
        except AgentError as error:
            raise failure(shard, games[error.game], seated, error) from error.__cause__
        for column, values in zip(columns, (first_side, *outcome_columns(seated)), strict=True):
            column[games] = values
    moves = np.frombuffer(actions, np.uint8)[np.frombuffer(movers, np.int16).argsort(kind="stable")]
    return Outcomes._make([*(one.reshape(-1, shard.match.seatings) for one in columns), moves, ()])


def _batches(shard: Shard) -> Iterator[tuple[Array, SeatedGames]]:
    """The shard's games that are played side by side, with their agents in their seats."""
    match, players = shard.match, shard.players
    is_batched = np.array([one.is_batched for one in match.players])[players].all(1)
    if is_batched.any():
        present = np.unique(players[is_batched])
        seated = _with_agents(shard, 0, int(is_batched.sum()), present.tolist())
        seated.agent_of[:, : players.shape[1]] = present.searchsorted(players[is_batched])
        yield np.flatnonzero(is_batched), seated
    # Any other agent may keep state. So each instance has one seat, plays one game at a time,
    # and meets no deal twice.
    by_lineup = defaultdict(list)
    for game in np.flatnonzero(~is_batched).tolist():
        by_lineup[game % match.seatings, *players[game].tolist()].append(game)
    for games in by_lineup.values():
        seated = seat(shard, games[0])
        yield from ((np.array([game]), seated) for game in games)


def seat(shard: Shard, game: int) -> SeatedGames:
    """One table, with an instance for each seat of this game."""
    lineup = shard.players[game].tolist()
    seated = _with_agents(shard, game, 1, lineup)
    seated.agent_of[0, : len(lineup)] = range(len(lineup))
    return seated


def _with_agents(shard: Shard, first_game: int, count: int, players: list[int]) -> SeatedGames:
    match, key = shard.match, shard.agent_keys[first_game]
    agents = [
        match.players[one].instance(seed_of_seat(key, place)) for place, one in enumerate(players)
    ]
    return SeatedGames(count, [match.settings], agents, illegal_action=match.illegal_action)


def deal(shard: Shard, games: Array, seated: SeatedGames) -> Array:
    """Start these games of the shard. Return the side that has the first turn in each."""
    seated.deal(seated.all, shard.cards[games])
    seated.agent_keys[:] = shard.agent_keys[games]
    return np.asarray(seated.public["turn_player"] % shard.match.settings.num_sides)


def outcome_columns(seated: SeatedGames) -> tuple[Array, ...]:
    """Those of `Outcomes` from `winner` to `num_moves`."""
    public = seated.public
    return public["deciding_side"], public["ending"], public["turn"], public["moves_made"].sum(1)


def failure(shard: Shard, game: int, seated: SeatedGames, error: AgentError) -> AgentFailure:
    match, seat = shard.match, seated.public["player"][error.game]
    names = [match.players[index].name for index in shard.players[game]]
    return AgentFailure(
        f"agent {names[seat]!r} failed as player_{seat} at move {error.move} of deal "
        f"{shard.deals[game // match.seatings]} ({match.settings.name}, seed {match.seed}, "
        f"seated {', '.join(names)}): {error.cause}"
    )
