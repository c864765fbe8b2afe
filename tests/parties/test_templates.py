import os
import subprocess
import sys
from datetime import date, datetime

import polars as pl
import pytest
import sqlalchemy

from ledger import formats
from postgres import new_database, postgres_url  # noqa: F401
from ringtrace.errors import InputError
from ringtrace.model.period import Period
from ringtrace.runtime.plugins import load_party
from ringtrace_parties.contract import PartyContract
from ringtrace_sim import simulate

MARCH = Period(first_day=date(2026, 3, 1), last_day=date(2026, 3, 31))
OWN, OTHER = "DE89370400440532013000", "DE12500700100000000042"
PAYMENTS = pl.DataFrame(
    {
        "transaction_id": ["1", "2", "3"],
        "timestamp": [datetime(2026, 3, 1), datetime(2026, 3, 15, 12), datetime(2026, 3, 31, 23, 59, 59)],
        "payer_bank": ["alder", "birch", "alder"],
        "payer_account": [OWN, OTHER, OWN],
        "payee_bank": ["birch", "alder", "birch"],
        "payee_account": [OTHER, OWN, OTHER],
        "amount": [1500.0, 20.5, 1.234],
        "currency": "EUR",
    }
)


class Contract(PartyContract):
    bank = "alder"
    period = MARCH


class TestFiles(Contract):
    plugin = "files"

    @pytest.fixture
    def party(self, tmp_path):
        PAYMENTS.write_parquet(tmp_path / "ledger.parquet")
        (tmp_path / "holders.csv").write_text("IBAN;Name\nde89 3704 0044 0532 0130 00;Ada Example\n1;Other\n")
        options = {"path": tmp_path / "ledger.parquet", "customers": tmp_path / "holders.csv"}
        return load_party(self.plugin, self.bank, options)

    def test_names_the_holder(self, party):
        assert [(holder.account, holder.name) for holder in party.customers([OWN])] == [(OWN, "Ada Example")]


class TestCustomDiscovery(TestFiles):
    plugin = "custom_discovery"


class TestMessages(Contract):
    bank_codes = formats.BANK_CODES

    @pytest.fixture
    def party(self, tmp_path):
        plugin, options = formats.pacs(PAYMENTS, self.bank, tmp_path)
        return load_party(plugin, self.bank, options)

    def test_a_table_in_the_archive_is_refused(self, party, tmp_path):
        PAYMENTS.write_csv(tmp_path / "stray.csv")
        with pytest.raises(InputError, match=r"stray\.csv: not an ISO 20022 or SWIFT message"):
            party.payments(MARCH)


class TestSqlite(Contract):
    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path / 'core.db'}"

    @pytest.fixture
    def party(self, url, monkeypatch):
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.begin() as connection:
            connection.exec_driver_sql(
                "create table transfers (id bigint, booked timestamp with time zone, payer_bank text, payer_account "
                "text, payee_bank text, payee_account text, amount numeric(18, 3), currency char(3))"
            )
            insert = sqlalchemy.text("insert into transfers values (:c0, :c1, :c2, :c3, :c4, :c5, :c6, :c7)")
            for key, time, *rest in PAYMENTS.rows():
                values = (int(key), f"{time}+00:00", *rest)
                connection.execute(insert, {f"c{position}": value for position, value in enumerate(values)})
            connection.exec_driver_sql("create table holders (iban text, name text, born date)")
            connection.exec_driver_sql(f"insert into holders values ('{OWN}', 'Ada Example', '1970-01-31')")
        monkeypatch.setenv("LEDGER_URL", url)
        options = {
            "url_env": "LEDGER_URL",
            "query": "select * from transfers where booked >= :start and booked < :end",
            "mapping": {"columns": {"timestamp": "booked"}},
            "customers_query": "select iban, name, born as birth_date from holders where iban in :accounts",
        }
        return load_party("sql", self.bank, options)

    def test_values_arrive_unchanged(self, party):
        found = party.payments(MARCH).collect().with_columns(pl.col("transaction_id").cast(pl.String))
        assert found.equals(PAYMENTS)
        assert [holder.birth_date for holder in party.customers([OWN])] == [date(1970, 1, 31)]

    def test_a_quiet_period_is_no_error(self, party):
        assert party.payments(Period(first_day=date(2020, 1, 1), last_day=date(2020, 1, 2))).collect().is_empty()

    def test_a_query_changes_nothing(self, party, url):
        deleting = load_party("sql", self.bank, {"url": url, "query": "delete from transfers"})
        with pytest.raises(InputError, match="the query failed"):
            deleting.payments(MARCH)
        assert party.payments(MARCH).collect().height == 3


