"""Serving the web application until it is told to stop."""

import contextlib
import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from types import FrameType

import uvicorn
from fastapi import FastAPI

from trio_env._util.signals import saving_on_exit

_SECONDS_FOR_LAST_REQUESTS = 3


class _Server(uvicorn.Server):
    """Saves at the first signal, since an agent that is stuck holds up the orderly end."""

    def __init__(self, config: uvicorn.Config, save: Callable[[], None]) -> None:
        super().__init__(config)
        self._save_games = save

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._save_games()
        if self.should_exit:
            os._exit(128 + sig)  # uvicorn would catch any exception, and wait on
        super().handle_exit(sig, frame)


def serve(app: FastAPI, address: str, port: int, open_browser: bool) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        raise ValueError(
            f"cannot listen on {address}, port {port} ({error.strerror}): "
            "choose another --host or --port; --port 0 takes a free one"
        ) from None
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    url = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/"
    print(f"Trio is at {url} (Ctrl-C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    config = uvicorn.Config(
        app, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_FOR_LAST_REQUESTS
    )
    save = app.state.games.save_all
    with listener, contextlib.suppress(KeyboardInterrupt), saving_on_exit(save):
        _Server(config, save).run([listener])
