"""However the program is stopped, the game in hand is recorded, once."""

import ctypes
import io
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import types

import httpx
import pytest

from trio_env import Settings
from trio_env._util import signals
from trio_env.cli.main import main
from trio_env.play import human_game
from trio_env.records import read_records, write_records

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")


class Stuck:
    """Once the person has moved, it sends its process these signals and never answers."""

    signals = ()

    def act(self, view):
        if any(event.player == 0 for event in view.history):
            for name in self.signals:
                signal.raise_signal(getattr(signal, name))
            time.sleep(600)
        return view.legal_actions[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


@pytest.fixture
def start(path, monkeypatch):
    """Starts `trio play` in a child, which has the signals of a job in the foreground."""
    children = []
    monkeypatch.setattr("sys.stdin", io.StringIO())
    main(["play", "--against", "memory", "--hint", "memory", "--pace", "0"])  # loads the kernels

    def play(words):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        sys.stdin = io.StringIO("m0\nm1\nm2\n")
        main(["play", "--hint", "memory", "--pace", "0", "--seed", "1", *words])

    def start(*words, against=f"{__name__}:Stuck"):
        words = [*words, "--against", against, "--record", str(path)]
        children.append(multiprocessing.get_context("fork").Process(target=play, args=(words,)))
        children[-1].start()
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.join()


def exit_code(child):
    child.join(120)
    return child.exitcode


def persons_moves(path):
    (record,) = read_records(path)
    return [action for view, action in record.decisions() if view.seat == 0]


@pytest.mark.parametrize(("name", "code"), [("SIGHUP", -1), ("SIGTERM", -15), ("SIGINT", 130)])
def test_in_the_terminal(start, path, monkeypatch, name, code):
    def write_under_fire(*arguments, **options):
        os.kill(os.getpid(), getattr(signal, name))
        return write_records(*arguments, **options)

    monkeypatch.setattr(Stuck, "signals", [name])
    monkeypatch.setattr(human_game, "write_records", write_under_fire)
    assert exit_code(start()) == code
    assert persons_moves(path)[:2] == [12, 13]


@pytest.fixture
def serve(start, monkeypatch):
    def serve(**options):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            monkeypatch.setattr(socket, "create_server", lambda *_, **__: listener)
            child, port = start("--web", "--no-browser", **options), listener.getsockname()[1]
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}/api", timeout=120, trust_env=False)
        return child, client

    return serve


def play_until_the_person_has_moved(client, times):
    setup = client.get("setup").json()
    frame = client.post("games", json={key: setup[key] for key in ("table", "agents")}).json()
    while times:
        action = frame["choices"][-1]["action"] if frame["choices"] else None
        times -= action is not None
        step = {"moves": frame["moves"], "action": action}
        frame = client.post(f"games/{frame['id']}/step", json=step).json()


@pytest.mark.parametrize(("name", "code"), [("SIGHUP", -1), ("SIGTERM", -15), ("SIGINT", 0)])
def test_on_the_server(serve, path, name, code):
    child, client = serve(against="memory")
    with client:
        play_until_the_person_has_moved(client, 1)
    os.kill(child.pid, getattr(signal, name))
    assert exit_code(child) == code
    assert persons_moves(path) == [20]


def test_ctrl_c_ends_a_server_whose_agent_is_stuck(serve, path, monkeypatch, capfd):
    monkeypatch.setattr(Stuck, "signals", ["SIGINT"])
    child, client = serve()
    with client, pytest.raises((httpx.TransportError, ValueError)):
        play_until_the_person_has_moved(client, 4)
    assert exit_code(child) == 0
    assert "Traceback" not in capfd.readouterr().err
    assert persons_moves(path)[0] == 20


def test_an_ignored_signal_stays_ignored_and_handlers_come_back():
    saves, before = [], signal.signal(signal.SIGHUP, signal.SIG_IGN)
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        with signals.saving_on_exit(lambda: saves.append(1)):
            signal.raise_signal(signal.SIGHUP)
            assert not saves
    finally:
        signal.signal(signal.SIGHUP, before)
    assert saves and signal.getsignal(signal.SIGTERM) == on_term


def test_a_console_that_windows_closes(monkeypatch):
    handlers, saves = [], []
    kernel32 = types.SimpleNamespace(
        SetConsoleCtrlHandler=lambda one, add: (handlers.append if add else handlers.remove)(one)
    )
    monkeypatch.setattr(signals, "sys", types.SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    monkeypatch.setattr(ctypes, "windll", types.SimpleNamespace(kernel32=kernel32), raising=False)
    with signals.saving_on_exit(lambda: saves.append(1)):
        assert handlers[0](0) == 0 and not saves  # Ctrl-C, which comes as a signal
        assert handlers[0](2) == 0 and saves
    assert not handlers


def test_a_game_can_be_saved_in_the_middle_of_a_move(path):
    table = human_game.Dealer(Settings(), ["memory"] * 2, "memory", 1, record_to=path).deal()
    table.play_for_agent(table.ask_agent())
    with table._game._lock:
        saving = threading.Thread(target=table.save, daemon=True)
        saving.start()
        saving.join(60)
        assert len(read_records(path)) == 1


def test_a_game_that_its_file_cannot_take_is_kept_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = human_game.Dealer(Settings(), ["memory"] * 2, "memory", 1, record_to=tmp_path).deal()
    table.play_for_agent(table.ask_agent())
    table.save()
    table.save()
    (kept,) = tmp_path.iterdir()
    assert read_records(kept) == [table.record()]
    assert table.problem == (
        f"cannot write records to {tmp_path}: Is a directory. The game is in {kept} instead."
    )
