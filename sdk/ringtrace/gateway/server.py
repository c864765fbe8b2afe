"""Running the HTTP API in the foreground."""

import logging
import signal
import socket
import ssl
import threading
from contextlib import AbstractContextManager, ExitStack

import uvicorn
from fastapi import FastAPI

from ringtrace.errors import InputError
from ringtrace.gateway.config import ApiConfig

log = logging.getLogger(__name__)


def serve(app: FastAPI, api: ApiConfig, alongside: AbstractContextManager[object] | None = None) -> None:
    """Serve until SIGTERM or SIGINT. `alongside` is entered once the port is held, and left before returning."""
    # There is no access log, since a URL may hold what someone searched for. The audit log says who read what.
    settings = uvicorn.Config(
        app,
        ssl_certfile=api.certificate,
        ssl_keyfile=api.key,
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
    )
    try:
        settings.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"cannot use {api.certificate} and {api.key} for TLS: {error}") from None
    server = uvicorn.Server(settings)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # Uvicorn raises the signal again when it has finished, which would end the process before the link closes.
            for number in (signal.SIGTERM, signal.SIGINT):
                stack.callback(signal.signal, number, signal.signal(number, server.handle_exit))
        listener = stack.enter_context(_listen(api))
        if alongside:
            stack.enter_context(alongside)
        host = f"[{api.host}]" if ":" in api.host else api.host
        log.info("serving on %s://%s:%d", "https" if api.certificate else "http", host, listener.getsockname()[1])
        server.run([listener])


def _listen(api: ApiConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in api.host else socket.AF_INET
    try:
        listener = socket.create_server((api.host, api.port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {api.host}, port {api.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
