"""Policy files: safetensors with a JSON description. Loading one runs no code that it names."""

import contextlib
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pydantic
import safetensors
import safetensors.numpy

from trio_env._native.structs import Array
from trio_env._util.checks import check_choice
from trio_env._util.factories import names_a_factory
from trio_env.agents.softmax import MAX_TEMPERATURE
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.settings import ENV_VERSION, Settings
from trio_env.knowledge.reading.reader import READER, Reader
from trio_env.observation.inputs import INPUTS, InputSet, input_set
from trio_env.policies.kinds import KINDS, inputs_of, kind_of
from trio_env.policies.networks import Network

MAX_POLICY_BYTES = 256 * 2**20
_ROOM_FOR_THE_HEADER = 2**20
_KEY = "trio_policy"
_READER = "reader/"  # before the names of its weights
_GRAPH, _READERS_TABLES = "graph/onnx", "reader/tables"  # as bytes
_READERS_DOUBT = "reader/doubt.weight"  # a file with any of these three has format 3
GRAPH_ONLY = "graph"  # the `network` of a policy that trio-train did not make
# Format 1 did not name the inputs. Its other networks read their observation as it is.
_INPUTS_IN_FORMAT_1 = dict(scorer="scorer-v1", recurrent="sightings-v1", memoryless="sightings-v1")
# A user's module may also save counters and masks. By safetensors' name, NumPy's.
USER_DTYPES = dict(
    F32="float32", F64="float64", F16="float16", I64="int64", I32="int32", U8="uint8", BOOL="bool"
)


