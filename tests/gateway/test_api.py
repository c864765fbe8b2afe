"""The HTTP API of a gateway with no consortium."""

import re
from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from ringtrace.audit import verify_log
from ringtrace.crypto.identity import card_for
from ringtrace.gateway import Gateway, create_app
from ringtrace.gateway.middleware import MAX_BODY_BYTES
from ringtrace.gateway.roles import Principal, Role

from .samples import case, through

INVESTIGATORS = {"analyst", "approver", "auditor"}
ALLOWED = {
    "GET /v1/status": {*INVESTIGATORS, "operator", "monitor"},
    "GET /v1/runs": {*INVESTIGATORS, "operator"},
    "GET /v1/cases": INVESTIGATORS,
    "GET /v1/cases/one": INVESTIGATORS,
    "GET /v1/audit": {"auditor"},
    "POST /v1/audit/export": {"auditor"},
    "POST /v1/stop": {"operator", "approver"},
    "POST /v1/resume": {"operator", "approver"},
    "GET /metrics": {"operator", "monitor"},
}


@pytest.fixture
def app(sqlite_store):
    sqlite_store.cases.add([case("one", through("M1"))])
    sqlite_store.cases.add([case("two", through("M1"))])
    return create_app(Gateway(sqlite_store))


@pytest.fixture
def client_of(app, sqlite_store):
    def client(role):
        return TestClient(app, headers={"Authorization": f"Bearer {sqlite_store.tokens.issue(role, role, 'test')}"})

    return client


def test_each_role_reaches_its_routes_and_no_others(client_of):
    for role in Role:
        client = client_of(role.value)
        answers = {route: client.request(*route.split()).status_code for route in ALLOWED}
        assert answers == {route: 200 if role in roles else 403 for route, roles in ALLOWED.items()}


def test_every_route_under_v1_needs_a_live_token(app, sqlite_store):
    tokens = sqlite_store.tokens
    expired, revoked = tokens.issue("old", "auditor", "test", timedelta(seconds=-1)), tokens.issue("x", "auditor", "t")
    tokens.revoke("x", "test")
    paths = {path: methods for path, methods in app.openapi()["paths"].items() if path.startswith(("/v1", "/metrics"))}
    assert len(paths) > len(ALLOWED)
    with TestClient(app) as client:
        for headers in ({}, *({"Authorization": f"Bearer {secret}"} for secret in ("guess", expired, revoked))):
            for path, methods in paths.items():
                assert {client.request(method, path, headers=headers).status_code for method in methods} == {401}


def test_a_case_is_found_by_its_alias_and_the_reading_is_audited(client_of, sqlite_store):
    client = client_of("analyst")
    body = client.get("/v1/cases/two").json()
    assert (body["case"]["case_id"], body["aliases"], len(body["case"]["payments"])) == ("one", ["two"], 2)
    entry = sqlite_store.audit.entries()[-1]
    assert (entry.kind, entry.actor, entry.details) == ("case.read", "token:analyst", {"case_id": "one"})
    assert client.get("/v1/cases", params={"status": "new"}).json()["total"] == 1
    assert client.get("/v1/cases", params={"since": "2199-01-01T00:00:00+01:00"}).json()["total"] == 0
    assert [client.get(path).status_code for path in ("/v1/cases/%00", "/v1/runs/absent")] == [404, 404]


@pytest.mark.parametrize("query", ["limit=0", f"offset={10**30}", "status=%00", "since=0001-01-01T00:00:00%2B05:00"])
def test_a_bad_query_is_refused(client_of, query):
    assert client_of("analyst").get(f"/v1/cases?{query}").status_code == 422


def test_the_stop_switch_shows_in_health_and_metrics(app, client_of):
    operator, anyone = client_of("operator"), TestClient(app)
    assert anyone.get("/health").json() == {"status": "ok"}
    assert operator.post("/v1/stop", json={"reason": "incident"}).json()["stopped"]["reason"] == "incident"
    assert anyone.get("/health").json() == {"status": "degraded"}
    lines = operator.get("/metrics").text.splitlines()
    assert {"ringtrace_stopped 1.0", 'ringtrace_cases{status="new"} 1.0'} <= set(lines)
    assert 'ringtrace_http_request_seconds_count{route="/health",status="200"} 2.0' in lines
    assert operator.post("/v1/resume").json()["warnings"] == []


def test_health_fails_when_the_store_does(app, sqlite_store):
    with sqlite_store.write() as db:
        db.exec_driver_sql("DROP TABLE runs")
    assert TestClient(app).get("/health").status_code == 503


def test_the_exported_log_verifies(client_of, identity, tmp_path):
    (tmp_path / "log").write_bytes(client_of("auditor").post("/v1/audit/export").content)
    assert verify_log(tmp_path / "log", card_for("alpha", identity)).checkpoint.sequence == 4


def test_an_oversized_body_is_refused_whether_or_not_it_is_announced(client_of, sqlite_store):
    operator, body = client_of("operator"), b" " * (MAX_BODY_BYTES + 1)
    headers = {"Content-Type": "application/json"}
    assert operator.post("/v1/stop", content=body, headers=headers).status_code == 413
    assert operator.post("/v1/stop", content=iter([body]), headers=headers).status_code == 413
    assert sqlite_store.switch.stopped() is None


def test_a_crash_puts_no_customer_data_in_the_log_or_the_reply(app, caplog):
    @app.get("/crash")
    def crash():
        raise KeyError("Made Up Customer")

    reply = TestClient(app).get("/crash")
    assert reply.status_code == 500
    assert "KeyError at" in caplog.text
    assert "Made Up" not in caplog.text + reply.text


def test_the_docs_page_lists_every_route_and_loads_nothing(app):
    page = TestClient(app).get("/docs")
    assert all(f" {path}</h3>" in page.text for path in app.openapi()["paths"])
    assert not re.search(r"https?://|<script|<link|src=|url\(", page.text)
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_the_app_mounts_in_a_banks_own_with_its_own_login(app):
    app.state.authenticators.append(lambda request: request.cookies.get("sso") and Principal("ana", Role.ANALYST))
    host = FastAPI()
    host.mount("/rings", app)
    assert TestClient(host).get("/rings/v1/cases").status_code == 401
    assert TestClient(host, cookies={"sso": "yes"}).get("/rings/v1/cases").json()["total"] == 1
