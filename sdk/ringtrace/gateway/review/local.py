"""The review page over one bank's folder from a simulation, for the person at the terminal and no one else."""

import hashlib
import hmac
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from ringtrace.errors import InputError
from ringtrace.gateway.config import ApiConfig
from ringtrace.gateway.metrics import Metrics
from ringtrace.gateway.middleware import Safeguards
from ringtrace.gateway.review.app import create_pages
from ringtrace.gateway.review.site import Site
from ringtrace.gateway.review.users import Users
from ringtrace.gateway.roles import Role
from ringtrace.gateway.server import serve
from ringtrace.gateway.service import Gateway
from ringtrace.model.case import CaseFile
from ringtrace.onboarding import create_keys, load_identity
from ringtrace.reports.folder import read_customers, read_utf8
from ringtrace.store import Store

_HOST = "127.0.0.1"
_USER = "local"


class Doorway:
    """Hands out links that work once each. `announce` gets the path of the first, and of each that replaces one."""

    def __init__(self, users: Users, announce: Callable[[str], None]) -> None:
        # A browser sends a cookie to every port of a host, and so to another local user's server too, unless the
        # cookie's path is one that the other cannot guess.
        self.base = f"/{secrets.token_urlsafe(16)}"
        self._users = users
        self._announce = announce
        self._lock = threading.Lock()
        self._code = secrets.token_urlsafe(24)

    def invite(self) -> None:
        self._code = secrets.token_urlsafe(24)
        self._announce(f"{self.base}/enter?code={self._code}")

    def admit(self, code: str) -> str | None:
        with self._lock:
            if not hmac.compare_digest(code.encode(), self._code.encode()):
                return None
            self.invite()
        return self._users.start_login(_USER)


def serve_folder(
    folder: Path,
    announce: Callable[[str], None],
    *,
    port: int = 0,
    state: Path | None = None,
    filer: Path | None = None,
) -> None:
    """Serve on loopback until SIGTERM or SIGINT. No link is announced before the port is held."""

    @contextmanager
    def inviting() -> Iterator[None]:
        doorway.invite()
        yield

    with open_folder(folder, lambda path: announce(f"http://{_HOST}:{port}{path}"), state=state, filer=filer) as opened:
        app, doorway = opened
        if not port:
            with socket.create_server((_HOST, 0)) as probe:
                port = probe.getsockname()[1]
        serve(app, ApiConfig(host=_HOST, port=port), alongside=inviting())


@contextmanager
def open_folder(
    folder: Path, announce: Callable[[str], None], *, state: Path | None = None, filer: Path | None = None
) -> Iterator[tuple[FastAPI, Doorway]]:
    """Notes, dispositions and drafts are kept in `state`, by default `folder/review`, which only its owner can read."""
    store = _open_store(folder, state or folder / "review")
    with Gateway(store) as gateway:
        book, users = read_customers(folder), Users(store)
        if not users.each():
            users.add(_USER, Role.ANALYST, None, _USER)
        doorway = Doorway(users, announce)
        site = Site(
            store,
            lambda accounts: [book[account] for account in accounts if account in book],
            filer=filer or next(folder.glob("filer.toml"), None),
            admit=doorway.admit,
        )
        app = FastAPI(openapi_url=None)
        app.add_middleware(Safeguards, requests=Metrics(gateway).requests)
        app.add_api_route("/", lambda: PlainTextResponse("Open the link that `ringtrace review` printed.", 403))
        app.mount(doorway.base, create_pages(site))
        yield app, doorway


def _open_store(folder: Path, state: Path) -> Store:
    source = folder / "cases.json"
    if not source.is_file():
        example = next((str(path.parent) for path in sorted(folder.glob("*/cases.json"))), "DIR/<bank>")
        raise InputError(f"{folder} holds no cases.json: name one bank's folder, such as {example}")
    data = read_utf8(source).encode()
    file = CaseFile.parse(data, str(source))
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (keys := state / "keys").exists():
        create_keys(keys, file.bank)
    store = Store.open(state / "review.db", file.bank, load_identity(keys))
    try:
        with store.write():
            if store.settings.put("cases.json", hashlib.sha256(data).hexdigest()):
                store.cases.add(file.cases)
    except BaseException:
        store.close()
        raise
    return store
