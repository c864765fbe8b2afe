from contextlib import closing

import pytest

from postgres import new_database, postgres_url  # noqa: F401
from ringtrace.crypto.identity import MemoryIdentity
from ringtrace.store import Store

from .consortium import Consortium


@pytest.fixture
def identity():
    return MemoryIdentity()


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "gateway.db"
    return new_database(request.getfixturevalue("postgres_url"))


@pytest.fixture
def store(location, identity):
    with Store.open(location, "alpha", identity) as opened:
        yield opened


@pytest.fixture
def sqlite_store(tmp_path, identity):
    with Store.open(tmp_path / "gateway.db", "alpha", identity) as opened:
        yield opened


@pytest.fixture
def consortium(tmp_path):
    with closing(Consortium(tmp_path)) as banks:
        yield banks
