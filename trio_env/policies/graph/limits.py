"""What a graph may contain, and how much work it may ask for.

A graph has no loops, and the size of each result is known before it is computed. So it can neither
run without end nor fill the memory.
"""

import math
from collections.abc import Container, Mapping, Sequence
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, NodeProto, helper, numpy_helper

from trio_env._native.structs import Array

OLDEST_OPSET = 13
MAX_NODES = 20_000
MAX_VALUES = 2**28  # in all results of one call
MAX_WORK = 2**33  # multiplications in one call, or what takes as long

OPERATORS = frozenset(
    """
    Abs Add And ArgMax ArgMin Atan AveragePool BatchNormalization Cast CastLike Ceil Celu Clip
    Concat Constant ConstantOfShape Conv Cos Cosh CumSum Div Einsum Elu Equal Erf Exp Expand EyeLike
    Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool
    Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization
    IsInf IsNaN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization
    MatMul Max MaxPool Mean Min Mish Mod Mul Neg Not OneHot Or PRelu Pad Pow RMSNormalization RNN
    Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Round ScatterElements ScatterND Selu Shape
    Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign Split Sqrt Squeeze Sub Sum Tan Tanh
    ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where Xor
    """.split()  # noqa: SIM905
)
_CAUSES = {
    ("Loop", "Scan", "If", "SequenceMap"): "a loop or a branch, which might run without end",
    ("NonZero", "Compress", "Unique"): "whose result has no fixed size",
    ("Bernoulli", "Dropout", "Multinomial", "Random"): "which draws random numbers",
}
_PLAIN_ATTRIBUTES = ("FLOAT", "FLOATS", "INT", "INTS", "STRING", "STRINGS", "TENSOR")
_LONGEST_SHAPE_ARGUMENT = 1024
# In multiplications of a matrix product: a value of any other operator, and a turn of a loop.
_PER_VALUE, _PER_TURN = 10, 10_000


def parse(graph: bytes) -> onnx.ModelProto:
    """The model in `graph`. This never opens another file."""
    try:
        return onnx.load_model_from_string(graph)
    except DecodeError as error:
        raise ValueError(f"its graph is damaged, or not an ONNX model ({error})") from error


def opset_of(model: onnx.ModelProto) -> int:
    return next((one.version for one in model.opset_import if one.domain in ("", "ai.onnx")), 0)


def check_contents(model: onnx.ModelProto) -> None:
    """Raise a ValueError that names the first thing that a policy's graph may not contain."""
    graph = model.graph
    if len(graph.node) > MAX_NODES:
        raise ValueError(f"its graph is past the limit of {MAX_NODES:,} operators")
    for node in graph.node:
        if node.domain or node.op_type not in OPERATORS:
            name = f"{node.domain}.{node.op_type}".lstrip(".")
            causes = (cause for starts, cause in _CAUSES.items() if name.startswith(starts))
            cause = next(causes, "which trio-env does not run")
            raise ValueError(f"its graph has the operator {name!r:.60}, {cause}")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    kinds = {AttributeProto.AttributeType.Name(attribute.type) for attribute in attributes}
    if model.functions or graph.sparse_initializer or kinds - set(_PLAIN_ATTRIBUTES):
        raise ValueError("its graph has functions, subgraphs or sparse tensors")
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_location == tensor.EXTERNAL or tensor.external_data:
            raise ValueError("its graph points to external data, and a policy reads no other file")
    if not OLDEST_OPSET <= opset_of(model) <= onnx.defs.onnx_opset_version():
        raise ValueError(
            f"its graph has ONNX opset {opset_of(model)}, and the installed onnx package reads "
            f"{OLDEST_OPSET} to {onnx.defs.onnx_opset_version()}"
        )


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


