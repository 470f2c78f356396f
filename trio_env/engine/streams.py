"""Random streams that are a pure function of a 64-bit key, so each game owns its own.

A seed and a purpose give a root key, and `fold_in` gives independent keys below any key. What a
game draws therefore depends on no batch size, thread count or global generator.
"""

import enum
from typing import Any

import numpy as np

from trio_env._native import compiled
from trio_env._util.checks import check_int

Key = np.uint64


class Purpose(enum.IntEnum):
    """Keeps the deals of one seed apart, so that nothing is scored on what it trained on."""

    PLAY = 0
    TRAINING = 1
    VALIDATION = 2
    EVALUATION = 3
    AGENT = 4


def root_key(seed: int | None, purpose: Purpose, *path: int) -> Key:
    """The key of `seed`, or a fresh one from the operating system for None."""
    entropy = None if seed is None else check_int("seed", seed, 0)
    sequence = np.random.SeedSequence(entropy, spawn_key=(purpose, *path))
    return Key(sequence.generate_state(1, np.uint64)[0])


@compiled
def fold_in(key: Any, index: Any) -> Any:
    """Output `index` of the SplitMix64 generator seeded with `key`; also works on arrays."""
    # The ufuncs wrap around silently also where the JIT is off; the operators would warn.
    steps = np.multiply(np.add(np.uint64(index), np.uint64(1)), np.uint64(0x9E3779B97F4A7C15))
    bits = np.add(key, steps)
    bits = np.multiply(bits ^ (bits >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    bits = np.multiply(bits ^ (bits >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform(key: Any, index: Any) -> Any:
    """Draw `index` of the stream `key`, from 0 up to but not including 1."""
    return (fold_in(key, index) >> np.uint64(11)) * 2.0**-53
