"""What only a fresh interpreter can show: caches, forks, flags and imports."""

import hashlib
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import trio_env
from tests.native.support import python
from trio_env import BatchEnv, Game, Settings, belief, make_agent


def fingerprint(threads=1):
    """A digest of seeded games in a batch, and of one between bots."""
    digest = hashlib.sha256()
    for table in ({"mode": "nana", "num_players": 2}, {"num_players": 6, "teams": True}):
        batch = BatchEnv(2, **table, max_turns=4, threads=threads)
        now = batch.reset(seed=2**63)
        for move in range(20):
            legal = map(np.flatnonzero, now.action_mask)
            now = batch.step([actions[7 * move % len(actions)] for actions in legal])
            digest.update(b"".join(array.tobytes() for array in now))
    game = Game(Settings(4, "spicy", teams=True, max_turns=12), seed=0)
    bots = [make_agent(name, seed=0) for name in ("random", "forgetful", "memory", "bayes")]
    while not game.over:
        game.step(bots[game.player].act(game.view()))
    digest.update(bytes(game.moves))
    digest.update(belief(game.view(), exact=False).hands.tobytes())
    early = Game(game.settings, deal=game.deal)
    for move in game.moves[:6]:
        early.step(move)
    for champion in ("champion-v1", "champion-v2"):
        digest.update(make_agent(champion).probabilities(early.view()).tobytes())
    return digest.hexdigest()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # other tests' threads
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_children_play_the_same_games_after_use_in_the_parent(method):
    expected = fingerprint(threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(fingerprint, threads=2).result(timeout=300) == expected


@pytest.mark.slow
def test_the_games_are_the_same_with_the_jit_off():
    script = f"from {__name__} import fingerprint; print(fingerprint())"
    warnings_fail = ("-W", "error::RuntimeWarning")
    assert python(*warnings_fail, "-c", script, NUMBA_DISABLE_JIT="1") == fingerprint()


@pytest.mark.slow
def test_the_engine_stays_within_its_arrays():
    tests = ["engine/test_rules.py", "engine/test_model.py::test_game_follows_the_model"]
    batch = "test_a_games_course_depends_on_no_batch_size_or_thread_count"
    tests += [f"envs/test_agreement.py::{batch}"]
    arguments = ["-q", "-p", "no:cacheprovider", *(f"tests/{test}" for test in tests)]
    assert " passed" in python("-m", "pytest", *arguments, NUMBA_BOUNDSCHECK="1")


def test_odd_actions_are_refused_without_asserts():
    script = """
import numpy as np
from trio_env import BatchEnv, trio_v0
env, batch, refused = trio_v0.env(), BatchEnv(2), 0
env.reset(seed=0), batch.reset(seed=0)
before = env.state().tobytes(), batch.state().tobytes()
for action in (-1, 21, 35, 268, 1.5, "3", None, np.array([1, 2])):
    for step in (env.step, lambda odd: batch.step([odd, odd])):
        try:
            step(action)
        except ValueError:
            refused += 1
print(__debug__, refused, before == (env.state().tobytes(), batch.state().tobytes()))
"""
    assert python("-O", "-c", script) == "False 16 True"


def test_playing_loads_no_torch_or_graphics_and_rendering_needs_no_display():
    script = """
import sys
import gymnasium
from trio_env import BatchEnv, trio_v0
for env in (trio_v0.env(), BatchEnv(2), gymnasium.make("trio_env:Trio-v0")):
    env.reset(seed=0)
heavy = {"torch", "pygame", "PIL", "matplotlib", "tkinter"} & set(sys.modules)
drawn = []
for mode in trio_v0.env.metadata["render_modes"]:
    env = trio_v0.env(render_mode=mode)
    env.reset(seed=0)
    env.step(0)
    drawn.append(f"{mode}:{type(env.render()).__name__}")
    env.close()
print(heavy, *drawn)
"""
    no_display = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"))
    last_line = python("-c", script, **no_display).splitlines()[-1]
    assert last_line == "set() ansi:str rgb_array:ndarray human:NoneType"


def test_torchs_thread_count_is_left_alone():
    pytest.importorskip("torch")
    script = """
import torch
torch.set_num_threads(3)
from trio_env import BatchEnv
batch = BatchEnv(8, threads=2)
batch.step(batch.reset(seed=0).action_mask.argmax(axis=1))
print(torch.get_num_threads())
"""
    assert python("-c", script, OMP_NUM_THREADS=None) == "3"


# Compiles one small kernel of engine/deal.py, which calls into engine/streams.py.
FIRST_PLAYERS = """
import numpy as np
from trio_env import Deal, Settings
print({Deal.from_key(Settings(), np.uint64(key)).first_player for key in range(20)})
"""


@pytest.fixture
def install(tmp_path):
    """A folder with a copy of the package, which Python then prefers to the installed one."""
    unneeded = shutil.ignore_patterns("__pycache__", "weights", "web")
    shutil.copytree(Path(trio_env.__file__).parent, tmp_path / "site" / "trio_env", ignore=unneeded)
    return tmp_path / "site"


@pytest.mark.slow
def test_an_edit_in_another_file_takes_effect_at_once(install, tmp_path):
    cache = tmp_path / "cache"
    settings = {"cwd": install, "NUMBA_CACHE_DIR": str(cache), "NUMBA_DISABLE_JIT": None}
    assert python("-c", FIRST_PLAYERS, **settings) == "{0, 1, 2}"
    assert list(cache.rglob("*.nbc"))
    with (install / "trio_env" / "engine" / "streams.py").open("a") as source:
        source.write("\n\n@compiled\ndef uniform(key, index):\n    return 0.5\n")
    assert python("-c", FIRST_PLAYERS, **settings) == "{1}"


@pytest.mark.slow
def test_it_runs_where_no_cache_can_be_written(install, tmp_path):
    # Permissions do not stop root, but nobody can make a folder where a file is.
    (home := tmp_path / "home").touch()
    for source in install.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()
    files = sorted(tmp_path.rglob("*"))
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "USERPROFILE"), str(home))
    assert python("-c", FIRST_PLAYERS, cwd=install, NUMBA_CACHE_DIR=None, **folders) == "{0, 1, 2}"
    assert sorted(tmp_path.rglob("*")) == files
