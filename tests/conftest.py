"""Tests run on a real Postgres and Valkey, which the run starts for itself."""

import gc
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection

from awareness.core import redis
from awareness.runtime.embedded import backing_services
from memories.embedding import loader
from tests.support import template
from tests.support.api import Agent
from tests.support.server import Server

pytest_plugins = ["tests.tenancy.plugin"]

# `make test-slow` runs the tests in these, and those that Hypothesis drives or that need npm. Any
# other test that starts a service of its own, waits for beat, kills a process or downloads is
# marked by itself.
SLOW = [
    Path(__file__).parent / name
    for name in (
        # Hosts, real or played by a test, and browsers.
        "browser",
        "clients/test_node_clients.py",
        "hosts/test_hooks.py",
        "hosts/test_hooks_and_code.py",
        "hosts/test_install.py",
        "hosts/test_real_hosts.py",
        # Services that are installed, started and broken.
        "faults",
        "runtime/test_install.py",
        "runtime/test_local_mode.py",
        # Commands, each of which starts Python and Django anew.
        "cli",
        "worker/test_git.py",
        "worker/test_kills.py",
        "worker/test_verdicts.py",
        # Migrations from an earlier schema.
        "squads/test_migration.py",
        # Fuzzing.
        "api/test_any_body.py",
        "api/test_openapi.py",
        "knowledge/test_odd_input.py",
        "squads/test_model.py",
    )
]


def is_slow(path):
    return any(map(path.is_relative_to, SLOW))


def pytest_ignore_collect(collection_path, config):
    """Only importing the slow tests takes seconds."""
    return (config.option.markexpr == "not slow" and is_slow(collection_path)) or None


def pytest_itemcollected(item):
    is_fuzzed = getattr(item.function, "is_hypothesis_test", False)
    if is_slow(item.path) or is_fuzzed or "node_modules" in item.fixturenames:
        item.add_marker("slow")
    # Under `make test`, one process starts the shared server, and a file's fixtures are made once.
    group = "server" if "server" in item.fixturenames else item.nodeid.partition("::")[0]
    item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """The tests and the modules last to the end, so the collector need not look through them."""
    gc.freeze()


@pytest.fixture(scope="session")
def services():
    loader.ensure_downloaded()
    template.copy_to(settings.DATA.path)
    with backing_services(settings.DATA):
        yield


@pytest.fixture(scope="session")
def django_db_setup(services):
    """In place of pytest-django's: the run's own database is migrated already."""
    yield
    connection.close()
    connection.close_pool()


@pytest.fixture
def clean(db):
    with redis.redis_client() as client:
        client.flushall()


@pytest.fixture
def agent(clean):
    """The owner of a workspace, with a key to all of it."""
    return Agent.in_new_workspace("owner@example.com")


@pytest.fixture
def outsider(clean):
    return Agent.in_new_workspace("outsider@example.com")


@pytest.fixture
def redis_down(settings, tmp_path, monkeypatch, clean):
    settings.REDIS_URL = f"unix://{tmp_path}/none"
    monkeypatch.setattr(redis, "_paused_until", 0.0)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One running service, for the tests that leave it as they found it."""
    with template.migrated(Server(tmp_path_factory.mktemp("server")), durable=True) as running:
        yield running


@pytest.fixture
def account(server):
    """A fresh memory on the running service."""
    return server.first_account().new_memory()


@pytest.fixture(scope="session")
def second_web(server):
    """The address of another web process of the same service."""
    with server.another_web_process() as url:
        yield url
