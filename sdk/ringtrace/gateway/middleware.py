"""What holds for every request: a bound on its size, safe headers, a measure, and no customer data in a log."""

import logging
import time

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from prometheus_client import Histogram
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ringtrace.gateway.faults import safe_text

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 8 << 20

_TOO_LARGE = f"a request's body may have {MAX_BODY_BYTES:,} bytes at most"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Safeguards:
    def __init__(self, app: ASGIApp, requests: Histogram) -> None:
        self._app = app
        self._requests = requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, size, status = time.perf_counter(), 0, None

        async def bounded() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            oversized = int(Headers(scope=scope).get("content-length", 0)) > MAX_BODY_BYTES
            await (JSONResponse({"detail": _TOO_LARGE}, 413) if oversized else self._app)(scope, bounded, with_headers)
        except Exception as error:
            # Left to the server, the error's own text would be logged, and it may quote a customer.
            log.error("a request failed: %s", safe_text(error))
            if status is None:
                await JSONResponse({"detail": "the gateway failed; its log says where"}, 500)(
                    scope, receive, with_headers
                )
        route = getattr(scope.get("route"), "path", "other")
        self._requests.labels(route, status).observe(time.perf_counter() - started)
