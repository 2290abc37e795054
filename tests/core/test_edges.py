import tempfile
from functools import partial
from pathlib import Path
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import OperationalError, connection, connections

from awareness.celery import app
from awareness.core import fairness, rate_limits, sql
from awareness.core.errors import RateLimited
from awareness.core.postgres import base as postgres
from awareness.core.redis import redis_client
from awareness.core.tenancy import ScopeMissing, TenantModel
from awareness.core.tracing import Trace
from memories.models import Event
from tests.support.api import Agent, send


def test_a_forgotten_scope_raises():
    with pytest.raises(ScopeMissing):
        Event.objects.all()


def test_every_table_belongs_to_a_tenant_or_is_known_not_to():
    ours = [
        model
        for model in apps.get_models()
        if model._meta.app_label in ("accounts", "core", "memories")
    ]
    shared = {model.__name__ for model in ours if not issubclass(model, TenantModel)}
    assert shared == {
        "User",
        "Workspace",
        "LoginLink",
        "AccountEntry",
        "DeviceGrant",
        "FailedJob",
        "ActiveModel",
    }


def test_a_trace_id_is_echoed_or_made():
    assert send("GET", "/healthz", X_Trace_Id="abc-1")["X-Trace-Id"] == "abc-1"
    assert send("GET", "/healthz", X_Trace_Id="a b\r\nc")["X-Trace-Id"].isalnum()


def test_an_unknown_host_is_told_what_to_set():
    response = send("GET", "/api/v1/memories", Host="elsewhere.example")
    assert response.status_code == 403
    assert "AWARENESS_PUBLIC_URL" in response.json()["detail"]


def test_readiness_reports_each_part(agent, redis_down):
    assert send("GET", "/readyz").json() == {
        "status": "degraded",
        "database": True,
        "redis": False,
        "workers": False,
        "model": True,
    }


def test_the_openapi_document_has_the_routes():
    paths = send("GET", "/api/openapi.json").json()["paths"]
    assert "post" in paths["/api/v1/memories/{memory_id}/retrieve"]


def test_a_long_request_gives_way_but_never_within_a_transaction(transactional_db, monkeypatch):
    monkeypatch.setattr(fairness, "WORK_SECONDS", 0)
    agent, in_transaction = Agent.in_new_workspace("owner@example.com"), []
    trace = Trace("t", next_turn=lambda: in_transaction.append(connection.in_atomic_block))
    monkeypatch.setattr(Trace, "begin", lambda given: trace)
    agent.record_all(f"note {n}" for n in range(60))
    records = [{"content": "x", "external_id": str(n)} for n in range(60)]
    agent.ok("POST", "import", {"type": "event", "records": records})
    assert set(in_transaction) == {False}


def test_programs_get_the_security_headers_and_the_redirect_of_pages(agent, settings):
    def guards(response):
        names = ("X-Content-Type-Options", "X-Frame-Options", "Referrer-Policy")
        return [response[name] for name in (*names, "Strict-Transport-Security")]

    settings.SECURE_SSL_REDIRECT, settings.SECURE_HSTS_SECONDS = True, 60
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    page = send("GET", "/accounts/login/")
    for path in ("/api/v1/memories", "/api/v1/nothing", "/mcp", "/v3/settings"):
        assert guards(agent.send("GET", path)) == guards(page)
        assert agent.send("GET", path, X_Forwarded_Proto="http").status_code == 301


def test_a_large_rate_limit_is_exact_though_it_is_drawn_in_batches(clean):
    spend = partial(rate_limits.spend, str(uuid4()), limit=1005, seconds=600, what="tries")
    for _ in range(1005):
        spend()
    with pytest.raises(RateLimited):
        spend()


def test_a_connection_that_postgres_has_ended_is_not_lent_again(db):
    database = connections["own"] = postgres.DatabaseWrapper(connection.settings_dict, "own")
    for _ in range(3):
        (process,) = database.cursor().execute("SELECT pg_backend_pid()").fetchone()
        database.close()
        assert sql.run("SELECT pg_terminate_backend(%s, 60000)", [process]) == [(True,)]
    database.close_pool()
    del connections["own"]


def test_in_an_outage_no_request_waits_for_the_pool(db, monkeypatch):
    monkeypatch.setattr(postgres, "_next_probe", None)
    monkeypatch.setattr(postgres, "PROBE_EVERY_SECONDS", 600)
    # Not tmp_path, which is too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "s")
        database = postgres.DatabaseWrapper({**connection.settings_dict, "HOST": str(home)}, "own")
        connections["own"] = database
        with pytest.raises(OperationalError):
            database.cursor()
        home.symlink_to(connection.settings_dict["HOST"])
        with pytest.raises(OperationalError, match="unavailable"):
            database.cursor()
        assert database.pool.closed

        postgres._next_probe = 0
        assert database.cursor().execute("SELECT 1").fetchone() == (1,)
        database.close()
        database.close_pool()
        del connections["own"]


def test_a_closing_connection_does_not_go_back_to_redis_with_a_message(clean):
    with app.connection_for_read() as broker:
        queue = broker.SimpleQueue("in-hand")
        queue.put("wake up")
        assert queue.get(timeout=60).payload == "wake up"
    with redis_client() as redis:
        assert redis.llen("in-hand") == 0
