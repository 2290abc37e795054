"""Fails a test during which the product sent a statement that does not name its workspace.

It watches psycopg itself, so it sees every thread and every way of sending SQL in this process.
What a test sends by itself is not judged, and nor is what a migration sends.
"""

import re
import sys
from functools import cache, wraps
from pathlib import Path

import psycopg
import pytest
from pglast.parser import ParseError

from awareness.core.tenancy import ACROSS_TENANTS
from tests.tenancy import exceptions, scoping

CHECKOUT = f"{Path(__file__).parents[2]}/"
PRODUCT = ("awareness/", "billing/", "memories/", "squads/")
HANDLE = "memories/handle.py"
# These send statements on behalf of their callers.
PLUMBING = (
    HANDLE,
    "awareness/core/sql.py",
    "awareness/core/tenancy.py",
    "awareness/core/postgres/",
)
_OF_A_MEMORY = ("memories_", "squads_")
_FRONT_END = re.compile(r"awareness/(api|mcp|dashboard|supermemory(?!/store/))/")
_WRITES = re.compile(r"\b(INSERT INTO|DELETE FROM|UPDATE \S+( \w+)? SET)\b")
DELETERS = ("memories/events/deletion.py", "memories/events/purging.py")
_DELETES_WORDS = re.compile(
    r'DELETE FROM "?(memories_(memory|event|card|cardversion|skill|entity|relation|contribution)'
    r"|squads_(task|entry|schedule))\b"
)
_SENDERS = {
    psycopg.Cursor: ("execute", "executemany", "stream", "copy"),
    psycopg.ServerCursor: ("execute",),
}

# Each as where it was sent from, what is wrong, and the statement.
violations = []


@pytest.fixture(scope="session", autouse=True)
def watch_statements():
    with pytest.MonkeyPatch.context() as patch:
        for cursor, methods in _SENDERS.items():
            for name in methods:
                patch.setattr(cursor, name, _watched(getattr(cursor, name)))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    result = yield
    fail_on_violations()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    result = yield
    fail_on_violations()
    return result


def fail_on_violations():
    found = dict.fromkeys(violations)
    violations.clear()
    if found:
        pytest.fail("\n\n".join(f"{at}: {fault}\n{sql}" for at, fault, sql in found), pytrace=False)


def _watched(send):
    @wraps(send)
    def watched(cursor, query, *arguments, **options):
        text = query.decode() if isinstance(query, bytes) else query
        _judge(text if isinstance(text, str) else text.as_string(cursor), sys._getframe(1))
        return send(cursor, query, *arguments, **options)

    return watched


def _judge(sql, frame):
    if ACROSS_TENANTS in sql or not _any_tenant_table().search(sql):
        return
    if not (passed := _path_from_product(frame)):
        return
    sender = passed[-1]
    if _file(sender) == exceptions.RESTORE:
        return
    fault, on_a_memory = _read(sql)
    if not fault and on_a_memory and not any(map(_is_a_door, passed)):
        fault = "Raw SQL on a memory's tables must go through the memory's handle."
    if not fault and _FRONT_END.match(_file(sender)) and _WRITES.search(sql):
        fault = "A front end must not change rows itself. Call an operation that others can share."
    if not fault and _DELETES_WORDS.search(sql) and _file(sender) not in DELETERS:
        fault = f"Delete through {DELETERS[0]}, which leaves tombstones and drops kept replies."
    if fault:
        violations.append((f"{_file(sender)}:{sender.f_lineno}", fault, sql))


@cache
def _any_tenant_table():
    return re.compile("|".join(scoping.tenant_tables()))


@cache
def _read(sql):
    """What is wrong with it, if anything, and whether it uses a memory's tables."""
    try:
        reading = scoping.read(sql)
    except ParseError as error:
        return f"It could not be checked: {error}.", False
    fault = reading.untied and f"No workspace is named for {', '.join(sorted(reading.untied))}."
    return fault, any(x.startswith(_OF_A_MEMORY) for x in reading.used - {"memories_memory"})


def _path_from_product(frame):
    """The frames from here up to the product's line that sent it, if the product did."""
    # A test may have put a wrapper of its own between Django's cursor and psycopg's.
    if _file(frame).endswith("django/db/backends/utils.py"):
        while frame.f_code.co_name != "_execute_with_wrappers":
            frame = frame.f_back
    passed = []
    while frame:
        passed.append(frame)
        file = _file(frame)
        if file.startswith("tests/") or "/migrations/" in file:
            return None
        if file.startswith(PRODUCT) and not file.startswith(PLUMBING):
            return passed
        frame = frame.f_back
    return None


def _is_a_door(frame):
    return _file(frame).endswith((HANDLE, "django/db/models/sql/compiler.py"))


def _file(frame):
    return frame.f_code.co_filename.removeprefix(CHECKOUT)
