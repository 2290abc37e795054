import random

import pytest

from awareness.core import limits
from tests.support.api import embed_everything

EVENTS = "/api/v1/mcp/events"


@pytest.mark.parametrize("bad", ["\0", "\ud83d"], ids=["nul", "surrogate"])
def test_unstorable_characters_are_cleaned_stored_and_findable(agent, bad):
    agent.record(
        f"zebra{bad} crossing",
        title=f"giraffe{bad}",
        tags=[f"okapi{bad}"],
        session_id=f"s{bad}",
        metadata={f"key{bad}": f"value{bad}"},
    )
    embed_everything()
    for word in ("zebra", "giraffe", "okapi"):
        (hit,) = agent.recall(f"{word}{bad}", metadata_filter={f"key{bad}": f"value{bad}"})
        assert hit["content"] == "zebra\ufffd crossing"


@pytest.mark.parametrize("bad", ["%00", "%ED%A0%BD", "%FF"])
def test_unstorable_characters_in_a_url(agent, bad):
    agent.record("zebra crossing")
    assert "zebra" in agent.ok("GET", f"context?query=zebra{bad}")["rendered_context"]
    assert agent.contents(f"session_id={bad}") == []
    assert agent.send("GET", f"content/{bad}").status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "names"),
    [
        (EVENTS, "{", 400, "body"),
        (EVENTS, b"\xff\xfe\xfd", 400, "body"),
        (EVENTS, "[]", 400, "body"),
        (EVENTS, '{"content": "x", "weight": NaN}', 400, "weight"),
        (EVENTS, '{"content": "x", "weight": 1e999}', 400, "weight"),
        (EVENTS, '{"content": "x", "n": ' + "9" * 5000 + "}", 400, "body"),
        (EVENTS, '{"content": ' + "[" * 40 + "]" * 40 + "}", 400, "content"),
        (EVENTS, "[" * 100_000, 400, "body"),
        (EVENTS, {"events": 7}, 400, "events"),
        (
            EVENTS,
            {"events": ["fine", {"content": "x", "timestamp": "soon"}]},
            400,
            "events[1].timestamp",
        ),
        (
            EVENTS,
            {"events": ["fine", {"text": "x", "content": "x", "actor": []}]},
            400,
            "events[1].actor",
        ),
        (EVENTS, {"content": "x", "timestamp": "0001-01-01T00:00:00+10:00"}, 400, "timestamp"),
        (EVENTS, {"content": "x", "session_id": "s" * 256}, 400, "session_id"),
        (EVENTS, {"content": "x", "tags": {"a": 1}}, 400, "tags"),
        (EVENTS, {"content": "x", "metadata": [1]}, 400, "metadata"),
        (EVENTS, {"content": "x", "blob": "y" * 20_000}, 413, "metadata"),
        (EVENTS, {"content": "é" * (limits.CONTENT_BYTES // 2 + 1)}, 413, "content"),
        (EVENTS, {"events": ["x"] * 5001}, 413, "events"),
        (EVENTS, {"content": "x", "memory_id": "nonsense"}, 404, "memory_id"),
        ("content", {}, 400, "content"),
        ("retrieve", {"query": ["x"]}, 400, "query"),
        ("retrieve", {"query": "x", "custom_kwargs": {"limit": "many"}}, 400, "limit"),
        ("retrieve", {"query": "x", "token_budget": 3}, 400, "token_budget"),
        ("retrieve", {"query": "x", "fusion": "magic"}, 400, "fusion"),
        (
            "retrieve",
            {"query": "x", "metadata_filter": {"a": {"$gt": 1}}},
            400,
            "metadata_filter.a",
        ),
        ("/api/v1/memories", {"name": " "}, 400, "name"),
        ("/api/v1/apikeys", {"expires_at": "2001-01-01"}, 400, "expires_at"),
        ("/api/v1/auth/device/poll", {}, 400, "device_code"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_field_and_stores_nothing(agent, path, body, status, names):
    response = agent.send("POST", path, body)
    reply = response.json()
    assert response.status_code == status
    assert reply["detail"].startswith(f"{names}: ")
    assert reply["error"]["message"] == reply["detail"]
    assert agent.contents() == []


def test_input_at_the_limits_is_taken(agent):
    noise = random.Random(1)
    label = "".join(chr(noise.randrange(0x20000, 0x2A000)) for _ in range(limits.LABEL_CHARS))
    content = noise.randbytes(limits.CONTENT_BYTES // 2).hex()
    event = agent.record(content, session_id=label, external_id=label, tags=[label])["id"]
    assert agent.ok("GET", f"content/{event}")["content"] == content
    assert agent.record_all(f"note {n}" for n in range(5000))["written"] == 5000


def test_wrong_routes_and_methods_get_json(agent):
    for method, path, status in [
        ("GET", "/api/v1/nothing", 404),
        ("GET", "/api/v1/memories/", 404),
        ("PUT", "/api/v1/memories", 405),
        ("GET", "/mcp", 405),
    ]:
        response = agent.send(method, path, Accept="text/html")
        assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_an_unknown_client_address_is_refused_in_the_usual_shape(agent, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 2
    response = agent.send("POST", "/api/v1/auth/device/init", {}, X_Forwarded_For="nonsense, x")
    assert (response.status_code, response.json()["error"]["code"]) == (403, "PERMISSION_DENIED")
