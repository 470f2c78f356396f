"""The spaces that all environments share."""

from typing import Any

import numpy as np
import safetensors.numpy
from gymnasium import spaces

from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import NUM_SOURCES
from trio_env.observation.inputs import INPUTS, InputSet
from trio_env.policies.file import reader_among, reader_tensors

_NOTE = "trio_inputs"


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(0.0, 1.0, (size,), np.float32)


def box_of(inputs: InputSet) -> spaces.Box:
    """It notes the inputs as plain data, so that a saved SB3 model still knows its reader."""
    low, high = (0.0, 1.0) if inputs.is_level else (-np.inf, np.inf)
    if inputs.reads_history:
        low, high = 0, NUM_SOURCES - 1  # the highest place
    box = spaces.Box(low, high, (inputs.size,), np.float32)
    vars(box)[_NOTE] = inputs.name, safetensors.numpy.save(reader_tensors(inputs))
    return box


def inputs_noted_in(space: Any) -> InputSet | None:
    name, reader = getattr(space, _NOTE, ("", b""))
    if (inputs := INPUTS.get(name)) and inputs.reads_choices:
        return inputs.with_reader(reader_among(safetensors.numpy.load(reader)))
    return inputs


def mask_space() -> spaces.Box:
    return spaces.Box(0, 1, (NUM_ACTIONS,), np.int8)


def observation_space(inputs: InputSet) -> Any:
    return spaces.Dict({"observation": box_of(inputs), "action_mask": mask_space()})


def action_space() -> spaces.Discrete:
    return spaces.Discrete(NUM_ACTIONS)
