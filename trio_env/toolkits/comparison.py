"""Whether two networks make the same moves, judged on positions from real games."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.special

from trio_env._native.structs import Array
from trio_env.engine.settings import Settings
from trio_env.games.single import Game
from trio_env.knowledge.view import View
from trio_env.observation.inputs import InputSet
from trio_env.policies.networks import Network
from trio_env.registry import make_agent
from trio_env.toolkits.agent import are_probabilities

TOLERANCE = 1e-4  # in any probability
# Checkpoints store answers to these positions, so the positions must never change.
_SEATS, _MOVES, _SEED = 16, 24, 0
_COLDEST = 0.05  # below this temperature, rounding alone would pass the tolerance
_LARGEST = 20  # larger logits are scaled down to this, since their rounding grows with them


class Positions(NamedTuple):
    """Each array is [move, seat, ...]: some seats' moves in order, over one game after another."""

    rows: Array
    masks: Array
    starts: Array  # whether the move is that seat's first of a game

    def of_seats(self, seats: slice) -> "Positions":
        return Positions(*(np.ascontiguousarray(one[:, seats]) for one in self))


def _views_of_a_seat(table: str, seed: int) -> Iterator[View]:
    bot = make_agent("memory", seed)
    for deal in range(_MOVES * _MOVES):
        game = Game(Settings.from_name(table), seed=seed * _MOVES * _MOVES + deal)
        while not game.over:
            if (view := game.view()).seat == 0:
                yield view
            game.step(bot.act(view))


@functools.lru_cache(maxsize=4)
def _views(tables: tuple[str, ...]) -> list[list[View]]:
    seats = [_views_of_a_seat(tables[at % len(tables)], _SEED + at) for at in range(_SEATS)]
    return [[next(seat) for _ in range(_MOVES)] for seat in seats]


@functools.lru_cache(maxsize=4)
def real_positions(inputs: InputSet, tables: tuple[str, ...]) -> Positions:
    """Always the same positions, from games among `memory` bots on those tables."""
    seats = _views(tables)
    columns = (inputs.encode, lambda view: view.action_mask, lambda view: view.moves_made == 0)
    arrays = (np.array([list(map(column, views)) for views in seats]) for column in columns)
    return Positions(*(np.ascontiguousarray(one.swapaxes(0, 1)) for one in arrays))


def answers(network: Network, positions: Positions) -> Array:
    """Its logits as [move, seat, 35], with -inf for illegal actions."""
    memory, logits = network.blank_memory(positions.rows.shape[1]), []
    for rows, masks, starts in zip(*positions, strict=True):
        if memory is not None:
            memory[starts] = 0
        found, memory = network.step(rows, masks, memory)
        logits.append(np.where(masks, found, -np.inf))
    if not np.isfinite(np.max(logits, -1)).all():
        raise ValueError("the network's logits for the legal actions are not finite")
    return np.array(logits, np.float32)


def gives_probabilities(network: Network, positions: Positions) -> bool:
    """Whether it ends in a softmax, so that its outputs are not logits."""
    rows = positions.rows[0]
    outputs, _ = network.step(rows, positions.masks[0], network.blank_memory(len(rows)))
    return bool(are_probabilities(outputs, tolerance=1e-2).all())  # enough for half precision


def gap(expected: Array, found: Array) -> float:
    """The largest difference between the probabilities of two sets of answers.

    Logits that lie close together are spread first, since they still decide a greedy move.
    """
    best = expected.max(-1, keepdims=True)
    spread = np.median((best - np.where(np.isfinite(expected), expected, best)).max(-1))
    temperature = max(np.clip(spread, _COLDEST, 1), np.median(np.abs(best)) / _LARGEST)
    one, other = (scipy.special.softmax(np.float64(x) / temperature, -1) for x in (expected, found))
    return float(np.abs(one - other).max())


def largest_gap(expected: Array, network: Network, positions: Positions) -> float:
    """Against `network` in batches of several sizes, since it must not depend on the batch."""
    parts = (slice(None), slice(-1, None), slice(1, 4))
    return max(gap(expected[:, at], answers(network, positions.of_seats(at))) for at in parts)


def check_rows_apart(network: Network, positions: Positions) -> Array:
    """Return its answers, or raise a ValueError if a row's answer depends on anything else."""
    expected = answers(network, positions)
    if gap(expected, answers(network, positions)) > TOLERANCE:
        raise ValueError(
            "the network gives different answers to the same positions: it draws random numbers "
            "in eval mode, or keeps a state of its own. A memory must go through memory_shape"
        )
    if largest_gap(expected, network, positions) > TOLERANCE:
        raise ValueError(
            "the network mixes the rows of a batch, which come from different games. An nn.GRU, an "
            "nn.LSTM or attention takes [rows, size] for one sequence. For a memory, give the "
            "module a memory_shape"
        )
    return expected
