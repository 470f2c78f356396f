"""From a torch module to the graph of a policy file."""

import contextlib
import copy
import io
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env._util.extras import require
from trio_env.policies.file import USER_DTYPES, Policy, check_storable
from trio_env.policies.graph.network import WEIGHT
from trio_env.policies.torch_network import TorchNetwork, evaluating, outputs_of
from trio_env.toolkits.comparison import TOLERANCE, Positions, largest_gap

_OPSET = 20
_EXAMPLE_ROWS = 5  # unlike the batches in which the graph is then checked
_exporting = threading.RLock()  # torch's exporters keep their state in globals


class _Ends(nn.Module):
    """Gives every module the inputs and outputs that a policy's graph has."""

    def __init__(self, module: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.module, self._names = module, names  # so its weights' names begin with WEIGHT

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        named = dict(zip(self._names, inputs, strict=True))
        # A module may write to its inputs.
        rows, masks, memory = (
            named[name].clone() if name in named else None
            for name in ("observation", "action_mask", "memory")
        )
        # A trace takes `len(rows)` for a constant, but follows `rows.shape[0]`.
        with (
            mock.patch("builtins.len", _length)
            if torch.jit.is_tracing()
            else contextlib.nullcontext()
        ):
            logits, _, memory = outputs_of(self.module, rows, masks, memory)
        return (logits,) if memory is None else (logits, memory)


def _length(thing: Any, plain: Callable[[Any], int] = len) -> int:
    return thing.shape[0] if isinstance(thing, Tensor) and thing.ndim else plain(thing)


def weights_of(module: nn.Module) -> dict[str, Array]:
    """The part of its `state_dict` that a policy file can hold by name."""
    kinds = [getattr(torch, name) for name in USER_DTYPES.values()]
    return {
        name: tensor.cpu().numpy().copy()
        for name, tensor in module.state_dict().items()
        if isinstance(tensor, Tensor) and tensor.dtype in kinds and tensor.isfinite().all()
    }


def with_graph(policy: Policy, module: nn.Module, positions: Positions, expected: Array) -> Policy:
    """`policy` with a graph of `module` that gives the `expected` answers, or a ValueError.

    A graph that `policy` already has is kept if it still gives them, with the policy's weights.
    """
    exports: list[Callable[[], bytes]] = [
        *([lambda: policy.graph or b""] if policy.graph else []),
        lambda: _exported(module, policy, positions, _traced),
        lambda: _exported(module, policy, positions, _captured),
    ]
    cause = ""
    for export in exports:
        try:
            exported = policy._replace(graph=export())
            check_storable(exported)
            if (gap := largest_gap(expected, exported.network(), positions)) <= TOLERANCE:
                return exported
            cause = f"its graph makes other moves: a probability differs by {gap:.2g}"
        except (ValueError, RuntimeError, Warning) as error:
            cause = _first_line(error)
    raise ValueError(f"the network cannot be exported to ONNX: {cause}")


def _first_line(error: BaseException) -> str:
    while isinstance(error, torch.onnx.OnnxExporterError) and error.__cause__:
        error = error.__cause__  # the exporter's own text is advice for torch's developers
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:400]


def _exported(module: nn.Module, policy: Policy, positions: Positions, export: Any) -> bytes:
    if any(one.device.type != "cpu" for one in module.parameters()):
        module = copy.deepcopy(module).cpu()
    network = TorchNetwork(module)
    example = {
        "observation": positions.rows[0, :_EXAMPLE_ROWS],
        "action_mask": positions.masks[0, :_EXAMPLE_ROWS] if network.reads_masks else None,
        "memory": network.blank_memory(_EXAMPLE_ROWS),
    }
    names = [name for name, array in example.items() if array is not None]
    ends = _Ends(module, names)
    with _exporting, evaluating(ends), _plain_torch():
        model = export(ends, tuple(network.as_tensor(example[name]) for name in names), names)
    return _without_weights(model, policy.weights).SerializeToString()


def _traced(ends: _Ends, example: tuple[Tensor, ...], names: list[str]) -> onnx.ModelProto:
    """Takes a moment, but cannot follow Python code that looks at a tensor's values."""
    file, axes = io.BytesIO(), {name: {0: "rows"} for name in names}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", torch.jit.TracerWarning)
        has_scripts = any(isinstance(part, torch.jit.ScriptModule) for part in ends.modules())
        torch.onnx.export(
            torch.jit.trace(ends, example, check_trace=False) if has_scripts else ends,
            example,
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=names,
            dynamic_axes=axes,
            do_constant_folding=False,
        )
    torchs_own = os.path.dirname(torch.__file__) + os.sep
    for warning in caught:
        is_harmless = "registered as constants" in str(warning.message)
        is_harmless |= warning.filename.startswith(torchs_own)
        if warning.category is torch.jit.TracerWarning and not is_harmless:
            raise ValueError(str(warning.message))
    return onnx.load_model_from_string(file.getvalue())


def _captured(ends: _Ends, example: tuple[Tensor, ...], names: list[str]) -> onnx.ModelProto:
    """Takes seconds, and follows more. It refuses code that branches on a tensor's values."""
    require("onnxscript", "torch")
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        program: Any = torch.onnx.export(
            ends,
            example,
            dynamo=True,
            verbose=False,
            opset_version=_OPSET,
            input_names=names,
            dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in names),),
        )
    return program.model_proto  # type: ignore[no-any-return]


@contextlib.contextmanager
def _plain_torch() -> Iterator[None]:
    """Without `torch.compile`, fused attention and the exporters' logs."""
    with contextlib.ExitStack() as undo:
        if (
            "torch._dynamo" in sys.modules
        ):  # otherwise nothing is compiled, and it is slow to import
            undo.enter_context(torch.compiler.set_stance("force_eager"))  # type: ignore[arg-type]
        attention = torch.backends.mha
        undo.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        # After a failed trace, this would print the whole graph.
        undo.enter_context(mock.patch.object(torch._C, "_jit_onnx_log", create=True))
        yield


def _without_weights(model: onnx.ModelProto, weights: dict[str, Array]) -> onnx.ModelProto:
    """The file holds each weight once, under its own name, so the graph takes it as an input."""
    graph = model.graph
    for at, tensor in reversed(list(enumerate(graph.initializer))):
        weight = weights.get(tensor.name.removeprefix(WEIGHT))
        is_named = weight is not None and tensor.name.startswith(WEIGHT)
        if is_named and np.array_equal(weight, onnx.numpy_helper.to_array(tensor)):  # type: ignore[arg-type]
            value = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            graph.input.append(value)
            del graph.initializer[at]
    # The exporters note the user's source lines and paths, which do not belong in a shared file.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    return model
