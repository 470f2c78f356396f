"""`save_policy`: any trained network as one policy file."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import onnx

from trio_env._util.checks import check_real
from trio_env._util.files import replacing, user_path
from trio_env.agents.softmax import MAX_TEMPERATURE
from trio_env.engine.settings import TABLES, Settings, as_settings
from trio_env.observation.inputs import InputSet, Observation, input_set
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import (
    GRAPH_ONLY,
    Description,
    Policy,
    check_storable,
    read_description,
)
from trio_env.policies.kinds import KINDS
from trio_env.policies.torch_network import TorchNetwork
from trio_env.toolkits.comparison import check_rows_apart, gives_probabilities, real_positions
from trio_env.toolkits.onnx_models import graph_of, with_logarithm

_OTHER_FORMATS = (".onnx", ".pkl", ".pt", ".pth", ".zip")


def save_policy(
    model: Any,
    path: str | os.PathLike[str],
    observation: Observation | None = None,
    *,
    tables: str | Settings | Sequence[str | Settings] | None = None,
    temperature: float | None = None,
) -> Path:
    """Save a trained network as one policy file, which plays without torch and without your code.

    The file holds the network's graph, its normaliser, its reader and the shape of its memory.
    Before it is written, its moves are compared with the model's on positions from real games.

    Args:
        model: One of these. A Stable-Baselines3 model, which is saved with its `VecNormalize`.
            A torch module that maps observations `[rows, size]` to logits `[rows, 35]`; with a
            `memory_shape` attribute it is recurrent, and maps `(rows, memory)` to
            `(logits, memory)`. The path of an ONNX model with the same inputs and outputs.
            Either may give probabilities instead of logits. Or an agent that `make_agent`
            loaded from a policy file.
        path: The file to write, usually with the ending `.safetensors`. An earlier policy file is
            replaced, and any other file is not.
        observation: What the network reads: a name in `INPUTS`, or one of its values. A torch
            module and an ONNX model need it. The others know it already.
        tables: The table or tables that it was trained on. It refuses to play others, unless it
            is loaded with `any_table=True`. The default is the tables of the model's environment,
            or all tables if there is none.
        temperature: It draws its moves from `softmax(logits / temperature)`, and 0 is greedy. The
            default is 0 for a Stable-Baselines3 model, as in `as_agent`, and 1 for a module or an
            ONNX model, as in `NetworkAgent`.

    Returns:
        The path of the file, which names the agent in `make_agent`, the arena and the commands.

    Raises:
        ValueError: If the file would not make the model's own moves, for example because the
            network cannot be exported or mixes the rows of a batch. Nothing is written then.
    """
    target = _checked_target(path)
    policy, network = _policy_of(model, observation)
    changes: dict[str, Any] = {} if tables is None else {"tables": _names_of(tables)}
    if temperature is not None:
        changes["temperature"] = check_real("temperature", temperature, 0, MAX_TEMPERATURE)
    policy = policy._replace(description=policy.description.model_copy(update=changes))
    for table in policy.description.tables:
        policy.inputs.check_table(Settings.from_name(table))
    positions = real_positions(policy.inputs, policy.description.tables)
    if isinstance(network, TorchNetwork):
        from trio_env.toolkits.export import with_graph

        policy = with_graph(policy, network.module, positions, check_rows_apart(network, positions))
    elif policy.description.network not in KINDS:
        check_storable(policy)
        check_rows_apart(network, positions)
    # A policy that trio-train made has learnt to use its outputs as logits, whatever they are.
    if policy.description.network == GRAPH_ONLY and gives_probabilities(network, positions):
        policy = policy._replace(graph=with_logarithm(policy.graph))
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target, may_replace=_is_replaceable) as file:
        file.write(policy.to_bytes())
    return target


def _checked_target(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"give the model first, and then a path, not a {type(path).__name__}")
    target = user_path(path)
    if target.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"a policy is not a {target.suffix} file: end its name in .safetensors")
    if target.is_dir():
        raise ValueError(f"{target} is a folder: name a file, such as policy.safetensors")
    if not _is_replaceable(target):
        raise ValueError(f"{target} is not a policy file, so it is not replaced")
    return target


def _is_replaceable(path: Path) -> bool:
    try:
        return not (path.exists() and path.stat().st_size) or bool(read_description(path))
    except ValueError:
        return False


def _names_of(tables: Any) -> tuple[str, ...]:
    is_one = isinstance(tables, str) or not isinstance(tables, Iterable)
    tables = [tables] if is_one else list(tables)
    if not tables or None in tables:
        raise ValueError("tables must name at least one table")
    names = TABLES if tables == ["all"] else [as_settings(one).name for one in tables]
    return tuple(dict.fromkeys(names))


def _policy_of(model: Any, observation: Observation | None) -> tuple[Policy, Any]:
    """The policy, which lacks its graph if it comes from torch, and the network to compare with."""
    if isinstance(model, PolicyAgent):
        _check_same_inputs(observation, model.policy.inputs)
        about = model.policy.description.model_copy(update={"temperature": model.temperature})
        return model.policy._replace(description=about), model.policy.network()
    if _is_from_sb3(model):
        from trio_env.toolkits.sb3.trained import TrainedModel

        trained = TrainedModel.of(model, observation)
        steps = getattr(model, "num_timesteps", 0)
        policy = _blank(trained.inputs, trained.tables, temperature=0, steps=steps)
        return policy, TorchNetwork(trained.module)
    is_module = "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
    if not (is_module or isinstance(model, str | os.PathLike | onnx.ModelProto)):
        raise ValueError(
            "save_policy takes a Stable-Baselines3 model, a torch module or the path of an ONNX "
            f"model, not a {type(model).__name__}. Give the network itself, with its weights loaded"
        )
    if observation is None:
        raise ValueError('say what the network reads, as in observation="odds"')
    policy = _blank(input_set(observation))
    if is_module:
        from trio_env.toolkits.export import weights_of

        network = TorchNetwork(getattr(model, "_orig_mod", model))  # of `torch.compile`
        _check_module(network, policy.inputs)
        return policy._replace(weights=weights_of(network.module)), network
    try:
        policy = policy._replace(graph=graph_of(model))
        return policy, policy.network()
    except (ValueError, RuntimeError, OSError, onnx.checker.ValidationError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot save the ONNX model: {cause}") from error


def _check_module(network: TorchNetwork, inputs: InputSet) -> None:
    name = type(network.module).__name__
    second = network.check_outputs(inputs.size, name).values
    is_a_value = tuple(getattr(second, "shape", ()))[1:] in ((), (1,)) and hasattr(second, "shape")
    if second is not None and not is_a_value:
        raise ValueError(
            f"the network {name!r} gives more than logits and a value. If that is a memory, give "
            "the module a memory_shape, and let it map (rows, memory) to (logits, memory). "
            "Otherwise, wrap it in a module that gives the logits alone"
        )


def _blank(inputs: InputSet, tables: tuple[str, ...] = (), **about: Any) -> Policy:
    reader = inputs.reader if inputs.reads_choices else None
    tables = tables or (reader and reader.tables) or tuple(TABLES)
    description = Description(network=GRAPH_ONLY, observation=inputs.name, tables=tables, **about)
    return Policy(description, {}, reader)


def _check_same_inputs(observation: Observation | None, inputs: InputSet) -> None:
    if observation not in (None, inputs.name, inputs):
        raise ValueError(f"this policy reads {inputs.name!r}: leave observation out")


def _is_from_sb3(model: Any) -> bool:
    model = getattr(model, "_orig_mod", model)
    return any(
        kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__
    ) and (hasattr(model, "predict"))