class Budget:
    """What one call of a graph has used so far."""

    def __init__(self, opset: int) -> None:
        self._opset, self.values, self.work = opset, 0, 0

    def spend(
        self, node: NodeProto, known: Mapping[str, Array], varying: Container[str], loops: bool
    ) -> None:
        """Raise a ValueError, before `node` runs, if it would go past a limit.

        `varying` names the values that depend on the position. `loops` says that the operator
        goes through its values in Python.
        """
        inputs = [known[name] for name in node.input if name]
        size = sum(map(_size, self._result_shapes(node, known, varying)))
        values = size + _scratch(node, inputs, size)
        self.values += values
        self.work += _PER_TURN + _products(node, inputs, size)
        self.work += values * len(inputs) * (_PER_TURN if loops else _PER_VALUE)
        self.work += sum(_size(one.shape) for one in inputs)
        if self.values > MAX_VALUES or self.work > MAX_WORK:
            raise ValueError(
                f"its graph is too large to run: at {node.op_type}, one move is past the limit of "
                f"{MAX_VALUES:,} values or {MAX_WORK:,} multiplications"
            )

    def _result_shapes(
        self, node: NodeProto, known: Mapping[str, Array], varying: Container[str]
    ) -> list[list[int]]:
        inputs = {name: known[name] for name in node.input if name}
        types = {
            name: helper.make_tensor_type_proto(
                helper.np_dtype_to_tensor_dtype(one.dtype), one.shape
            )
            for name, one in inputs.items()
        }
        constants = {
            name: numpy_helper.from_array(one)
            for name, one in inputs.items()
            if name not in varying and one.ndim <= 1 and one.size <= _LONGEST_SHAPE_ARGUMENT
        }
        results = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(node.op_type, self._opset),
            node,
            types,
            constants,
            opset_imports=[helper.make_opsetid("", self._opset)],
        )
        shapes = []
        for name in filter(None, node.output):
            result = results.get(name, onnx.TypeProto()).tensor_type
            sizes = [one.dim_value if one.HasField("dim_value") else -1 for one in result.shape.dim]
            if result.elem_type == onnx.TensorProto.STRING:
                raise ValueError("its graph computes with text")
            if node.op_type in _SAME_SIZE:
                sizes = list(inputs[node.input[0]].shape)
            elif not result.HasField("shape") or min(sizes, default=0) < 0:
                raise ValueError(f"the result of {node.op_type} in its graph has no fixed size")
            shapes.append(sizes)
        return shapes


# onnx does not work out the shape of these in every version.
_SAME_SIZE = ("GroupNormalization", "RMSNormalization")


def _size(shape: Sequence[int]) -> int:
    """An empty axis must not hide how long the others are."""
    return math.prod(max(length, 1) for length in shape)


def _scratch(node: NodeProto, inputs: list[Array], size: int) -> int:
    """The values that an operator needs besides its results."""
    if node.op_type == "Pad":
        return _size([length + sum(map(abs, inputs[1].tolist())) for length in inputs[0].shape])
    if node.op_type in ("GRU", "LSTM", "RNN"):
        return _size(inputs[0].shape[:2]) * _size(inputs[1].shape[:2])
    if node.op_type not in ("Conv", "AveragePool", "MaxPool"):
        return 0
    options, shape = attributes_of(node), inputs[0].shape
    window = inputs[1].shape[2:] if node.op_type == "Conv" else options["kernel_shape"]
    margin = 2 * max(options.get("pads", [0])) + max(window) * max(options.get("dilations", [1]))
    padded = _size(shape[:2]) * _size([length + margin for length in shape[2:]])
    channels = inputs[1].shape[0] if node.op_type == "Conv" else shape[1]
    return padded + size // max(channels, 1) * shape[1] * _size(window)


def _products(node: NodeProto, inputs: list[Array], size: int) -> int:
    """The multiplications of an operator that sums over an axis."""
    match node.op_type:
        case "MatMul":
            return size * inputs[0].shape[-1]
        case "Gemm":
            return size * inputs[0].shape[0 if attributes_of(node).get("transA") else 1]
        case "Conv":
            return size * _size(inputs[1].shape[1:])
        case "GRU" | "LSTM" | "RNN":
            steps = _size(inputs[0].shape[:2])
            return steps * (inputs[1].size + inputs[2].size + _PER_VALUE * _PER_TURN)
        case "Einsum":
            return size * _summed_lengths(attributes_of(node)["equation"], inputs) * _PER_VALUE
    return 0


def _summed_lengths(equation: bytes, inputs: list[Array]) -> int:
    terms, _, kept = equation.replace(b" ", b"").partition(b"->")
    lengths: dict[int, int] = {}
    for term, one in zip(terms.split(b","), inputs, strict=True):
        head, _, tail = term.partition(b"...")
        axes = (*one.shape[: len(head)], *one.shape[one.ndim - len(tail) :])
        for letter, length in zip(head + tail, axes, strict=True):
            lengths[letter] = max(lengths.get(letter, 1), length)
    return _size([length for letter, length in lengths.items() if letter not in kept])
