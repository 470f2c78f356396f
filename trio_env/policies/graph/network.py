"""`GraphNetwork`: an ONNX graph as a policy's network.

The graph's first input takes the observations. An input with "mask" in its name takes the action
masks, and a further one the memory. Its first output gives the logits, and its last the new memory.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.policies.graph import limits
from trio_env.policies.graph.operators import FAST, LOOPING, RESHAPING
from trio_env.policies.networks import Network, Weights

WEIGHT = "module."  # in a graph, before the name of one of the policy's weights
MAX_MEMORY = 2**20  # values for each seat
_MOST_ROWS = 512
_VALUES_AT_ONCE = 2**22  # more rows than this allows would leave the processor's cache


class _Node(NamedTuple):
    proto: onnx.NodeProto
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    run: Callable[..., Sequence[Array]]
    loops: bool
    frees: tuple[str, ...] = ()  # the values that no later node reads


class _Plan(NamedTuple):
    """For one number of rows: all that does not depend on the position, and what is left to do."""

    constants: dict[str, Array]
    nodes: list[_Node]
    budget: limits.Budget


class _Input(NamedTuple):
    name: str
    shape: tuple[int, ...]  # 0 where the graph takes any length
    dtype: Any

    @classmethod
    def of(cls, value: onnx.ValueInfoProto) -> Self:
        tensor = value.type.tensor_type
        shape = tuple(max(axis.dim_value, 0) for axis in tensor.shape.dim)
        return cls(value.name, shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))


class GraphNetwork(Network):
    """Raises a ValueError that names the cause, if the graph is unsafe or is no policy."""

    def __init__(self, graph: bytes, weights: Weights, size: int) -> None:
        self._made_from = graph, weights, size
        model = limits.parse(graph)
        limits.check_contents(model)
        with _blaming_the_graph():
            constants = {WEIGHT + name: weight for name, weight in weights.items()}
            constants |= {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
            self._opset = limits.opset_of(model)
            self._find_ends(model.graph, constants, size)
            self._unsized = self._folded(constants, _needed(model, self._outputs), {})
            self._plans: dict[int, _Plan] = {}
            self._fixed_rows = self._inputs[0].shape[0]
            budget = self._plan(self._fixed_rows or 1).budget
        affordable = min(
            _VALUES_AT_ONCE // (budget.values + 1), limits.MAX_WORK // (4 * budget.work + 1)
        )
        most = 1 << (min(max(affordable, 1), _MOST_ROWS).bit_length() - 1)
        self._rows_at_once = self._fixed_rows or most

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphNetwork, self._made_from

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes, and its plans take time to make

    def _find_ends(self, graph: onnx.GraphProto, constants: Weights, size: int) -> None:
        inputs = [_Input.of(one) for one in graph.input if one.name not in constants]
        masks = [one for one in inputs[1:] if "mask" in one.name.lower()]
        memories = [one for one in inputs[1:] if one not in masks]
        if not inputs or len(masks) > 1 or len(memories) > 1 or len(graph.output) <= len(memories):
            raise ValueError(
                "its graph must take the observations, and at most one action mask and one memory. "
                "It must give the logits first, and a new memory last"
            )
        if inputs[0].shape[1:] not in ((size,), (0,)):
            raise ValueError(
                f"its graph reads rows of shape {inputs[0].shape[1:]}, and not of {size} values"
            )
        self._inputs, self._outputs = [inputs[0], *masks, *memories], [graph.output[0].name]
        self._shapes: list[tuple[int, ...]] = [(size,), *[(NUM_ACTIONS,)] * len(masks)]
        self.reads_masks = bool(masks)
        if memories:
            self.memory_shape = memories[0].shape[1:]
            if not 0 < np.prod(self.memory_shape, dtype=float) <= MAX_MEMORY:
                raise ValueError(
                    f"its memory must have a fixed shape with at most {MAX_MEMORY:,} values a row"
                )
            self._shapes.append(self.memory_shape)
            self._outputs.append(graph.output[-1].name)

    def _folded(
        self, constants: Mapping[str, Array], nodes: list[_Node], inputs: Mapping[str, Array]
    ) -> _Plan:
        """Run the nodes whose inputs are known, within the limits, and keep what stays the same."""
        known, varying, left = {**constants, **inputs}, set(inputs), []
        budget = limits.Budget(self._opset)
        for node in nodes:
            if is_known := all(name in known for name in node.inputs if name):
                budget.spend(node.proto, known, varying, node.loops)
                _run(node, known)
            reads_values = node.proto.op_type not in ("Shape", "Size")
            if not is_known or (reads_values and varying.intersection(node.inputs)):
                varying.update(node.outputs)
                if is_known and node.proto.op_type in RESHAPING:
                    node = _reshaping(node, known[node.outputs[0]].shape)
                left.append(node)
        if inputs:
            self._check_outputs(known, len(next(iter(inputs.values()))))
        used = {*self._outputs, *(name for node in left for name in node.inputs)} - varying
        last_reader = {name: at for at, node in enumerate(left) for name in node.inputs}
        passing = varying - set(self._outputs)
        left = [
            node._replace(
                frees=tuple({n for n in node.inputs if n in passing and last_reader[n] == at})
            )
            for at, node in enumerate(left)
        ]
        return _Plan({name: known[name] for name in used & known.keys()}, left, budget)

    def _check_outputs(self, known: Mapping[str, Array], rows: int) -> None:
        wanted = {"logits": (rows, NUM_ACTIONS), "a new memory": (rows, *(self.memory_shape or ()))}
        for name, (what, shape) in zip(self._outputs, wanted.items(), strict=False):
            if known[name].shape != shape:
                raise ValueError(
                    f"its graph gives {what} of shape {known[name].shape}, not {shape}"
                )

    def _plan(self, rows: int) -> _Plan:
        if rows not in self._plans:
            if rows * sum(int(np.prod(shape)) for shape in self._shapes) > limits.MAX_VALUES // 4:
                raise ValueError(f"its graph is too large to run: it takes {rows:,} rows at once")
            inputs = {
                one.name: np.zeros((rows, *shape), one.dtype)
                for one, shape in zip(self._inputs, self._shapes, strict=True)
            }
            self._plans[rows] = self._folded(self._unsized.constants, self._unsized.nodes, inputs)
        return self._plans[rows]

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        arrays = [rows, *[masks] * self.reads_masks, *[memory] * (self.memory_shape is not None)]
        with _blaming_the_graph():
            parts = [
                self._compute([one[start : start + self._rows_at_once] for one in arrays])
                for start in range(0, len(rows), self._rows_at_once)
            ]
        logits, *memory = (np.concatenate(one) for one in zip(*parts, strict=True))
        return logits, memory[0].astype(np.float32) if memory else None

    def _compute(self, arrays: list[Array]) -> list[Array]:
        count = len(arrays[0])
        rows = self._fixed_rows or _rounded_up(count)
        plan, repeated = self._plan(rows), np.arange(rows) % count
        known = plan.constants | {
            one.name: array[repeated].astype(one.dtype, copy=False)
            for one, array in zip(self._inputs, arrays, strict=True)
        }
        for node in plan.nodes:
            _run(node, known)
            for name in node.frees:  # so that the next result reuses memory that is in the cache
                del known[name]
        return [known[name][:count] for name in self._outputs]


def _rounded_up(rows: int) -> int:
    """To 1, 2, 3, 4, 6, 8, 12 and so on, so that a few plans serve all batches."""
    step = 1 << max(rows.bit_length() - 2, 0)
    return -(-rows // step) * step


def _reshaping(node: _Node, shape: tuple[int, ...]) -> _Node:
    return node._replace(inputs=node.inputs[:1], run=lambda values: [values.reshape(shape)])


def _run(node: _Node, known: dict[str, Array]) -> None:
    results = node.run(*(known[name] if name else None for name in node.inputs))
    known.update(zip(node.outputs, map(np.asarray, results), strict=False))


def _needed(model: onnx.ModelProto, outputs: list[str]) -> list[_Node]:
    """The nodes on which the outputs rest, each with the function that runs it."""
    wanted, protos = set(outputs), []
    for proto in reversed(model.graph.node):
        if wanted.intersection(filter(None, proto.output)):
            wanted.update(proto.input)
            protos.append(proto)
    protos.reverse()
    names = [name for proto in protos for name in proto.output if name]
    names += [one.name for one in model.graph.input]
    if len(set(names)) < len(names):  # a size that was checked could change afterwards
        raise ValueError("its graph gives one name to two values")
    graph = helper.make_graph(protos, "", [], [])
    plain = ReferenceEvaluator(graph, {"": limits.opset_of(model)}).rt_nodes_
    return [_node(proto, one.run) for proto, one in zip(protos, plain, strict=True)]


def _node(proto: onnx.NodeProto, plain: Callable[..., Sequence[Array]]) -> _Node:
    has_fast_form = proto.op_type in FAST and len(proto.output) == 1
    fast = FAST[proto.op_type](limits.attributes_of(proto)) if has_fast_form else None
    run = plain if fast is None else lambda *inputs: [fast(*inputs)]
    loops = fast is None and proto.op_type in LOOPING
    return _Node(proto, tuple(proto.input), tuple(proto.output), run, loops)


@contextlib.contextmanager
def _blaming_the_graph() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # masks of -inf are common, and the logits are checked
            yield
    except Exception as error:
        if isinstance(error, ValueError) and "its " in str(error):
            raise
        raise ValueError(
            f"its graph cannot be run: {type(error).__name__}: {error!s:.300}"
        ) from error
