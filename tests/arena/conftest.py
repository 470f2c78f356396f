import os
from pathlib import Path

import pytest

from trio_env.arena.statistics import ratings


@pytest.fixture(scope="module")
def few_draws():
    """A quicker bootstrap, for tests that do not look at the ratings' intervals."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ratings, "_DRAWS", 20)
        yield


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """Work in an empty folder, from which child processes still find these tests' agents."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return tmp_path
