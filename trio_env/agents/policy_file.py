"""Saved policies: safetensors with a JSON description. Loading one runs no code from it."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from trio_env.agents.networks import LEVELS_OF, MEMORY_SHAPE, Network, input_size
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.settings import ENV_VERSION, TABLES, check_choice
from trio_env.engine.structs import Array

FORMAT_VERSION = 1
MAX_POLICY_BYTES = 256 * 2**20
_KEY = "trio_policy"


class Description(pydantic.BaseModel, frozen=True, extra="forbid"):
    format_version: Literal[1] = 1
    env_version: str = ENV_VERSION
    network: str
    observation: str
    tables: tuple[str, ...] = pydantic.Field(min_length=1)  # those it was trained on
    temperature: float = pydantic.Field(1.0, ge=0, le=100)  # 0 always plays the best action
    steps: int = 0


class Policy(NamedTuple):
    description: Description
    weights: dict[str, Array]

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(self.weights, {_KEY: self.description.model_dump_json()})


def load_policy(path: Path) -> Policy:
    """Read and check a policy, or raise a ValueError that names the file and the cause."""
    try:
        return _read(path)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "description"
        cause = f"its {where} is not one that this version of trio-env reads ({first['msg']})"
    except safetensors.SafetensorError as error:
        cause = f"it is cut off, or not a safetensors file ({error})"
    except (KeyError, IndexError) as error:
        cause = f"its weights are incomplete ({error})"
    except (ValueError, TypeError, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise ValueError(f"cannot load the policy {os.fspath(path)!r}: {cause}")


def _read(path: Path) -> Policy:
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_POLICY_BYTES // 2**20} MB")
    with safetensors.safe_open(path, "numpy") as file:
        metadata, names = file.metadata() or {}, file.keys()
        if _KEY not in metadata:
            raise ValueError("it is not a trio-env policy; a run's policy is policy.safetensors")
        description = Description.model_validate_json(metadata[_KEY])
        if any(file.get_slice(name).get_dtype() != "F32" for name in names):
            raise ValueError("its weights are not float32")
        weights = {name: file.get_tensor(name) for name in names}
    if description.env_version != ENV_VERSION:
        raise ValueError(f"it was trained on {description.env_version}, and this is {ENV_VERSION}")
    network, level = description.network, description.observation
    check_choice("its network", network, LEVELS_OF)
    check_choice(f"the observation level of a {network} network", level, LEVELS_OF[network])
    for table in description.tables:
        check_choice("its table", table, TABLES)
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise ValueError("some of its weights are not finite")
    inputs = np.ones((1, input_size(network, level)), np.float32)
    try:
        logits, _ = Network(network, weights).logits(inputs, np.zeros((1, *MEMORY_SHAPE), "f4"))
        if logits.shape != (1, NUM_ACTIONS):
            raise ValueError(f"they give {logits.shape[-1]} actions")
    except ValueError as error:
        raise ValueError(f"its weights are not for the {level!r} level: {error}") from error
    return Policy(description, weights)
