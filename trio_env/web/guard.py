"""Keeps other websites, which the same browser may have open, away from this server."""

import ipaddress
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_UPLOAD_BYTES = 32 * 2**20
_MAX_JSON_BYTES = 64 * 2**10
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_own_name(name: str, bound_to: str) -> bool:
    """Another site can point its own name at this machine, but never an address or localhost."""
    if name in ("localhost", bound_to.lower()):
        return True
    try:
        return ipaddress.ip_address(name).is_loopback or bound_to in ("0.0.0.0", "::")
    except ValueError:
        return False


class Guard:
    def __init__(self, bound_to: str) -> None:
        self._bound_to = bound_to

    async def __call__(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        refusal = self._refusal(request)
        if refusal:
            response: Response = JSONResponse({"detail": refusal[1]}, refusal[0])
        else:
            response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if not _is_own_name((name if port.isdigit() else host).strip("[]"), self._bound_to):
            return 400, "this server does not answer to that host name"
        if headers.get("origin") not in (None, f"http://{host}"):
            return 403, "requests from other sites are refused"
        if "transfer-encoding" in headers:
            return 411, "a request must state its length"
        limit = MAX_UPLOAD_BYTES if request.scope["path"] == "/api/files" else _MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return 413, f"that is over the limit of {limit // 1024:,} KiB"
        return None
