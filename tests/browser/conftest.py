"""The page in real headless Chromium, served from a thread on 127.0.0.1."""

import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.browser.support import dealer_for
from tests.support.recorded import Script, Slow
from trio_env import Game
from trio_env.play import human_game
from trio_env.web.server import make_app

PATIENCE = 120_000  # milliseconds: the first request may have to wait for numba
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "these tests need chromium on PATH, or its path in CHROMIUM"
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """`visit(dealer, opening)` starts a server, and returns a page that has not loaded it yet."""
    running, errors = [], []

    def visit(dealer, opening=None, **options):
        listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(make_app(dealer, opening), log_level="warning", ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        page = browser.new_page(base_url=url, reduced_motion="reduce", **options)
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        running.append((page, server, thread))
        return page

    yield visit
    for page, server, thread in running:
        page.close()
        server.should_exit = True
        thread.join()
    assert not errors


@pytest.fixture
def slow_agent(visit):
    """`Slow` holds its answers back. They go out before the server stops, which waits for them."""
    Slow.hold()
    yield Slow
    Slow.go.set()


@pytest.fixture
def scripted(visit, monkeypatch):
    """A page on a record's deal, whose agents make the record's moves."""

    def scripted(record, dealer_options=(), **page_options):
        monkeypatch.setattr(Script, "record", record)
        monkeypatch.setattr(
            human_game, "Game", lambda settings, seed: Game(record.settings, deal=record.deal)
        )
        dealer = dealer_for(
            record.settings.name, "tests.support.recorded:Script", **dict(dealer_options)
        )
        return visit(dealer, **page_options)

    return scripted
