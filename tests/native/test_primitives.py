"""The functions whose compiled form is written apart from their Python one."""

import numba
import numpy as np
import pytest

from trio_env._native.copying import clear_struct, copy_struct
from trio_env._native.counts import (
    highest,
    how_many,
    lowest,
    mark_copies,
    mark_equal,
    nonzero_of_four,
    numbers_above,
    numbers_held,
    total,
    write_thirds,
)
from trio_env._native.structs import struct


@numba.njit
def copy_and_clear(copies, cleared, sources):
    copy_struct(copies[0], sources[0])
    clear_struct(cleared[0])


@pytest.mark.parametrize("size", [31, 1055])
def test_records_are_written_whole_and_no_further_at_every_alignment(size):
    kind = struct(content=("u1", size))
    source = np.random.default_rng(0).integers(1, 255, size, np.uint8)
    for start in range(64, 96):
        place = slice(start, start + size)
        copied, cleared = np.full((2, size + 192), 255, np.uint8)
        copy_and_clear(copied[place].view(kind), cleared[place].view(kind), source.view(kind))
        assert copied.tolist() == [255] * start + source.tolist() + [255] * (192 - start)
        assert cleared.tolist() == [255] * start + [0] * size + [255] * (192 - start)


def write_rows(out, by_number, value):
    write_thirds(out[1], by_number)
    mark_equal(out[3], by_number, value)
    mark_copies(out[5:8].reshape(12, 3), by_number)


def test_compiled_rows_equal_the_python_ones():
    rng, compiled = np.random.default_rng(0), numba.njit(write_rows)
    for value in range(-1, 4):
        by_number = rng.integers(-1, 4, 13, np.int8)
        expected, found = np.full((2, 9, 12), 7, np.float32)
        write_rows(expected, by_number, value)
        compiled(found, by_number, value)
        assert found.tolist() == expected.tolist()


def sum_up(by_number, other):
    above, held = numbers_above(by_number, other), numbers_held(by_number)
    return total(by_number), above, held, how_many(above), highest(above), lowest(held)


@pytest.mark.parametrize("function", [sum_up, numba.njit(sum_up)], ids=["python", "compiled"])
def test_sets_of_numbers_leave_out_entry_0(function):
    hand = np.array([3, 0, 2, 0, 0, 1, 0, 0, 0, 0, 0, 0, 3], np.int8)
    ones = np.ones(13, np.int8)
    assert function(hand, ones) == (6, 1 << 2 | 1 << 12, 1 << 2 | 1 << 5 | 1 << 12, 2, 12, 2)
    assert function(ones * 0, ones) == (0,) * 6


def test_nonzero_of_four_looks_at_just_those():
    floats = np.float32([1, 0, -0.0, 0, 0, np.nan, 0, 0, 0, 0, 1e-40])
    for function in (nonzero_of_four, numba.njit(lambda floats, at: nonzero_of_four(floats, at))):
        assert [function(floats, start) for start in range(8)] == [1, 0, 8, 4, 2, 1, 0, 8]
