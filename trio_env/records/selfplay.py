"""Records of agents' games among themselves, each game on a deal of its own."""

import copy
import os
import secrets
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from trio_env.agents.base import Agent, plays_in_batches
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings, check_whole
from trio_env.engine.streams import Key, Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.games.seating import AgentError, Seating
from trio_env.records.record import GameRecord
from trio_env.registry import AgentSpec, is_agent, make_agent

MAX_GAMES = 100_000_000
_GAMES_AT_ONCE = 512
_CARDS, _LUCK, _SEEDS = range(3)

Player = AgentSpec | Agent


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
    games = check_whole("games", games, 1, MAX_GAMES)
    seed = secrets.randbits(48) if seed is None else check_whole("seed", seed, 0)
    root = root_key(seed, Purpose.TRAINING, *f"records of {settings.name}".encode())
    players = _one_for_each_seat(agent, settings)
    names = [_name_of(player) for player in players]
    # Seeds of 31 bits, since many generators take no larger one.
    seeds = _keys(root, _SEEDS, range(len(players))) >> np.uint64(33)
    agents = list(map(_instance, players, seeds.tolist()))
    # Any other agent may keep state, so it plays one game at a time.
    at_once = min(games, _GAMES_AT_ONCE) if all(map(plays_in_batches, agents)) else 1
    seating = Seating(at_once, [settings], agents)
    seating.agent_of[:, : len(agents)] = range(len(agents))

    def play() -> Iterator[GameRecord]:
        for first in range(0, games, at_once):
            numbers = range(first, min(first + at_once, games))
            cards = _keys(root, _CARDS, numbers)
            try:
                played = _play(seating, cards, _keys(root, _LUCK, numbers))
            except AgentError as error:
                raise ValueError(
                    f"agent {names[error.agent]!r} failed at move {error.move} of deal "
                    f"{first + error.game}: {error.cause}"
                ) from error.__cause__
            for number, key, moves in zip(numbers, cards, played, strict=True):
                info = {"seed": seed, "deal": number}
                yield GameRecord(settings, Deal.from_key(settings, key), moves, names, info)

    return play()


def _one_for_each_seat(agent: Player | Sequence[Player], settings: Settings) -> list[Player]:
    players: list[Player] = list(agent) if isinstance(agent, list | tuple) else [agent]  # type: ignore[list-item]
    if len(players) not in (1, settings.num_players):
        raise ValueError(
            f"give one agent, or one for each of the {settings.num_players} seats "
            f"of {settings.name}, not {len(players)}"
        )
    return players * (settings.num_players // len(players))


def _name_of(player: Player) -> str:
    if isinstance(player, str | os.PathLike):
        return os.fspath(player)
    return str(getattr(player, "name", type(player).__name__))


def _instance(player: Player, seed: int) -> Agent:
    """An agent for one seat, which shares no memory with any other."""
    if not is_agent(player):
        return make_agent(cast(AgentSpec, player), seed)
    if plays_in_batches(player):
        return player
    try:
        return copy.deepcopy(cast(Agent, player))
    except Exception as error:
        raise ValueError(
            f"each seat needs its own copy of agent {_name_of(player)!r}, which cannot be copied "
            f"({error}): name it as module:factory instead"
        ) from error


def _keys(root: Key, stream: int, numbers: range) -> Array:
    return np.asarray(branch(Key(branch(root, stream)), np.array(numbers, np.uint64)))


def _play(seating: Seating, cards: Array, luck: Array) -> list[bytearray]:
    """Play a game on each of these deals to its end, and return their moves."""
    places = seating.games.all[: len(cards)]
    seating.games.deal(places, cards)
    seating.luck[places] = luck
    moves = [bytearray() for _ in places]
    while len((step := seating.step())[0]):
        for place, action in zip(step[0].tolist(), step[1].tolist(), strict=True):
            moves[place].append(action)
    return moves
