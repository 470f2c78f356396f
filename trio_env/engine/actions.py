"""The 35 actions: their names, and which source each one reveals."""

import operator
from typing import Any

import numpy as np

from trio_env._native import compiled
from trio_env._native.structs import Array
from trio_env.engine.state import MAX_PLACES, MAX_SEATS, NUM_SOURCES, TOP_NUMBER

OFFER = NUM_SOURCES - 1  # OFFER + n offers the number n
DECLINE = OFFER + TOP_NUMBER + 1
NUM_ACTIONS = DECLINE + 1

ACTION_NAMES: tuple[str, ...] = (
    *(f"{end}_{f'seat+{k}' if k else 'own'}" for k in range(MAX_SEATS) for end in ("low", "high")),
    *(f"middle_{place}" for place in range(MAX_PLACES)),
    *(f"offer_{number}" for number in range(1, TOP_NUMBER + 1)),
    "decline",
)
"""The name of each of the 35 actions. Seats are counted from the seat that acts."""


def as_action(value: Any) -> int:
    """`value` as a Python int, if it is one of the 35 actions."""
    try:
        action = operator.index(value)
    except TypeError:
        action = -1
    if not 0 <= action < NUM_ACTIONS or isinstance(value, bool):
        raise ValueError(f"action {value!r} is not a whole number from 0 to {NUM_ACTIONS - 1}")
    return action


@compiled
def seat_after(seat: int, steps: int, num_players: int) -> int:
    """For `steps` from 0 to `num_players`. Cheaper than `%`, which divides."""
    seat += steps
    return seat - num_players if seat >= num_players else seat


def _sources_by_action() -> Array:
    """As [players, seat, action]. Looking up is quicker than a branch that goes either way."""
    sources = np.tile(np.arange(NUM_SOURCES, dtype=np.uint8), (MAX_SEATS + 1, MAX_SEATS, 1))
    for num_players, seat in np.ndindex(sources.shape[:2]):
        hand_ends = sources[num_players, seat, : 2 * num_players]
        hand_ends[:] = np.roll(hand_ends, -2 * seat)
    return sources


_SOURCES = _sources_by_action()
_ACTIONS = _SOURCES.argsort().astype(np.uint8)


@compiled
def source_of(action: int, seat: int, num_players: int) -> int:
    """The source that `action` reveals when `seat` plays it."""
    return int(np.int64(_SOURCES[num_players, seat, action]))


@compiled
def action_for(source: int, seat: int, num_players: int) -> int:
    """The action with which `seat` reveals `source`."""
    return int(np.int64(_ACTIONS[num_players, seat, source]))
