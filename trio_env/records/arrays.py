"""Many records as arrays, to learn from."""

import itertools
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trio_env.engine.state import MAX_SEATS
from trio_env.engine.structs import Array
from trio_env.games.many import Games
from trio_env.knowledge.tracking import VIEW
from trio_env.observation.encoders import masks_of
from trio_env.policies.inputs import input_set
from trio_env.records.files import PathLike, iter_records
from trio_env.records.record import GameRecord, checked_records

_GAMES_AT_ONCE = 512
_RAW_VIEW = np.dtype((np.void, VIEW.itemsize))  # NumPy copies named fields one by one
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
    observation: str = "recall",
    *,
    agent: str | Iterable[str] | None = None,
) -> RecordArrays:
    """The moves of a file, or of any records. `agent` keeps the seats with that name, or names."""
    inputs = input_set(observation)
    wanted = None if agent is None else {agent} if isinstance(agent, str) else set(agent)
    is_path = isinstance(source, str | os.PathLike)
    records = iter_records(source) if is_path else checked_records(source)  # type: ignore[arg-type]
    parts, names, first = [_moves_of([], 0, wanted)], set[str](), 0
    while batch := list(itertools.islice(records, _GAMES_AT_ONCE)):
        parts.append(_moves_of(batch, first, wanted))
        names.update(name for record in batch for name in record.agents)
        first += len(batch)
    if wanted is not None and (unknown := wanted - names):
        raise ValueError(
            f"no seat of these games has the agent {min(map(repr, unknown))}; "
            f"the names are {', '.join(map(repr, sorted(names)[:_NAMES_IN_ERROR])) or 'none'}"
        )
    # Views are much smaller than observations, so only they are ever held twice.
    raw_views, actions, payoffs, games, seats = map(np.concatenate, zip(*parts, strict=True))
    views = raw_views.view(VIEW)
    return RecordArrays(inputs._encode(views), masks_of(views), actions, payoffs, games, seats)


def _moves_of(
    records: Sequence[GameRecord], first: int, wanted: set[str] | None
) -> tuple[Array, ...]:
    """The view, action, payoff, game and seat of each move that a wanted agent made."""
    lengths = np.array([len(record.moves) for record in records], np.int64)
    actions = np.fromiter(itertools.chain.from_iterable(one.moves for one in records), np.int64)
    views = _replay(records, lengths, actions)
    games, seats = np.arange(len(records)).repeat(lengths), views.view(VIEW)["seat"].astype("i8")
    payoffs = np.zeros((len(records), MAX_SEATS), np.float32)
    is_wanted = np.zeros(payoffs.shape, bool)
    for game, record in enumerate(records):
        seated = slice(record.settings.num_players)
        payoffs[game, seated] = record.result.payoffs if record.result else 0
        is_wanted[game, seated] = wanted is None or [name in wanted for name in record.agents]
    columns = views, actions, payoffs[games, seats], first + games, seats
    return tuple(column[is_wanted[games, seats]] for column in columns)


def _replay(records: Sequence[GameRecord], lengths: Array, actions: Array) -> Array:
    """Play the games side by side, and return the mover's view before each of `actions`."""
    views = np.empty(len(actions), _RAW_VIEW)
    if not records:
        return views
    games = Games(len(records), [record.settings for record in records])
    games.table_of[:] = games.all
    for index, record in enumerate(records):
        games.set_up(index, record.deal)
    starts = lengths.cumsum() - lengths
    for move in range(lengths.max()):
        running = np.flatnonzero(lengths > move)
        rows = starts[running] + move
        views[rows] = games.views(running).view(_RAW_VIEW)
        games.play(running, actions[rows])
    return views