class TestPostgres(TestSqlite):
    @pytest.fixture
    def url(self, postgres_url):  # noqa: F811
        return new_database(postgres_url)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `url`"),
        ({"url": "secret-password"}, "must look like"),
        ({"url": "sqlite:///absent.db"}, "absent.db: no such database file"),
    ],
)
def test_a_bad_database_address_is_explained(options, message):
    with pytest.raises(InputError, match=message) as caught:
        load_party("sql", "alder", {"query": "select 1", **options}).payments(MARCH)
    assert "secret" not in str(caught.value)


def test_replaced_discovery_decides_which_rings_are_found(tmp_path):
    def ring(name, amount):
        for mule in range(5):
            # Mules that pay before they are paid are found by sets alone.
            yield f"{name}{mule}a", datetime(2026, 3, 5), "alder", f"{name}1", "birch", f"{name}9{mule}", amount, "EUR"
            yield f"{name}{mule}b", datetime(2026, 3, 2), "birch", f"{name}9{mule}", "alder", f"{name}2", amount, "EUR"

    ledger = pl.DataFrame([*ring("BIG", 5000.0), *ring("SMALL", 300.0)], schema=PAYMENTS.schema, orient="row")
    ledger.write_parquet(tmp_path / "ledger.parquet")

    def alerted(plugin):
        parties = {bank: load_party(plugin, bank, {"path": tmp_path / "ledger.parquet"}) for bank in ("alder", "birch")}
        return set(simulate(parties, period=MARCH).alerts["account"].str.extract("([A-Z]+)"))

    assert alerted("files") == {"BIG", "SMALL"}
    assert alerted("custom_discovery") == {"BIG"}


class Faulty:
    def __init__(self, change):
        self.change = change

    def payments(self, period):
        return self.change(PAYMENTS.lazy(), period)


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("gives_a_lazy_frame_in_the_standard_layout", lambda rows, _: rows.cast({"amount": pl.Float32})),
        ("no_value_is_missing", lambda rows, _: rows.with_columns(currency=pl.lit(" "))),
        ("amounts_are_finite_and_not_negative", lambda rows, _: rows.with_columns(-pl.col("amount"))),
        ("every_payment_touches_the_bank", lambda rows, _: rows.with_columns(payer_bank=pl.lit("COBADEFF"))),
        (
            "accounts_are_spelled_as_other_banks_spell_them",
            lambda rows, _: rows.with_columns(payer_account=pl.lit("a 1")),
        ),
        ("no_payment_is_given_twice", lambda rows, _: pl.concat([rows, rows])),
        (
            "gives_the_same_rows_each_time",
            lambda rows, _: rows.with_columns(transaction_id=pl.lit(os.urandom(8).hex())),
        ),
        (
            "a_period_includes_its_first_and_last_day",
            lambda rows, period: rows.filter(pl.col("timestamp").is_between(period.first_day, period.last_day)),
        ),
    ],
)
def test_the_contract_catches_a_faulty_party(test, change):
    with pytest.raises(AssertionError) as caught:
        getattr(Contract(), f"test_{test}")(Faulty(change))
    assert OWN not in str(caught.value)


def test_a_new_plugin_installs_and_passes_its_contract_outside_the_checkout(tmp_path):
    pytest.importorskip("hatchling", reason="building the plugin without a network needs hatchling")

    def run(*arguments, **options):
        return subprocess.run(
            [sys.executable, "-m", *arguments], cwd=tmp_path, capture_output=True, text=True, **options
        )

    assert run("ringtrace", "plugin", "new", "acme-core").returncode == 0
    assert "already exists" in run("ringtrace", "plugin", "new", "acme-core").stderr
    assert "cannot name a plugin" in run("ringtrace", "plugin", "new", "../up").stderr
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    installed = run("pip", "install", *offline, "--target", "site", "./acme-core")
    assert installed.returncode == 0, installed.stderr
    tested = run("pytest", "acme-core", env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert "11 passed" in tested.stdout, tested.stdout
