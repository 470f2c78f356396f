"""Whatever happens to the cache of compiled kernels costs a compile, and nothing more."""

import errno
import multiprocessing
import os
import time
from pathlib import Path

import numba
import numpy as np
import pytest

from trio_env import Game
from trio_env._native import cache, kernel
from trio_env.knowledge.view import write_masks

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
DAY = 24 * 3600


@pytest.fixture
def root(tmp_path, monkeypatch):
    Game(seed=0).view().action_mask  # noqa: B018 (from the usual cache)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    cache._folder_of.cache_clear()
    yield tmp_path / "cache"
    cache._folder_of.cache_clear()


def start(*kinds):
    """Run a kernel as a new process would, check its results, and count what it compiled."""
    fresh, view = kernel(write_masks.py_func), Game(seed=0).view()
    for kind in kinds or [np.int8]:
        masks = np.full((1, 35), 7, kind)
        fresh(view._record, masks)
        assert masks[0].tolist() == [1] * 6 + [0] * 6 + [1] * 9 + [0] * 14
    return sum(fresh.stats.cache_misses.values())


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:2000] + bytes([content[2000] ^ 1]) + content[2001:],
    ],
    ids=["empty", "cut off", "one bit"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(root, damage):
    assert start() == 1
    (entry,) = root.rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert (start(), start()) == (1, 0)


def test_an_entry_under_anothers_name_is_not_run(root):
    start(np.int8, np.float32)
    first, second = root.rglob("*.nbc")
    first.write_bytes(second.read_bytes())
    assert start(np.int8, np.float32) == 1


def test_a_full_disk_leaves_no_file(root, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        assert start() == 1
    assert not [path for path in root.rglob("*") if path.is_file()]
    assert (start(), start()) == (1, 0)


def test_a_file_in_place_of_the_folder_is_left_alone(root):
    root.write_text("mine")
    assert (start(), root.read_text()) == (1, "mine")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")  # other tests' threads
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_processes_that_start_together_leave_the_right_entries(root):
    kinds = [np.int8, np.float32, np.int64]
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=start, args=kinds[i:] + kinds[:i]) for i in range(3)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 3
    assert start(*kinds) == 0


def age(folder, days):
    for path in (*folder.rglob("*"), folder):
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_only_our_own_folders_are_removed_and_only_when_long_unused(root):
    stays = {
        "games-0123456789abcdef/many._play-0123456789abcdef.nbc": 29,
        "games-1123456789abcdef/notes.txt": 400,
        "theirs-0123456789abcdef/module.function-1.py311.1.nbc": 400,
    }
    goes = {"games-2123456789abcdef/many._play-0123456789abcdef.nbc": 31}
    for name, days in (stays | goes).items():
        (root / name).parent.mkdir(parents=True)
        (root / name).touch()
        age(root / Path(name).parts[0], days)
    start()
    assert [name for name in stays | goes if (root / Path(name).parts[0]).exists()] == [*stays]


def test_loading_counts_as_use(root):
    start()
    (folder,) = root.iterdir()
    age(folder, 400)
    assert start() == 0
    assert folder.stat().st_mtime > time.time() - DAY
