"""A policy's graph gives the right numbers, and a stranger's can do no harm."""

import numpy as np
import pytest
import scipy.special
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from tests.policies.graphs import SIZE, WEIGHT, adding, model_of, node, tensor, write_unchecked
from trio_env import make_agent
from trio_env.policies.graph.network import GraphNetwork
from trio_env.policies.graph.operators import FAST

BODY = helper.make_graph([], "body", [], [])
INT = {"to": TensorProto.INT64}


def external(where):
    model = adding(node("Constant", [], ["extra"], value=model_of().graph.initializer[0]))
    held = model.graph.initializer[0] if where == "weight" else model.graph.node[0].attribute[0].t
    held.ClearField("raw_data")
    held.data_location = TensorProto.EXTERNAL
    held.external_data.add(key="location", value="secret.bin")
    return model


def grown(size):
    return node("Expand", ["one", "size"], ["big"]), {"one": np.float32(1), "size": np.array(size)}


def products():
    first, constants = grown([3000, 3000])
    return adding(first, node("MatMul", ["big", "big"], ["extra"]), **constants)


def sized_by_the_position():
    """Small on a blank position, and huge on a real one."""
    return adding(
        node("ReduceMax", ["x"], ["top"], keepdims=0),
        node("Mul", ["top", "huge"], ["length"]),
        node("Cast", ["length"], ["whole"], **INT),
        node("Range", ["zero", "whole", "step"], ["extra"]),
        huge=np.float32(1e12),
        zero=0,
        step=1,
    )


def padded_far():
    window = {"kernel_shape": [1], "pads": [10**11] * 2, "strides": [10**11]}
    return adding(node("MaxPool", ["cube"], ["extra"], **window), cube=np.ones((1, 1, 1), "f"))


HARMFUL = {
    "a loop": (adding(node("Loop", ["", ""], ["extra"], body=BODY)), "'Loop', a loop"),
    "a branch": (adding(node("If", ["x"], ["extra"], then_branch=BODY)), "'If', a loop"),
    "a subgraph": (adding(node("Relu", ["x"], ["extra"], body=BODY)), "subgraphs"),
    "an external weight": (external("weight"), "external data"),
    "an external constant": (external("constant"), "external data"),
    "another domain": (adding(node("Relu", ["x"], ["extra"], domain="mine")), "'mine.Relu'"),
    "chance": (adding(node("RandomUniformLike", ["x"], ["extra"])), "random"),
    "a huge constant": (adding(node("ConstantOfShape", ["n"], ["extra"]), n=[10**11]), "too large"),
    "an empty huge one": (
        adding(node("ConstantOfShape", ["n"], ["extra"]), n=[0, 10**11]),
        "large",
    ),
    "a huge product": (products(), "too large"),
    "a size from the position": (sized_by_the_position(), "no fixed size"),
    "huge padding": (padded_far(), "too large"),
    "a huge batch": (model_of(rows=10**10), "too large"),
    "many nodes": (model_of([node("Relu", ["x"], ["y"])] * 20_001), "limit of 20,000"),
    "a cycle": (
        model_of([node("Relu", ["z"], ["y"]), node("Relu", ["y"], ["z"])]),
        "cannot be run",
    ),
    "a name used twice": (
        model_of([node("Relu", ["x"], ["x"]), node("MatMul", ["x", "w"], ["y"])]),
        "one name",
    ),
    "a huge memory": (
        model_of(inputs=[tensor("memory", "rows", 10**9)], outputs=[tensor("memory")]),
        "its memory",
    ),
    "too few logits": (model_of(w=WEIGHT[:, :22]), r"logits of shape \(1, 22\)"),
    "a later opset": (model_of(opset=999), "opset 999"),
    "damage": (b"\xff" * 40, "damaged"),
}


@pytest.mark.parametrize("name", HARMFUL)
def test_a_harmful_graph_is_refused_by_cause(name, tmp_path):
    model, cause = HARMFUL[name]
    with pytest.raises(ValueError, match=f"policy.safetensors.*{cause}"):
        make_agent(write_unchecked(model, tmp_path / "policy.safetensors"))


@pytest.mark.parametrize("fixed", ["rows", 1, 7])
def test_any_number_of_rows_gets_its_own_answers(fixed):
    network = GraphNetwork(model_of(rows=fixed).SerializeToString(), {}, SIZE)
    for count in (1, 5, 7, 23, 1100):
        rows = np.random.default_rng(count).random((count, SIZE), np.float32)
        np.testing.assert_allclose(network.step(rows, None, None)[0], rows @ WEIGHT, atol=1e-4)


IMAGE, WINDOW = (2, 4, 7, 6), {"kernel_shape": [3, 2], "pads": [1, 0, 2, 1], "strides": [2, 1]}
PLACES = np.array([[1, 0], [0, 3]])
OPERATORS = [
    *((name, [IMAGE], {}) for name in ("Erf", "Gelu", "Relu", "Sigmoid", "Softplus", "Tanh")),
    *((name, [IMAGE, (6,)], {}) for name in ("Add", "Mul", "Sub")),
    ("Elu", [IMAGE], {"alpha": 0.5}),
    ("Gelu", [IMAGE], {"approximate": "tanh"}),
    ("Softmax", [IMAGE], {}),
    ("Softmax", [IMAGE], {"axis": 1}),
    ("Transpose", [IMAGE], {"perm": [0, 2, 3, 1]}),
    ("LayerNormalization", [IMAGE, (7, 6), (7, 6)], {"axis": -2, "epsilon": 0.1}),
    ("Gemm", [(3, 4), (5, 4), (5,)], {"transB": 1}),
    ("MatMul", [IMAGE, (6, 3)], {}),
    ("MatMul", [IMAGE, (4, 6, 3)], {}),
    ("Conv", [IMAGE, (6, 2, 3, 2), (6,)], WINDOW | {"group": 2, "dilations": [1, 2]}),
    ("Conv", [(2, 4, 9), (3, 4, 3)], {}),
    ("MaxPool", [IMAGE], WINDOW),
    ("AveragePool", [IMAGE], WINDOW),
    ("AveragePool", [IMAGE], WINDOW | {"count_include_pad": 1}),
    ("Gather", [IMAGE, np.array(-1)], {"axis": -2}),
    ("Gather", [IMAGE, PLACES], {"axis": 1}),
    ("GatherND", [IMAGE, PLACES], {}),
    ("ScatterND", [IMAGE, PLACES, (2, 7, 6)], {}),
]


def test_every_fast_operator_is_tested():
    assert {name for name, _, _ in OPERATORS} == FAST.keys()


@pytest.mark.parametrize(("name", "shapes", "options"), OPERATORS)
def test_a_fast_operator_equals_onnxs_own(name, shapes, options):
    rng = np.random.default_rng(0)
    arrays = [3 * rng.normal(size=one).astype("f") if type(one) is tuple else one for one in shapes]
    inputs = {f"in{at}": array for at, array in enumerate(arrays)}
    proto = node(name, list(inputs), ["out"], **options)
    (expected,) = ReferenceEvaluator(proto).run(None, inputs)
    attributes = {one.name: helper.get_attribute_value(one) for one in proto.attribute}
    found = FAST[name](attributes)(*arrays)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-5, rtol=1e-5)


def test_gelu_is_exact_over_the_whole_range():
    values = np.linspace(-50, 50, 100_001, dtype=np.float32)
    with np.errstate(over="ignore"):
        found = FAST["Gelu"]({})(values)
    np.testing.assert_allclose(found, values * scipy.special.ndtr(values), atol=1e-6, rtol=1e-6)
