"""The spaces that all environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from trio_env.engine.actions import NUM_ACTIONS
from trio_env.observation.inputs import InputSet


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def box_of(inputs: InputSet) -> spaces.Box:
    if inputs.is_level:
        return unit_box(inputs.size)
    return spaces.Box(-np.inf, np.inf, (inputs.size,), np.float32)


def mask_space() -> spaces.Box:
    return spaces.Box(0, 1, (NUM_ACTIONS,), np.int8)


def observation_space(inputs: InputSet) -> Any:
    return spaces.Dict({"observation": box_of(inputs), "action_mask": mask_space()})


def action_space() -> spaces.Discrete:
    return spaces.Discrete(NUM_ACTIONS)
