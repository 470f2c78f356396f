"""Rows of lanes, and the networks' layers that are built on them, against NumPy."""

import copy

import numba
import numpy as np
import pytest

from trio_env._native.lanes import (
    LANES,
    ROW_BYTES,
    first_lane,
    in_any_lane,
    lanes,
    larger,
    spread,
    where,
)
from trio_env._native.layers import Linear, mean_and_max, mixes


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


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (3, 35), (8, 32), (53, 70)])
def test_layers_of_any_size_equal_numpys(inputs, outputs):
    def normal(*shape):
        return np.random.default_rng(shape).standard_normal(shape, np.float32)

    weight, bias, rows = normal(outputs, inputs), normal(outputs), normal(5, 12, inputs)
    rows[::2, :, :4] = 0
    layer, expected = copy.deepcopy(Linear(weight, bias)), rows @ weight.T + bias
    assert layer._weight.ctypes.data % ROW_BYTES == 0
    np.testing.assert_allclose(layer(rows, rectify=False), expected, atol=1e-4)
    np.testing.assert_allclose(units := layer(rows, rectify=True), expected.clip(0), atol=1e-4)
    np.testing.assert_allclose(mean_and_max(units), [units.mean(1), units.max(1)], atol=1e-4)
    shares, games = normal(3, 2, 12), np.array([4, 0, 4])
    np.testing.assert_allclose(mixes(shares, games, units), shares @ units[games], atol=1e-4)
