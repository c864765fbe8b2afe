"""Migrations and transactions, on SQLite and PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from ringtrace.audit import verify_log
from ringtrace.crypto.identity import card_for
from ringtrace.errors import InputError
from ringtrace.gateway.status import read_status
from ringtrace.model.run import RunResult
from ringtrace.store import Store
from ringtrace.store.schema import metadata

from .samples import case, days, through


def test_the_migrations_build_the_declared_tables(store):
    with store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_failed_transaction_leaves_neither_change_nor_audit_entry(store):
    with pytest.raises(ZeroDivisionError), store.write():
        store.cases.add([case("one", through("M1"))])
        assert store.cases.get("one")
        raise ZeroDivisionError
    assert (store.cases.get("one"), store.audit.entries()) == (None, [])


def test_a_reader_neither_waits_for_a_writer_nor_sees_its_work(store):
    with ThreadPoolExecutor(1) as elsewhere, store.write():
        store.cases.add([case("one", through("M1"))])
        assert elsewhere.submit(store.cases.queue).result(10).total == 0
    assert store.cases.queue().total == 1


def test_writers_at_once_make_one_case_and_one_unbroken_log(store, location, identity, tmp_path):
    together = threading.Barrier(4)

    def work(number):
        with Store.open(location, "alpha", identity) as own:
            together.wait(30)
            for turn in range(5):
                own.cases.add([case(f"c{number}-{turn}", through("M1"))])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [len(stored.ids) for stored in store.cases.each()] == [20]
    store.audit.export_to(tmp_path / "log", "ida")
    assert verify_log(tmp_path / "log", card_for("alpha", identity)).checkpoint.sequence == 21


def test_another_banks_store_and_a_newer_store_are_refused(store, location, identity):
    with pytest.raises(InputError, match="store of 'alpha', not of 'beta'"):
        Store.open(location, "beta", identity)
    with store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer ringtrace"):
        Store.open(location, "alpha", identity)


def test_the_sqlite_files_are_private(sqlite_store, tmp_path):
    sqlite_store.audit.record("test", "ana")
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("gateway.db*")} == {0o600}


def test_a_file_that_is_no_store_is_left_alone(tmp_path, identity):
    (path := tmp_path / "ledger.csv").write_text("payer,payee\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        Store.open(path, "alpha", identity)
    assert path.read_text() == "payer,payee\n" * 100


@pytest.mark.parametrize("url", ["no url", "mysql://user:hunter2@127.0.0.1/db", "sqlite://"])
def test_a_bad_url_is_named_without_its_password(url, identity):
    with pytest.raises(InputError, match="the store") as caught:
        Store.open(url, "alpha", identity)
    assert "hunter2" not in str(caught.value)


def test_a_wrong_password_is_named_but_not_shown(postgres_url, identity):
    with pytest.raises(InputError, match="password authentication failed") as caught:
        Store.open(f"postgresql://ringtrace:hunter2@{postgres_url.split('@')[1]}", "alpha", identity)
    assert "hunter2" not in str(caught.value)


def test_a_broken_run_is_remembered_until_completed_runs_cover_its_days(store):
    def complete(name, period):
        nothing = {"absent": (), "matches": (), "cases": (), "memory": {"beta": name.encode()}, "seconds": {}}
        store.runs.begin(name, period)
        store.runs.complete(name, RunResult(run_id=name, period=period, bank="alpha", **nothing))

    store.runs.begin("broken", days(10, 40))
    complete("earlier days", days(0, 20))
    complete("later days", days(22, 50))
    assert read_status(store).warnings == (
        "2024-01-11 to 2024-02-10 needs another run: the coordinator started another attempt",
    )
    complete("the last day missing", days(21, 21))
    assert read_status(store).warnings == ()
    assert store.runs.memory() == {"beta": b"the last day missing"}
