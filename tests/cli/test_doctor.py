"""`awareness doctor`, on a service that is well and on ones that are not."""

import json
import shutil
from types import SimpleNamespace

import pytest
from django.utils import timezone

from awareness.cli import doctor
from awareness.core.models import FailedJob
from awareness.core.redis import redis_client
from memories.embedding import queue
from tests.support.databases import PASSWORD, External, query
from tests.support.server import Server, eventually, free_port


def examined(install, **variables):
    done = install.run("doctor", "--json", check=False, **variables)
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0 if report["ok"] else 1, "")
    assert PASSWORD not in done.stdout
    return report["checks"]


def given(verdict, checks):
    return {name for name, check in checks.items() if check["verdict"] == verdict}


def test_a_running_service_is_well(server):
    eventually(lambda: server.json("status")["health"]["workers"])
    lines = [line.split() for line in server.run("doctor").stdout.splitlines()]
    # The disk and the backlog depend on the machine, and on other tests.
    assert {words[1] for words in lines if words[0] == "ok"} >= {
        *("settings", "postgres", "pgvector", "jit", "durability", "schema"),
        *("encryption", "redis", "workers", "model", "public_url"),
    }


def test_with_everything_down_it_reports_and_makes_nothing(tmp_path):
    install = Server(tmp_path)
    checks = examined(
        install,
        AWARENESS_PUBLIC_URL=f"https://127.0.0.1:{free_port()}",
        AWARENESS_HSTS_SECONDS="0",
        # The library's complaint quotes the path, and so the password.
        AWARENESS_REDIS_URL=f"unix://{tmp_path}/{PASSWORD}?password={PASSWORD}",
        AWARENESS_EMBEDDING_MODEL=str(tmp_path / "no model"),
    )
    assert given("fail", checks) == {"postgres", "redis", "model", "public_url"}
    assert all(checks[name]["advice"] for name in given("fail", checks))
    assert "security.W004" in checks["deployment"]["detail"]
    assert not install.data.exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AWARENESS_RATE_LIMIT", "many"),
        ("AWARENESS_DATABASE_URL", f"postgres://127.0.0.1:{PASSWORD}/app"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, name, value):
    install = Server(tmp_path)
    checks = examined(install, **{name: value})
    assert name in checks["settings"]["detail"]
    assert set(checks) - given("skip", checks) == {"settings", "disk"}
    assert not install.data.exists()


def test_risky_servers_and_a_missing_migration_are_found(services, tmp_path):
    install = External(tmp_path, AWARENESS_PUBLIC_URL=f"http://127.0.0.1:{free_port()}")
    for setting in ("jit = on", "synchronous_commit = off"):
        query(install.database, f"ALTER DATABASE {install.name} SET {setting}")
    with redis_client() as redis:
        redis.config_set("maxmemory-policy", "allkeys-lru")
        try:
            checks = examined(install)
        finally:
            redis.config_set("maxmemory-policy", "noeviction")
    assert given("fail", checks) == {"durability", "schema", "workers", "public_url"}
    assert "synchronous_commit = on" in checks["durability"]["advice"]
    assert given("warn", checks) >= {"jit", "redis"}
    assert "awareness migrate" in checks["schema"]["advice"]
    assert install.tables() == []


def test_failed_work_and_a_full_disk_are_found(agent, monkeypatch):
    agent.record("It waits for its vector.")
    assert (doctor._backlog().verdict, doctor._jobs().verdict) == ("ok", "ok")
    queue.waiting().update(refusal="The endpoint answered 500.")
    assert "1 refused: The endpoint answered 500." in doctor._backlog().detail
    FailedJob.objects.create(name="memories.tasks.sweep", error="OSError", failed_at=timezone.now())
    assert (doctor._backlog().verdict, doctor._jobs().verdict) == ("warn", "warn")
    for free, verdict in {10**10: "ok", 10**9: "warn", 10**8: "fail"}.items():
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        assert doctor._disk().verdict == verdict
