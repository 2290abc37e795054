"""A secret is sent in each field of each write in turn, and must reach no table.

The writes are those of test_isolation.py, where a route with no case fails. The fields are those
of the inputs that a write is seen to parse, so a new one is tried without being listed here.
"""

import copy

import pytest
from django.db import transaction

from awareness.core.redis import redis_client
from awareness.protocol.fields import Input, Json, Object, Text
from tests.support.api import CARDS, rows_as_text, send, whole_database
from tests.support.furnishing import furnish
from tests.support.isolation_calls import (
    api_case,
    page_case,
    tables_open_for_writing,
    tool_case,
)
from tests.support.isolation_cases import API, MCP, MEMORY, SUPERMEMORY
from tests.support.page_cases import PAGES

# In lower case, which is how the search index and the names of pages would keep it.
VALUE = "q7zr2mxv9kpl4tn8byc1hsj5wd3fg6ae0uoi"
SECRET = f"ghp_{VALUE}"
NAMES = ["session_id", "user_id", "agent_role", "anything_else"]

INSIGHTS = {
    "knowledge_cards": {"summary": "x"},
    "risks": {"summary": "x"},
    "flags": {"summary": "x"},
    "action_items": {"title": "x"},
    "skills": {"name": "x", "methods": [{"description": "x"}], "trigger_conditions": [{}]},
    "entities": {"name": "x"},
    "relations": {"source": "x", "target": "y"},
}
IMPORTS = {
    "event": {"content": "x", "external_id": "x"},
    "turn": {"content": "Always use tabs.", "external_id": "x", "actor": "user"},
    "checkpoint": {"external_id": "x", "session_id": "talk"},
    "card": {"summary": "x", "external_id": "x"},
    "note": {"summary": "x", "external_id": "x", "key": "notes/x", "links": ["y"]},
    "commit": {"content": "x", "external_id": "x", "commit": "4be91c7"},
    "schedule": {"title": "x", "cron": "@daily"},
}
MORE = {
    ("POST", f"{MEMORY}/insights/submit"): [{name: [x]} for name, x in INSIGHTS.items()],
    ("POST", f"{MEMORY}/import"): [{"type": name, "records": [x]} for name, x in IMPORTS.items()],
    ("POST", f"{MEMORY}/content"): [
        {"events": [{"content": "x"}]},
        {"content": "x", "insights": {"turn_brief": {"text": "y"}}},
    ],
    ("POST", f"{MEMORY}/{CARDS}"): [{"summary": "x"}],
    ("POST", f"{MEMORY}/schedules"): [{"title": "x", "cron": "@daily"}],
    ("PATCH", f"{MEMORY}/insights/action-items/<task_id>"): [
        {"status": "blocked", "reason": "x", "handoff": {"summary": "x"}}
    ],
    ("POST", "api/v1/auth/device/init"): [{}],
    ("POST", "v3/documents/batch"): [{"documents": [{"content": "x"}]}],
}
READS = ("retrieve", "search", "profile", "list", "export", "chat", "detect-role", "<kind>", "file")
READING_TOOLS = ("recall", "lookup", "init", "forget", "prompt", "guide", "board", "workflow__")


def writes():
    """Each with a name, its body, and what makes a case of such a body."""
    for (method, route), bodies in [*API.items(), *SUPERMEMORY.items(), *MORE.items()]:
        path = route.replace("<tag>", "<memory_id>").replace("<namespace>", "<memory_id>")
        for body in bodies if method != "GET" and not route.endswith(READS) else ():
            yield f"{method} {route}", body, lambda x, m=method, p=path: api_case(m, p, x)
    for route in ("mcp", "mcp/lean"):
        for tool, variants in MCP[route].items():
            for body in () if tool.endswith(READING_TOOLS) else variants:
                yield f"{route} {tool}", body, lambda x, r=route, t=tool: tool_case(r, t, x)
    for route, forms in PAGES.items():
        for form in filter(None, forms):
            yield f"page {route}", form, lambda x, r=route: page_case(r, x)


def objects_in(body):
    if isinstance(body, dict):
        yield body
    for each in body.values() if isinstance(body, dict) else body if isinstance(body, list) else ():
        yield from objects_in(each)


def variations(body, fields):
    """The body with the secret in one place: a field of one of its objects, or a key."""
    for place, own in enumerate(objects_in(body)):
        changes = [{name: SECRET} for name in {*own, *NAMES, *fields}] + [{SECRET: "x"}]
        for name, field in fields.items():
            if isinstance(field, Json):
                changes.append({name: {SECRET: SECRET} if isinstance(field, Object) else [SECRET]})
        for change in changes:
            if "memory_id" not in change:
                varied = copy.deepcopy(body)
                list(objects_in(varied))[place].update(change)
                yield varied


@pytest.fixture
def parsed_fields(monkeypatch):
    fields, parse = {}, Input.parse.__func__

    def noting(cls, *args, **options):
        fields.update({name: x for name, x in cls.fields.items() if isinstance(x, Text | Json)})
        return parse(cls, *args, **options)

    monkeypatch.setattr(Input, "parse", classmethod(noting))
    return fields


def rows_after(case, agent, ids):
    with redis_client() as redis:
        redis.flushall()
    with transaction.atomic():
        assert case(agent, ids).status_code < 500
        rows = "\n".join(rows_as_text(tables_open_for_writing()))
        transaction.set_rollback(True)
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("front", ["POST", "PATCH", "PUT", "DELETE", "mcp ", "mcp/lean", "page"])
def test_no_field_of_any_write_stores_a_secret(agent, parsed_fields, front):
    agent.stay_signed_in()
    ids = furnish(agent, "own")
    agent.record("Let us move the invoices to cents.", session_id="talk", actor="user")
    leaks, redacted = [], 0
    for name, body, case_of in writes():
        if name.startswith(front) and body is not None:
            parsed_fields.clear()
            rows_after(case_of(body), agent, ids)
            for varied in variations(body, dict(parsed_fields)):
                rows = rows_after(case_of(varied), agent, ids).lower()
                leaks += [f"{name} {varied}"] if VALUE[:12] in rows else []
                redacted += "redacted" in rows
    assert not leaks, "\n".join(leaks)
    # The control: the secret did arrive.
    assert redacted


def test_nor_does_a_path_a_file_name_or_a_header(agent):
    agent.ok("PUT", f"pages/people/{SECRET}", {"content": "x"})
    agent.ok("POST", f"/ns/{SECRET}/document", {"content": "x", "id": SECRET})
    agent.ok("PATCH", f"/v3/container-tags/in-{SECRET}", {"entityContext": "x"})
    for path in (None, "/v3/documents/file"):
        assert agent.upload(f"notes-{SECRET}.md", b"x", path).status_code < 300
    call = {"name": "awareness_record", "arguments": {"content": "x", "memory_id": agent.memory_id}}
    message = {"id": 1, "method": "tools/call", "params": call}
    agent.ok("POST", "/mcp", message, X_Awareness_Agent_Role=SECRET, Idempotency_Key=SECRET)
    assert send("POST", "/api/v1/auth/device/init", {"device_name": SECRET}).status_code == 200
    assert VALUE[:12] not in whole_database().lower()
