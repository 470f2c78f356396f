"""Records of agents' games among themselves, each game on a deal of its own."""

import secrets
from collections.abc import Iterable, Iterator

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.players import SeatedAgent
from trio_env.games.seated import AgentError, SeatedGames
from trio_env.records.names import Named, Names, listed, split_name
from trio_env.records.record import GameRecord
from trio_env.registry import one_for_each

MAX_GAMES = 100_000_000
_GAMES_AT_ONCE = 512


def self_play(
    agent: Named | Iterable[Named],
    games: int,
    table: Settings | str = "simple-3",
    *,
    seed: int | None = 0,
) -> Iterator[GameRecord]:
    """Let agents play among themselves, each game on a deal of its own.

    The deals are for training, so the arena never scores an agent on them.

    Args:
        agent: One agent for all seats, or a list with one for each. A spec or a class gives each
            seat its own instance, and an object is used as it is. `{name: agent}` gives an agent
            a name in the records. Different agents with one name are told apart by a number.
        games: The number of games.
        table: The table, as a `Settings` or its name.
        seed: The seed that chooses the deals. None draws one, which each record's `info` holds.

    Returns:
        An iterator over the records. The games are played as it is consumed.

    Raises:
        ValueError: If an argument is invalid or an agent cannot play this table. The iterator
            raises one too, if an agent raises an exception or chooses an illegal action.
    """
    settings = table if isinstance(table, Settings) else Settings.from_name(table)
    games = check_int("games", games, 1, MAX_GAMES)
    seed = secrets.randbits(48) if seed is None else check_int("seed", seed, 0)
    root = root_key(seed, Purpose.TRAINING, *f"records of {settings.name}".encode())
    players = one_for_each(listed(agent), settings.num_players, f"seats of {settings.name}")
    naming = Names()
    names = [naming.add(player) for player in players]
    seated = _seat(names, players, settings, games)
    at_once = len(seated)

    def play() -> Iterator[GameRecord]:
        for first in range(0, games, at_once):
            numbers = range(first, min(first + at_once, games))
            keys = fold_in(root, np.array(numbers, np.uint64))
            try:
                played = _play(seated, keys)
            except AgentError as error:
                game = first + error.game
                raise AgentError(
                    error.agent, game, error.move, error.cause, error.name
                ) from error.__cause__
            for number, key, moves in zip(numbers, keys, played, strict=True):
                info = {"seed": seed, "deal": number} | naming.info()
                yield GameRecord(settings, Deal.from_key(settings, key), moves, names, info)

    return play()


def _seat(names: list[str], players: list[Named], settings: Settings, games: int) -> SeatedGames:
    # Seats with one agent are asked together.
    distinct = dict(zip(names, players, strict=True))
    agents = [SeatedAgent(split_name(player)[1]) for player in distinct.values()]
    for name, agent in zip(distinct, agents, strict=True):
        agent.name = name
    # Any other agent needs an instance for each seat in play, and those may be large.
    in_batches = all(agent.is_batched for agent in agents)
    seated = SeatedGames(min(games, _GAMES_AT_ONCE) if in_batches else 1, [settings], agents)
    seated.agent_of[:, : len(names)] = [list(distinct).index(name) for name in names]
    return seated


def _play(seated: SeatedGames, keys: Array) -> list[bytearray]:
    """Play a game on the deal of each key to its end, and return their moves."""
    seated.deal(seated.all[: len(keys)], keys)
    moves = [bytearray() for _ in keys]
    while len((step := seated.move_agents())[0]):
        for place, action in zip(step[0].tolist(), step[1].tolist(), strict=True):
            moves[place].append(action)
    return moves
