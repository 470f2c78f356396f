"""The spaces that all environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from trio_env.engine.actions import NUM_ACTIONS


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def observation_space(size: int) -> Any:
    mask = spaces.Box(0, 1, (NUM_ACTIONS,), np.int8)
    return spaces.Dict({"observation": unit_box(size), "action_mask": mask})


def action_space() -> spaces.Discrete:
    return spaces.Discrete(NUM_ACTIONS)
