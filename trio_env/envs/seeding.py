"""Gymnasium's `np_random`, tied to the series of deals."""

from typing import Any

import numpy as np

from trio_env._util.checks import check_int


class FollowsNpRandom:
    """`np_random_seed` repeats an unseeded run, and an assigned `np_random` decides the deals."""

    np_random: Any
    np_random_seed: Any
    _followed: np.random.Generator | None = None

    def _seed_of_deals(self, seed: Any) -> int | None:
        """The seed whose series `reset(seed)` starts, or None to go on with the present one."""
        if seed is not None:
            return check_int("seed", seed, 0)
        if self.np_random is self._followed:
            return None
        if self.np_random_seed >= 0:
            return int(self.np_random_seed)
        return int(self.np_random.integers(2**63))

    def _follow_np_random(self) -> None:
        self._followed = self.np_random
