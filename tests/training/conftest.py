import importlib.util
import signal

import pytest

collect_ignore_glob = [] if importlib.util.find_spec("sb3_contrib") else ["*.py"]


@pytest.fixture(autouse=True)
def default_signals():
    """A background job inherits an ignored SIGINT, and `nohup` an ignored SIGHUP."""
    from trio_env._util.signals import STOP_SIGNALS

    before = {number: signal.signal(number, signal.SIG_DFL) for number in STOP_SIGNALS}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture(autouse=True)
def no_learning_curves(monkeypatch):
    """Drawing one takes longer than a tiny run."""
    monkeypatch.setattr("trio_training.run.plot_curves", lambda *_: None)
