"""The series of deals that a seed stands for. Game `i` of every environment plays series `i`."""

from typing import Any

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.engine.streams import Key, Purpose, fold_in, root_key


def series_of(seed: int | None, games: int = 1) -> Array:
    """The key of each game's series. Deal `n` of a series has the key `fold_in(series, n)`."""
    return np.asarray(fold_in(root_key(seed, Purpose.PLAY), np.arange(games)))


@kernel(nogil=False)
def _deal_key(series: Key, episode: int) -> Any:
    return fold_in(series, episode)


def deal_key(series: Key, episode: int) -> Key:
    """`fold_in` for a single game, where NumPy would cost more than the deal."""
    return Key(_deal_key(series, episode))
