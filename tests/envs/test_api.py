"""The toolkits' own checkers. Any warning that they raise fails the test."""

import warnings

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env

from tests.support.playing import LEVELS, SOME_TABLES, TABLE_NAMES, arguments_for
from trio_env import trio_v0

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # about PettingZoo's own imports
    from pettingzoo.test import api_test, render_test, seed_test

EXPECTED = ["an illegal action forfeited"]
if tuple(map(int, pettingzoo.__version__.split(".")[:2])) < (1, 28):
    # These versions warn about every Dict observation outside PettingZoo's own environments.
    EXPECTED += ["Observation is not a NumPy array", "Observation space for each agent probably"]

pytestmark = pytest.mark.filterwarnings("error", *(f"ignore:{start}" for start in EXPECTED))


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_pettingzoo_api_test(table):
    api_test(trio_v0.env(**arguments_for(table), max_turns=12), num_cycles=50)


@pytest.mark.parametrize("level", LEVELS)
def test_pettingzoo_api_test_at_each_level(level):
    api_test(trio_v0.env(observation=level, render_mode="ansi"), num_cycles=30)


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_pettingzoo_seed_test(table):
    seed_test(lambda: trio_v0.env(**arguments_for(table), max_turns=12), num_cycles=50)


def test_pettingzoo_render_test(monkeypatch):
    monkeypatch.setitem(trio_v0.env.metadata, "render_modes", ["ansi", "rgb_array"])
    render_test(trio_v0.env)


@pytest.mark.parametrize("table", SOME_TABLES)
def test_gymnasium_check_env(table):
    env = gymnasium.make("trio_env:Trio-v0", **arguments_for(table))
    check_env(env.unwrapped, skip_render_check=True)


def test_sb3_check_env():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's own, on import
        checker = pytest.importorskip("stable_baselines3.common.env_checker")
    for table in ("simple-3", "spicy-4-teams"):
        checker.check_env(gymnasium.make("trio_env:Trio-v0", **arguments_for(table)))
