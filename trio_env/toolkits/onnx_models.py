"""From an ONNX model, which any framework may have written, to the graph of a policy file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter
from onnx import TensorProto, helper, numpy_helper

from trio_env._util.files import user_path
from trio_env.policies.file import MAX_POLICY_BYTES
from trio_env.policies.graph import limits
from trio_env.toolkits.agent import LEAST_PROBABILITY


def graph_of(source: Any) -> bytes:
    """An ONNX model in the plain form that a policy holds."""
    model = _read_onnx(user_path(source)) if isinstance(source, str | os.PathLike) else source
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    if 0 < limits.opset_of(model) < limits.OLDEST_OPSET:
        model = onnx.version_converter.convert_version(model, limits.OLDEST_OPSET)
    return bytes(model.SerializeToString())


def _read_onnx(path: Path) -> onnx.ModelProto:
    if path.suffix in (".zip", ".pt", ".pth"):
        raise ValueError(f"{path} holds a pickle. Load it yourself, and give save_policy the model")
    # By default, torch writes a model's weights to this file. No other one is read.
    beside = path.with_name(f"{path.name}.data")
    if sum(one.stat().st_size for one in (path, beside) if one.exists()) > MAX_POLICY_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_POLICY_BYTES // 2**20} MB")
    model = limits.parse(path.read_bytes())
    for tensor in model.graph.initializer:
        if [one.value for one in tensor.external_data if one.key == "location"] == [beside.name]:
            onnx.external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return model


def with_logarithm(graph: Any) -> bytes:
    """A graph that gives probabilities, changed to give logits."""
    model = limits.parse(graph)
    output = model.graph.output[0]
    least, floats, positive, logits = (
        f"{output.name}/trio/{name}" for name in ("least", "floats", "positive", "logits")
    )
    model.graph.initializer.append(
        numpy_helper.from_array(np.array(LEAST_PROBABILITY, np.float32), least)
    )
    model.graph.node.extend(
        [
            helper.make_node("Cast", [output.name], [floats], to=TensorProto.FLOAT),
            helper.make_node("Max", [floats, least], [positive]),
            helper.make_node("Log", [positive], [logits]),
        ]
    )
    output.name, output.type.tensor_type.elem_type = logits, TensorProto.FLOAT
    return bytes(model.SerializeToString())
