import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from django.apps import apps
from django.db import OperationalError, connection, connections

from awareness.celery import app
from awareness.core import fairness
from awareness.core.postgres import base as postgres
from awareness.core.redis import redis_client
from awareness.core.tenancy import ScopeMissing, TenantModel
from memories.models import Event
from tests.support.api import send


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
    assert shared == {"User", "Workspace", "LoginLink", "DeviceGrant", "FailedJob"}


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


def test_bulk_work_waits_for_a_small_request_but_is_not_starved(monkeypatch):
    def bulk():
        with fairness.serving(fairness.BULK_BYTES + 1):
            done.extend(fairness.giving_way(range(3)))

    done = []
    with ThreadPoolExecutor(1) as pool:
        with fairness.serving(0):
            pool.submit(bulk).result(timeout=60)
            assert done == [0, 1, 2]
            monkeypatch.setattr(fairness, "_LONGEST_WAIT", 600)
            waiting = pool.submit(bulk)
            assert wait([waiting], timeout=0.2).not_done
        waiting.result(timeout=60)
    assert done == [0, 1, 2] * 2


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
