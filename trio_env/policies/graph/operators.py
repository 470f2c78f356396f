"""Fast forms of the operators that onnx's own evaluator runs slowly.

Each takes a node's attributes and gives a function of its inputs, or None for attributes that it
leaves to onnx.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trio_env._native.structs import Array

Operator = Callable[..., Array]
Options = dict[str, Any]

# onnx's forms of these go through their values in Python.
LOOPING = ("AveragePool", "GatherND", "MaxPool", "ScatterElements", "ScatterND")
RESHAPING = ("Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# A least-squares fit of log(P(Z > x) / P(Z < x)) / x as a polynomial in x², for x up to 6.
_LOG_ODDS = (
    *(-3.68434675e-09, 2.70384668e-07, -7.9990886e-06, 1.10966539e-04),
    *(6.44312865e-05, -0.0726656067, -1.59576996),
)
_BLOCK = 2**15  # values, which stay in the processor's cache


def _matmul(left: Array, right: Array) -> Array:
    if left.ndim > 2 and right.ndim == 2:  # one large product, not one for each row
        return (left.reshape(-1, left.shape[-1]) @ right).reshape(*left.shape[:-1], -1)
    # NumPy has no fast product of strided stacks.
    return np.asarray(np.ascontiguousarray(left) @ np.ascontiguousarray(right))


def _gemm(options: Options) -> Operator | None:
    if options.get("transA") or options.get("alpha", 1) != 1 or options.get("beta", 1) != 1:
        return None

    def run(left: Array, right: Array, bias: Array | None = None) -> Array:
        product = left @ (right.T if options.get("transB") else right)
        if bias is not None:
            product += bias
        return np.asarray(product)

    return run


def _normal_cdf(x: Array) -> Array:
    """To within 1e-7, and several times as fast as SciPy's."""
    flat, result = x.reshape(-1), np.empty(x.size, x.dtype)
    for start in range(0, x.size, _BLOCK):
        part, out = flat[start : start + _BLOCK], result[start : start + _BLOCK]
        squares = part * part
        squares.clip(None, 36, out=squares)
        np.multiply(squares, _LOG_ODDS[0], out=out)
        for term in _LOG_ODDS[1:-1]:
            out += term
            out *= squares
        out += _LOG_ODDS[-1]
        out *= part
        np.exp(out, out=out)
        out += 1
        np.divide(1, out, out=out)
    return result.reshape(x.shape)


def _gelu(options: Options) -> Operator:
    if options.get("approximate") == b"tanh":
        slope = math.sqrt(2 / math.pi)
        return lambda x: 0.5 * x * (1 + np.tanh(slope * x * (1 + 0.044715 * x * x)))
    return lambda x: x * _normal_cdf(x)


def _elu(options: Options) -> Operator:
    return lambda x: x.clip(0) + options.get("alpha", 1.0) * (np.exp(x.clip(None, 0)) - 1)


def _softmax(options: Options) -> Operator:
    def run(x: Array) -> Array:
        # NumPy reduces a short last axis slowly, and a first axis quickly.
        x = np.moveaxis(x, options.get("axis", -1), 0).copy()
        x -= x.max(0)
        np.exp(x, out=x)
        x /= x.sum(0)
        return np.moveaxis(x, 0, options.get("axis", -1))

    return run


def _layer_normalization(options: Options) -> Operator:
    def run(x: Array, scale: Array, bias: Array | float = 0.0) -> Array:
        rows = x.reshape(-1, math.prod(x.shape[options.get("axis", -1) :]))
        rows = rows - np.einsum("ij->i", rows)[:, None] / rows.shape[1]
        variance = np.einsum("ij,ij->i", rows, rows)[:, None] / rows.shape[1]
        rows /= np.sqrt(variance + options.get("epsilon", 1e-5))
        return np.asarray(rows.reshape(x.shape) * scale + bias)

    return run


def _has_plain_windows(options: Options) -> bool:
    return options.get("auto_pad", b"NOTSET") == b"NOTSET" and not options.get("ceil_mode")


