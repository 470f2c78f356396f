"""What a run does to its process, and what the process may do to a run."""

import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from tests.training.support import tiny
from trio_env import make_agent
from trio_training import train
from trio_training.process import keep_large_blocks


def test_a_seed_gives_its_weights_in_threads_and_whatever_report_draws(tmp_path):
    def weights(name, report=None):
        return make_agent(
            train(tiny("max_turns=9"), tmp_path / name, report=report).agent
        ).policy.weights

    alone = weights("alone")
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(weights, "ab", [None, lambda _: (torch.rand(1), np.random.rand())]):
            np.testing.assert_equal(found, alone)


@pytest.mark.parametrize(
    ("largest", "expected"),
    [(2**40, {-3: 2**28, -1: 2**28}), (2**25, {-3: 2**25, -1: 2**28}), (2**19, {})],
)
def test_glibc_never_gets_the_trim_threshold_alone(largest, expected):
    taken = {}

    def mallopt(parameter, size):
        if parameter == -3 and size > largest:
            return 0
        taken[parameter] = size
        return 1

    keep_large_blocks(types.SimpleNamespace(mallopt=mallopt))
    assert taken == expected
