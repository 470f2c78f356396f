"""Many records as arrays, to learn from."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import MAX_SEATS
from trio_env.games.many import Games
from trio_env.observation.inputs import Observation, input_set
from trio_env.records.files import PathLike, iter_records
from trio_env.records.record import GameRecord, checked_records

_GAMES_AT_ONCE = 512
_NAMES_IN_ERROR = 20


class RecordArrays(NamedTuple):
    """A row for each move, game after game and in the order of play."""

    observations: Array  # float32 [rows, size], as the mover saw the game
    action_masks: Array  # int8 [rows, 35]
    actions: Array  # int64 [rows]
    payoffs: Array  # float32 [rows]: the mover's, at the end of that game
    games: Array  # int64 [rows]: the record's place in the source, from 0
    seats: Array  # int64 [rows]


def read_arrays(
    source: PathLike | Iterable[GameRecord],
    observation: Observation = "recall",
    *,
    agent: str | Iterable[str] | None = None,
) -> RecordArrays:
    """The moves of a file, or of any records. `agent` keeps the seats with that name, or names."""
    inputs = input_set(observation)
    if isinstance(source, str | os.PathLike):
        source = iter_records(source)
    records = list(checked_records(source))
    is_wanted = _wanted_seats(records, agent)
    lengths = np.array([len(record.moves) for record in records], np.int64)
    actions = np.fromiter(itertools.chain.from_iterable(one.moves for one in records), np.int64)
    games, seats = np.arange(len(records)).repeat(lengths), np.empty_like(actions)
    # A first, cheap pass finds the movers, so that the large array is made once, at its size.
    for batch, running, moves in _replay(records, lengths, actions):
        seats[moves] = batch.public["player"][running]
    kept = is_wanted[games, seats]
    row_of = kept.cumsum() - 1
    observations = np.empty((kept.sum(), inputs.size), np.float32)
    masks = np.empty((kept.sum(), NUM_ACTIONS), np.int8)
    for batch, running, moves in _replay(records, lengths, actions):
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
    names = {name for record in records for name in record.agents}
    if unknown := wanted - names:
        raise ValueError(
            f"no seat of these games has the agent {min(map(repr, unknown))}; "
            f"the names are {', '.join(map(repr, sorted(names)[:_NAMES_IN_ERROR])) or 'none'}"
        )
    for row, record in zip(is_wanted, records, strict=True):
        row[: len(record.agents)] = [name in wanted for name in record.agents]
    return is_wanted


def _payoffs(records: Sequence[GameRecord]) -> Array:
    payoffs = np.zeros((len(records), MAX_SEATS), np.float32)
    for row, record in zip(payoffs, records, strict=True):
        if record.result:
            row[: len(record.agents)] = record.result.payoffs
    return payoffs


def _replay(
    records: Sequence[GameRecord], lengths: Array, actions: Array
) -> Iterator[tuple[Games, Array, Array]]:
    """Before each step of a batch, yield it, its running games and their indices in `actions`."""
    starts = lengths.cumsum() - lengths
    for first in range(0, len(records), _GAMES_AT_ONCE):
        part = slice(first, first + _GAMES_AT_ONCE)
        batch = dealt(records[part])
        for step in range(lengths[part].max()):
            running = np.flatnonzero(lengths[part] > step)
            moves = starts[part][running] + step
            yield batch, running, moves
            batch.play(running, actions[moves])


def dealt(records: Sequence[GameRecord], keep_history: bool = False) -> Games:
    """These games side by side, before their first moves."""
    batch = Games(len(records), [record.settings for record in records], keep_history)
    batch.table_of[:] = batch.all
    for index, record in enumerate(records):
        batch.set_up(index, record.deal)
    return batch
