"""Records of agents' games among themselves, each game on a deal of its own."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.agents.base import plays_in_batches
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.envs.lineup import Player, name_of, seatable
from trio_env.games.agent_seats import AgentError, AgentSeats, agents_key
from trio_env.records.record import GameRecord
from trio_env.registry import one_for_each

MAX_GAMES = 100_000_000
_GAMES_AT_ONCE = 512


def self_play(
    agent: Player | Sequence[Player],
    games: int,
    table: Settings | str = "simple-3",
    *,
    seed: int | None = 0,
) -> Iterator[GameRecord]:
    """Games of one agent in every seat, or of one for each seat, played as they are asked for.

    The deals are for training, so the arena never scores an agent on them.
    """
    settings = table if isinstance(table, Settings) else Settings.from_name(table)
    games = check_int("games", games, 1, MAX_GAMES)
    seed = secrets.randbits(48) if seed is None else check_int("seed", seed, 0)
    root = root_key(seed, Purpose.TRAINING, *f"records of {settings.name}".encode())
    given: Any = agent if isinstance(agent, list | tuple) else [agent]
    players = one_for_each(given, settings.num_players, f"seats of {settings.name}")
    names = [name_of(player) for player in players]
    agent_seats = _seat(players, settings, games)
    at_once = len(agent_seats.games)

    def play() -> Iterator[GameRecord]:
        for first in range(0, games, at_once):
            numbers = range(first, min(first + at_once, games))
            keys = fold_in(root, np.array(numbers, np.uint64))
            try:
                played = _play(agent_seats, keys)
            except AgentError as error:
                game = first + error.game
                raise AgentError(
                    error.agent, game, error.move, error.cause, error.name
                ) from error.__cause__
            for number, key, moves in zip(numbers, keys, played, strict=True):
                info = {"seed": seed, "deal": number}
                yield GameRecord(settings, Deal.from_key(settings, key), moves, names, info)

    return play()


def _seat(players: list[Player], settings: Settings, games: int) -> AgentSeats:
    # Seats with one spec are asked together.
    keys = [player if isinstance(player, str) else id(player) for player in players]
    distinct = dict(zip(keys, players, strict=True))
    agents = {key: seatable(player) for key, player in distinct.items()}
    # Any other agent needs an instance for each seat in play, and those may be large.
    in_batches = all(map(plays_in_batches, agents.values()))
    agent_seats = AgentSeats(min(games, _GAMES_AT_ONCE) if in_batches else 1, [settings], [])
    numbers = {key: agent_seats.add(agent, name_of(distinct[key])) for key, agent in agents.items()}
    for number in numbers.values():
        agent_seats.check_tables(number)
    agent_seats.agent_of[:, : len(players)] = [numbers[key] for key in keys]
    return agent_seats


def _play(agent_seats: AgentSeats, keys: Array) -> list[bytearray]:
    """Play a game on the deal of each key to its end, and return their moves."""
    places = agent_seats.games.all[: len(keys)]
    agent_seats.games.deal(places, keys)
    agent_seats.agent_keys[places] = agents_key(keys)
    moves = [bytearray() for _ in places]
    while len((step := agent_seats.step())[0]):
        for place, action in zip(step[0].tolist(), step[1].tolist(), strict=True):
            moves[place].append(action)
    return moves