def _windows(x: Array, shape: Any, options: Options, padding: float) -> Array:
    """From [rows, channels, *places] to [rows, channels, *new places, *shape]."""
    count = len(shape)
    strides, dilations = (options.get(name, [1] * count) for name in ("strides", "dilations"))
    if any(pads := options.get("pads", ())):
        sides = [(0, 0), (0, 0), *zip(pads[:count], pads[count:], strict=True)]
        x = np.pad(x, sides, constant_values=padding)
    spans = [(length - 1) * step + 1 for length, step in zip(shape, dilations, strict=True)]
    windows = sliding_window_view(x, spans, tuple(range(2, 2 + count)))
    steps: Any = (..., *(slice(None, None, step) for step in (*strides, *dilations)))
    return windows[steps]


def _conv(options: Options) -> Operator | None:
    def run(x: Array, weight: Array, bias: Array | None = None) -> Array:
        count, groups = x.ndim - 2, options.get("group", 1)
        windows = _windows(x, weight.shape[2:], options, 0)
        places = windows.shape[2 : 2 + count]
        columns = np.moveaxis(windows, range(-count, 0), range(2, 2 + count))
        columns = columns.reshape(len(x), groups, -1, math.prod(places))
        result = _matmul(weight.reshape(groups, len(weight) // groups, -1), columns)
        result = result.reshape(len(x), -1, *places)
        if bias is not None:
            result += bias.reshape(-1, *[1] * count)
        return result

    return run if _has_plain_windows(options) else None


def _pool(options: Options, combine: Any, padding: float) -> Operator:
    def run(x: Array) -> Array:
        windows = _windows(x, options["kernel_shape"], options, padding)
        cells = (windows[..., *at] for at in np.ndindex(*options["kernel_shape"]))
        return functools.reduce(combine, cells)

    return run


def _max_pool(options: Options) -> Operator | None:
    return _pool(options, np.maximum, -np.inf) if _has_plain_windows(options) else None


def _average_pool(options: Options) -> Operator | None:
    if not _has_plain_windows(options):
        return None
    total = _pool(options, np.add, 0)
    if options.get("count_include_pad"):
        return lambda x: total(x) / math.prod(options["kernel_shape"])
    return lambda x: total(x) / total(np.ones_like(x[:1, :1]))


def _gather(data: Array, indices: Array, axis: int) -> Array:
    if indices.ndim:
        return np.asarray(data.take(indices, axis))
    return np.asarray(np.moveaxis(data, axis, 0)[int(indices)])  # with no copy


def _scatter_nd(options: Options) -> Operator | None:
    def run(data: Array, indices: Array, updates: Array) -> Array:
        data = data.copy()
        data[tuple(np.moveaxis(indices, -1, 0))] = updates
        return data

    return run if options.get("reduction", b"none") == b"none" else None


def _gather_nd(options: Options) -> Operator | None:
    if options.get("batch_dims"):
        return None
    return lambda data, indices: data[tuple(np.moveaxis(indices, -1, 0))]


FAST: dict[str, Callable[[Options], Operator | None]] = {
    "Add": lambda _: np.add,
    "AveragePool": _average_pool,
    "Conv": _conv,
    "Elu": _elu,
    "Erf": lambda _: lambda x: 2 * _normal_cdf(x * math.sqrt(2)) - 1,
    "Gather": lambda options: functools.partial(_gather, axis=options.get("axis", 0)),
    "GatherND": _gather_nd,
    "Gelu": _gelu,
    "Gemm": _gemm,
    "LayerNormalization": _layer_normalization,
    "MatMul": lambda _: _matmul,
    "MaxPool": _max_pool,
    "Mul": lambda _: np.multiply,
    "Relu": lambda _: lambda x: x.clip(0),
    "ScatterND": _scatter_nd,
    "Sigmoid": lambda _: lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "Softmax": _softmax,
    "Softplus": lambda _: lambda x: x.clip(0) + np.log(1 + np.exp(-np.abs(x))),
    "Sub": lambda _: np.subtract,
    "Tanh": lambda _: np.tanh,
    "Transpose": lambda options: lambda x: x.transpose(options.get("perm")),
}
