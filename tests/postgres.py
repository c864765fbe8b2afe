"""A real PostgreSQL server on loopback. Use it with `from postgres import postgres_url  # noqa: F401`."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def _programs():
    """The folder of initdb and pg_ctl, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def postgres_server(programs):
    # PostgreSQL refuses to run as root, and pytest's own folders are closed to other users.
    account = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    password = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="ringtrace-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, **account)
            assert done.returncode == 0, done.stdout + done.stderr

        Path(folder, "password").write_text(password)
        if account:
            for path in (folder, Path(folder, "password")):
                os.chown(path, account["user"], account["group"])
        run("initdb", "-U", "ringtrace", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        try:
            yield f"postgresql+psycopg://ringtrace:{password}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres_url():
    pytest.importorskip("psycopg", reason="needs the `postgres` extra")
    if not (programs := _programs()):
        pytest.skip("needs PostgreSQL's initdb and pg_ctl")
    with postgres_server(programs) as url:
        yield url


def new_database(server_url):
    """The URL of an empty database on the server, for a test that must not see another's tables."""
    from sqlalchemy import create_engine, text

    name = f"test_{uuid.uuid4().hex}"
    engine = create_engine(server_url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
    engine.dispose()
    return f"{server_url.rsplit('/', 1)[0]}/{name}"