class Description(pydantic.BaseModel, frozen=True, extra="forbid"):
    format_version: Literal[1, 2, 3] = 2
    env_version: str = ENV_VERSION
    network: str  # a kind, the module:factory that it was trained with, or GRAPH_ONLY
    observation: str
    inputs: str = ""  # what it reads; by default, what its kind now reads of that observation
    tables: tuple[str, ...] = pydantic.Field(min_length=1)  # those it was trained on
    temperature: float = pydantic.Field(1.0, ge=0, le=MAX_TEMPERATURE)  # 0 is greedy
    steps: int = 0

    @pydantic.model_validator(mode="before")
    @classmethod
    def _name_the_inputs(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "inputs" in values:
            return values
        network, observation = str(values.get("network")), str(values.get("observation"))
        if network == GRAPH_ONLY:
            return values | {"inputs": observation}
        if values.get("format_version") == 1:
            return values | {"inputs": _INPUTS_IN_FORMAT_1.get(network, observation)}
        return values | {"inputs": inputs_of(network, observation).name}


class Policy(NamedTuple):
    description: Description
    weights: dict[str, Array]
    reader: Reader | None = None  # with inputs that read choices; it is saved with the weights
    graph: bytes | None = None  # the ONNX model of a user's network

    @property
    def inputs(self) -> InputSet:
        inputs = INPUTS[self.description.inputs]
        return inputs if self.reader is None else inputs.with_reader(self.reader)

    def network(self) -> Network:
        """Its forward pass. For a user's network without a graph, this imports the user's code."""
        if self.graph is not None:
            from trio_env.policies.graph.network import GraphNetwork  # onnx is slow to import

            return GraphNetwork(self.graph, self.weights, self.inputs.size)
        return kind_of(self.description.network).forward(self.weights, self.inputs)

    def to_bytes(self) -> bytes:
        tensors = self.weights | reader_tensors(self.inputs)
        if self.graph is not None:
            tensors[_GRAPH] = np.frombuffer(self.graph, np.uint8)
        version = 3 if tensors.keys() & {_GRAPH, _READERS_TABLES, _READERS_DOUBT} else 2
        description = self.description.model_copy(update={"format_version": version})
        return safetensors.numpy.save(tensors, {_KEY: description.model_dump_json()})


def reader_tensors(inputs: InputSet) -> dict[str, Array]:
    if not inputs.reads_choices:
        return {}
    tensors = {_READER + name: weight for name, weight in inputs.reader.weights.items()}
    if tables := inputs.reader.tables:
        tensors[_READERS_TABLES] = np.array(list(" ".join(tables).encode()), np.uint8)
    return tensors


def reader_among(tensors: Mapping[str, Any]) -> Reader:
    """The reverse of `reader_tensors`."""
    own = {name: np.asarray(one) for name, one in tensors.items() if name.startswith(_READER)}
    tables = tuple(bytes(own.pop(_READERS_TABLES, b"")).decode().split())
    weights = {name.removeprefix(_READER): weight for name, weight in own.items()}
    return READER.from_weights(weights, tables or None)


def load_policy(path: Path, network: str | None = None) -> Policy:
    """Read and check a policy, or raise a ValueError that names the file and the cause.

    A user's network in format 2 is imported as the caller's `network`, never by the file's word.
    """
    with _naming_the_file(path):
        policy = _with_network(_read(path), network, path)
        _check_forward_pass(policy)
        return policy


def read_description(path: Path) -> Description:
    """What the file says of itself. No network is made, so it may be a user's."""
    with _naming_the_file(path):
        return _read(path).description


def check_storable(policy: Policy) -> None:
    """Raise a ValueError if `load_policy` would refuse these weights once they are saved."""
    size = sum(weight.nbytes for weight in policy.weights.values()) + len(policy.graph or b"")
    if size > MAX_POLICY_BYTES - _ROOM_FOR_THE_HEADER:
        raise ValueError(
            f"the network is too large to load again: its weights take {size / 2**20:,.0f} MB, "
            f"and the limit for a policy is {MAX_POLICY_BYTES // 2**20} MB"
        )
    for name, weight in policy.weights.items():
        if weight.dtype.name not in USER_DTYPES.values():
            raise ValueError(f"a policy cannot hold the network's {name}, of type {weight.dtype}")
        if not np.isfinite(weight).all():
            raise ValueError(
                f"the network's {name} is not finite. If it is a fixed mask, register it as a "
                "buffer with persistent=False"
            )


@contextlib.contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
        return
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "description"
        cause = f"its {where} is not one that this version of trio-env reads ({first['msg']})"
    except safetensors.SafetensorError as error:
        cause = f"it is cut off, or not a safetensors file ({error})"
        if zipfile.is_zipfile(path):
            cause = (
                "it is a zip archive, as Stable-Baselines3 and torch save, and opening one can run "
                "code. Write a policy file with trio_env.save_policy, or for an SB3 model that you "
                f"trust, name trio_env.toolkits.sb3:load_agent@path={path}"
            )
        elif path.suffix == ".onnx":
            cause = (
                "an ONNX model does not say what it reads: give it to trio_env.save_policy first"
            )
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
        dtypes = ("F32",) if description.network in KINDS else USER_DTYPES
        if any(
            file.get_slice(name).get_dtype() not in dtypes for name in {*names} - {_READERS_TABLES}
        ):
            raise ValueError("its weights are not float32")
        weights = {name: file.get_tensor(name) for name in names}
    if description.env_version != ENV_VERSION:
        raise ValueError(f"it was trained on {description.env_version}, and this is {ENV_VERSION}")
    graph = weights.pop(_GRAPH).tobytes() if _GRAPH in weights else None
    if graph is None:
        reads = inputs_of(description.network, description.observation).name
    else:
        reads = input_set(description.observation).name
    check_choice("its inputs", description.inputs, [reads])
    for table in description.tables:
        check_choice("its table", table, [Settings.from_name(table).name])
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise ValueError("some of its weights are not finite")
    if not INPUTS[reads].reads_choices:
        return Policy(description, weights, None, graph)
    own = {name: weight for name, weight in weights.items() if not name.startswith(_READER)}
    return Policy(description, own, reader_among(weights), graph)


def _with_network(policy: Policy, network: str | None, path: Path) -> Policy:
    stored = policy.description.network
    if policy.graph is not None and network is None:
        return policy
    if stored in KINDS:
        if network not in (None, stored):
            raise ValueError(f"its network is the built-in {stored!r}, not {network!r}")
        return policy
    if not (isinstance(network, str) and names_a_factory(network)):
        if policy.graph is not None:
            raise ValueError(f"network must be a module:factory, not {network!r}")
        raise ValueError(
            f"it was trained with the network {stored}, and a file of format 2 has no graph of it. "
            f"If you trust that module, name it too: {path}@network={stored}"
        )
    return policy._replace(description=policy.description.model_copy(update={"network": network}))


def _check_forward_pass(policy: Policy) -> None:
    network, inputs = policy.network(), policy.inputs
    if policy.graph is not None:
        return  # making a graph's network has run it
    try:
        rows, masks = np.ones((1, inputs.size), np.float32), np.ones((1, NUM_ACTIONS), np.int8)
        logits, _ = network.step(rows, masks, network.blank_memory(1))
        if logits.shape != (1, NUM_ACTIONS):
            raise ValueError(f"they give {logits.shape[-1]} actions")
    except ValueError as error:
        level = policy.description.observation
        raise ValueError(f"its weights are not for the {level!r} level: {error}") from error
