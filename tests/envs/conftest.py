import pytest

from trio_env._util import threads
from trio_env.games import seated


@pytest.fixture
def eager_threads(monkeypatch):
    """Threads share even the smallest batches, however few cores there are."""
    monkeypatch.setattr(threads, "FEWEST_ROWS", {"light": 1, "heavy": 1})
    monkeypatch.setattr(threads, "_cores", lambda: 4)
    monkeypatch.setattr(seated, "_GAMES_A_MOVER", 1)
