"""Finding the server that can write. tests/faults/test_pods.py does so through real failovers."""

import socket
from contextlib import closing, contextmanager
from uuid import uuid4

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, connections

from awareness.core.postgres import connections as driver
from awareness.core.postgres.base import DatabaseWrapper
from awareness.runtime import database_url
from tests.support.databases import query


@pytest.mark.parametrize(
    ("rest", "host", "port", "wanted"),
    [
        ("a/app", "a", "", None),
        ("%2Frun%2Fpg:5433/app", "/run/pg", 5433, None),
        ("a,b/app", "a,b", "5432,5432", "read-write"),
        ("a,b:5433/app", "a,b", "5432,5433", "read-write"),
        ("a:1, b:2,/app", "a,b", "1,2", "read-write"),
        ("[::1]:1,[::1]/app", "::1,::1", "1,5432", "read-write"),
        ("a,b/app?target_session_attrs=primary", "a,b", "5432,5432", "primary"),
        ("/app?host=a,b", "", "", "read-write"),
    ],
)
def test_a_url_may_name_several_servers(monkeypatch, rest, host, port, wanted):
    monkeypatch.setenv("AWARENESS_DATABASE_URL", f"postgres://app:p,a@s%2Fs@{rest}")
    found = database_url.read(default="")
    assert (found["USER"], found["PASSWORD"], found["NAME"]) == ("app", "p,a@s/s", "app")
    assert (found["HOST"], found["PORT"]) == (host, port)
    assert found["OPTIONS"].get("target_session_attrs") == wanted


def test_a_wrong_port_of_any_server_is_refused(monkeypatch):
    monkeypatch.setenv("AWARENESS_DATABASE_URL", "postgres://app@a:1,b:x/app")
    with pytest.raises(ImproperlyConfigured, match="AWARENESS_DATABASE_URL"):
        database_url.read(default="")


def test_a_host_that_has_vanished_is_waited_for_only_once(db, monkeypatch):
    monkeypatch.setattr(driver, "_last_reached", {})
    params = connection.get_connection_params()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        params["host"] = f"127.0.0.1,{params['host']}"
        params["port"] = f"{silent.getsockname()[1]},{params['port']}"
        for _ in range(3):
            driver.Connection.connect(**params | {"connect_timeout": 2}).close()
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@contextmanager
def pool_of(role):
    own = connections["own"] = DatabaseWrapper({**connection.settings_dict, "USER": role}, "own")
    try:
        yield own
    finally:
        own.close_pool()
        del connections["own"]


def test_a_read_only_connection_is_given_up_for_one_that_can_write(db, monkeypatch):
    def is_read_only():
        with closing(pool):
            return pool.cursor().execute("SHOW transaction_read_only").fetchone() == ("on",)

    # Its sessions stay read-only after the reset, as those of a former primary do.
    role, home = f"role_{uuid4().hex}", settings.DATA.database_url
    query(home, f"CREATE ROLE {role} LOGIN")
    query(home, f"ALTER ROLE {role} SET default_transaction_read_only = on")
    with pool_of(role) as pool:
        assert is_read_only()
        query(home, f"ALTER ROLE {role} RESET ALL")
        monkeypatch.setattr(driver, "READ_ONLY_SECONDS", 0)
        assert not is_read_only()
