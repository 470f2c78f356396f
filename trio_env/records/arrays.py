"""Many records as arrays, to learn from."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import MAX_SEATS
from trio_env.games.many import Games
from trio_env.observation.inputs import Observation, input_set
from trio_env.records.files import PathLike, iter_records
from trio_env.records.names import meanings_of
from trio_env.records.record import GameRecord, checked_records
from trio_env.registry import ALIASES

_GAMES_AT_ONCE = 512
_NAMES_IN_ERROR = 20


class RecordArrays(NamedTuple):
    """Recorded moves as arrays, with a row for each move, game after game in the order of play.

    Attributes:
        observations: What the seat on move saw, as float32 of shape `[rows, size]`.
        action_masks: Its legal actions, as int8 of shape `[rows, 35]`.
        actions: The action that it chose, as int64.
        payoffs: Its payoff at the end of that game, as float32. It is 0 if the game was truncated
            or is unfinished.
        games: The record's place in the source, from 0, as int64.
        seats: The seat on move, as int64.
    """

    observations: Array
    action_masks: Array
    actions: Array
    payoffs: Array
    games: Array
    seats: Array


def read_arrays(
    source: PathLike | Iterable[GameRecord],
    observation: Observation = "recall",
    *,
    agent: str | Iterable[str] | None = None,
) -> RecordArrays:
    """Turn records into arrays to learn from.

    Args:
        source: The path of a file of records, or any records.
        observation: An observation level, or a policy's inputs such as "scorer-v1".
        agent: A name, or several, to keep only the moves of those agents. If no seat has that
            name, it may be the spec that a name stands for, such as "champion-v2".

    Returns:
        A row for each move.

    Raises:
        ValueError: If the file is damaged, no seat has a name in `agent`, or the records say that
            such a name stands for different agents.
    """
    inputs = input_set(observation)
    if isinstance(source, str | os.PathLike):
        source = iter_records(source)
    records = list(checked_records(source))
    is_wanted = _wanted_seats(records, agent)
    actions, lengths = _joined([record.moves for record in records])
    games, seats = np.arange(len(records)).repeat(lengths), np.empty_like(actions)
    # A first, cheap pass finds the movers, so that the large array is made once, at its size.
    for batch, running, moves in _steps(records, lengths):
        seats[moves] = batch.public["player"][running]
    kept = is_wanted[games, seats]
    row_of = kept.cumsum() - 1
    observations = np.empty((kept.sum(), inputs.size), np.float32)
    masks = np.empty((kept.sum(), NUM_ACTIONS), np.int8)
    for batch, running, moves in _steps(records, lengths):
        rows = row_of[moves[kept[moves]]]
        observations[rows], masks[rows] = batch.observe(inputs, running[kept[moves]])
    games, seats = games[kept], seats[kept]
    payoffs = _payoffs(records)[games, seats]
    return RecordArrays(observations, masks, actions[kept], payoffs, games, seats)


def _wanted_seats(records: Sequence[GameRecord], agent: str | Iterable[str] | None) -> Array:
    is_wanted = np.ones((len(records), MAX_SEATS), bool)
    if agent is None:
        return is_wanted
    wanted = {agent} if isinstance(agent, str) else set(agent)
    seatings = [(tuple(one.agents), meanings_of(one.agents, one.info)) for one in records]
    meanings = defaultdict(set)  # a name -> the agents that it stands for
    for name, spec in (pair for seating in set(seatings) for pair in zip(*seating, strict=True)):
        meanings[name].add(spec)
    if unknown := wanted.difference(meanings, *meanings.values()):
        raise ValueError(
            f"no seat of these games has the agent {min(map(repr, unknown))}; "
            f"the names are {_some(meanings) or 'none'}"
        )
    for name in sorted(wanted & meanings.keys()):
        # An older record does not say what an alias stood for.
        if len(specs := meanings[name] - ALIASES.keys()) > 1:
            raise ValueError(
                f"in these games {name!r} stands for different agents ({_some(specs)}): "
                "pass the records of one of them"
            )
    specs = wanted - meanings.keys()
    for row, (names, meant) in zip(is_wanted, seatings, strict=True):
        row[: len(names)] = [a in wanted or b in specs for a, b in zip(names, meant, strict=True)]
    return is_wanted


def _some(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)[:_NAMES_IN_ERROR]))


def _payoffs(records: Sequence[GameRecord]) -> Array:
    payoffs = np.zeros((len(records), MAX_SEATS), np.float32)
    for row, record in zip(payoffs, records, strict=True):
        if record.result:
            row[: len(record.agents)] = record.result.payoffs
    return payoffs


def _steps(records: Sequence[GameRecord], lengths: Array) -> Iterator[tuple[Games, Array, Array]]:
    """Like `replayed`, a batch at a time, with each move's index among all the records' moves."""
    starts = lengths.cumsum() - lengths
    for first in range(0, len(records), _GAMES_AT_ONCE):
        for step, (batch, running) in enumerate(replayed(records[first : first + _GAMES_AT_ONCE])):
            yield batch, running, starts[first + running] + step


def replayed(
    records: Sequence[GameRecord], most_moves: int | None = None
) -> Iterator[tuple[Games, Array]]:
    """Play these games side by side. Before each step, yield them and those that still run."""
    games = Games(len(records), [record.settings for record in records])
    games.table_of[:] = games.all
    for index, record in enumerate(records):
        games.set_up(index, record.deal)
    actions, lengths = _joined([record.moves[:most_moves] for record in records])
    starts = lengths.cumsum() - lengths
    for step in range(lengths.max()):
        running = np.flatnonzero(lengths > step)
        yield games, running
        games.play(running, actions[starts[running] + step])


def _joined(moves: list[Sequence[int]]) -> tuple[Array, Array]:
    """All these games' moves in one array, and how many each game has."""
    actions = np.frombuffer(b"".join(map(bytes, moves)), np.uint8).astype(np.int64)
    return actions, np.array(list(map(len, moves)), np.int64)
