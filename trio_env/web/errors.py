"""Where an error goes: its cause to the page, and an agent's traceback to the terminal."""

import logging

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

_log = logging.getLogger(__name__)


def log_failure(error: Exception) -> None:
    """An error in making or asking an agent comes as a ValueError that it has caused."""
    if isinstance(error, ValueError) and error.__cause__:
        _log.error("%s", error, exc_info=error.__cause__)


async def error_response(_: Request, error: Exception) -> JSONResponse:
    log_failure(error)
    detail = str(error)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        detail = f"{fault['loc'][-1]!r}: {fault['msg']}"
    status = 500 if isinstance(error, OSError) else 422
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
