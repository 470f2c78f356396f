"""Serving the web application until it is told to stop."""

import asyncio
import contextlib
import logging
import socket
import threading
import webbrowser

import uvicorn
from fastapi import FastAPI

from trio_env._util.signals import saving_on_exit

_SECONDS_FOR_LAST_REQUESTS = 1


def _is_not_a_cancelled_request(entry: logging.LogRecord) -> bool:
    """A request that still waits for an agent at the end is no fault to show a traceback for."""
    return not (entry.exc_info and isinstance(entry.exc_info[1], asyncio.CancelledError))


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
    logging.getLogger("uvicorn.error").addFilter(_is_not_a_cancelled_request)
    save = app.state.games.save_all
    with listener, contextlib.suppress(KeyboardInterrupt), saving_on_exit(save):
        uvicorn.Server(config).run([listener])
