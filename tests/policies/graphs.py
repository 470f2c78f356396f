"""ONNX graphs as another framework, or a stranger, might write them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from trio_env import INPUTS
from trio_env.policies.file import GRAPH_ONLY, Description, Policy

SIZE = INPUTS["odds"].size
WEIGHT = np.random.default_rng(0).normal(size=(SIZE, 35)).astype(np.float32)
node = helper.make_node


def tensor(name, *shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def model_of(nodes=None, rows="rows", opset=20, inputs=(), outputs=(), **constants):
    """By default one layer, from `x` and `w` to `y`."""
    constants = {"w": WEIGHT} | constants
    graph = helper.make_graph(
        nodes or [node("MatMul", ["x", "w"], ["y"])],
        "test",
        [tensor("x", rows, SIZE), *inputs],
        [tensor("y", rows, 35), *outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def adding(*nodes, **constants):
    """One layer, plus the sum of the value `extra` that these nodes compute."""
    ending = [
        node("Cast", ["extra"], ["floats"], to=TensorProto.FLOAT),
        node("ReduceSum", ["floats"], ["sum"], keepdims=0),
        node("MatMul", ["x", "w"], ["layer"]),
        node("Add", ["layer", "sum"], ["y"]),
    ]
    return model_of([*nodes, *ending], **constants)


def write_unchecked(model, path):
    description = Description(network=GRAPH_ONLY, observation="odds", tables=("simple-3",))
    graph = model if isinstance(model, bytes) else model.SerializeToString()
    path.write_bytes(Policy(description, {}, graph=graph).to_bytes())
    return path
