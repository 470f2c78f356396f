"""The series of deals that a seed stands for. Game `i` of every front plays series `i`."""

from typing import Any

import numpy as np

from trio_env.compiling import brief_kernel
from trio_env.engine.streams import Key, Purpose, branch, root_key
from trio_env.engine.structs import Array


def series_of(seed: int | None, games: int = 1) -> Array:
    """The key of each game's series. Deal `n` of a series has the key `branch(series, n)`."""
    return np.asarray(branch(root_key(seed, Purpose.PLAY), np.arange(games)))


@brief_kernel
def _deal_key(series: Key, episode: int) -> Any:
    return branch(series, episode)


def deal_key(series: Key, episode: int) -> Key:
    """`branch` for a single game, where NumPy would cost more than the deal."""
    return Key(_deal_key(series, episode))
