"""Rows of lanes, and the networks' layers that are built on them, against NumPy."""

import copy
import platform
from fractions import Fraction

import numba
import numpy as np
import pytest

from tests.native.support import python
from trio_env._native.lanes import (
    LANES,
    ROW_BYTES,
    first_lane,
    in_any_lane,
    lanes,
    larger,
    multiply_add,
    spread,
    where,
)
from trio_env._native.layers import Linear, mean_and_max


def calculate(given, results):
    a, b, out = lanes(given)[0], lanes(given)[1], lanes(results)
    out[0, 0], out[0, 1], out[0, 2] = a + b * 3, (1 - a) / (b + 0.5), larger(a, b)
    out[1, 0] = where((a <= b) & (a > -1), a, 2.0) + where(a == b, spread(8), b)
    out[1, 1] = where(a < b, 0.25, a) - where(a >= 0, b, 1)
    out[1, 2] = first_lane(b)
    out[1, 2] *= a
    return in_any_lane(a > 1), in_any_lane(a > 9)


def test_compiled_rows_equal_numpys():
    given = np.random.default_rng(0).integers(-2, 3, (2, LANES)).astype(float)
    given[:, :3] = [[2, 1, -1], [2, 0, 1]]
    expected, found = np.zeros((2, 2, 3, LANES))
    assert calculate(given, expected) == numba.njit(calculate)(given, found) == (True, False)
    assert found.tolist() == expected.tolist()


def fuse(factors, rows, sums):
    for row in range(len(factors)):
        lanes(sums)[row] = multiply_add(factors[row], lanes(rows)[row], lanes(sums)[row])


def count_wrong_sums(function):
    """Those that are not the float32 nearest to the true value."""
    rng, step = np.random.default_rng(0), 2.0**-23
    factors, (rows, addends) = rng.standard_normal(20, "f4"), rng.standard_normal((2, 20, 16), "f4")
    # Just off the middle between two singles, where a sum in doubles would be rounded twice.
    factors[0], rows[0] = 1 + step, (1 - step) * step / 2 * rng.choice([-1, 1], 16)
    addends[0] = (1 + step * rng.integers(1, 9, 16)) * rng.choice([-1, 1], 16)
    function(factors, rows, sums := addends.copy())
    exact = np.vectorize(lambda value: Fraction(float(value)))
    true = exact(factors)[:, None] * exact(rows) + exact(addends)
    neighbours = np.nextafter(sums, np.float32([[[-99]], [[99]]]))
    return (abs(exact(neighbours) - true) < abs(exact(sums) - true)).sum()


def test_multiply_add_rounds_once():
    assert count_wrong_sums(fuse) == count_wrong_sums(numba.njit(fuse)) == 0


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="all others have FMA")
def test_multiply_add_rounds_once_on_a_processor_without_fma():
    script = f"from {__name__} import *; print(count_wrong_sums(numba.njit(fuse)))"
    assert python("-c", script, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="") == "0"


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (3, 35), (8, 32), (53, 70)])
def test_layers_of_any_size_equal_numpys(inputs, outputs):
    def normal(*shape):
        return np.random.default_rng(shape).standard_normal(shape, np.float32)

    weight, bias, rows = normal(outputs, inputs), normal(outputs), normal(5, 12, inputs)
    rows[::2, :, :4] = 0
    layer, expected = copy.deepcopy(Linear(weight, bias)), rows @ weight.T + bias
    assert layer.packed.ctypes.data % ROW_BYTES == 0
    np.testing.assert_allclose(layer(rows, rectify=False), expected, atol=1e-4)
    np.testing.assert_allclose(units := layer(rows, rectify=True), expected.clip(0), atol=1e-4)
    np.testing.assert_allclose(mean_and_max(units), np.c_[units.mean(1), units.max(1)], atol=1e-4)
