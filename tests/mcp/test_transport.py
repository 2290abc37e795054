"""The transport's rules, which hold for a client that names its protocol version."""

import base64
from functools import partial

import pytest
from django.core.exceptions import ImproperlyConfigured

from awareness.runtime import environment
from tests.support.api import send, tool_call
from tests.support.mcp import CAPABILITIES, NEWEST, VERSION, stateless

RECORD = tool_call("awareness_record", content="Chose SQLite.")
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
OLDER = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


def without(mapping, name):
    return {x: y for x, y in mapping.items() if x != name}


def encoded(name):
    return f"=?base64?{base64.b64encode(name.encode()).decode()}?="


@pytest.fixture(params=["/mcp", "/mcp/lean"])
def post(request, agent):
    """With the headers that the newest revision asks for, unless they are replaced or None."""

    def post(body, **replaced):
        message = body[0] if isinstance(body, list) else body
        method, name = message["method"], message.get("params", {}).get("name")
        headers = {"MCP_Protocol_Version": NEWEST, "Mcp_Method": method, "Mcp_Name": name}
        sent = {x: y for x, y in (headers | replaced).items() if y is not None}
        return agent.send("POST", request.param, body, **sent)

    return post


def outcome(response):
    return response.status_code, response.json().get("error", {}).get("code")


def test_a_sound_request_is_answered_and_the_server_names_itself(agent, post):
    for name in ("awareness_record", encoded("awareness_record")):
        result = post(stateless(RECORD), Mcp_Name=name).json()["result"]
        assert (result["resultType"], result["isError"]) == ("complete", False)
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "awareness-server"
    assert agent.contents() == ["Chose SQLite."]


def test_headers_must_agree_with_the_body(agent, post):
    for wrong in [
        *({"MCP_Protocol_Version": x} for x in ("2025-11-25", "1999", f"{NEWEST},{NEWEST}")),
        *({"Mcp_Method": x} for x in (None, "tools/list", "TOOLS/CALL")),
        *({"Mcp_Name": x} for x in (None, "awareness_recall", encoded("awareness_recall"))),
        *({"Mcp_Name": x} for x in ("=?base64?!?=", "=?base64?/w==?=", "=?base64?é?=")),
    ]:
        response = post(stateless(RECORD), **wrong)
        assert (*outcome(response), response.json()["id"]) == (400, -32020, 1), wrong
    older = post(RECORD, MCP_Protocol_Version="2025-11-25", Mcp_Name="awareness_recall")
    assert outcome(older) == (400, -32020)
    assert agent.contents() == []


def test_an_unknown_version_is_told_the_known_ones(post):
    for body in (LIST, stateless(LIST, "2099-01-01"), without(LIST, "id")):
        response = post(body, MCP_Protocol_Version="2099-01-01")
        assert outcome(response) == (400, -32022)
        told = response.json()["error"]["data"]
        assert told == {"supported": [*OLDER, NEWEST], "requested": "2099-01-01"}


def test_the_newest_revision_needs_its_meta(post):
    for meta in (None, [], {}, {VERSION: NEWEST}, {CAPABILITIES: {}}):
        assert outcome(post(LIST | {"params": {"_meta": meta}})) == (400, -32602)
    assert outcome(post(LIST)) == (400, -32602)


def test_a_malformed_message_is_refused(agent, post):
    sound = stateless(RECORD)
    ids = (sound | {"id": each} for each in (None, 1.5, True, {}))
    for body in (*ids, without(sound, "jsonrpc"), [sound]):
        assert outcome(post(body)) == (400, -32600)
    assert agent.contents() == []


def test_an_unknown_method_is_404_only_in_the_newest_revision(post):
    for method in ("nothing", "initialize", "ping", "resources/list", "notifications/initialized"):
        assert outcome(post(stateless(LIST | {"method": method}))) == (404, -32601)
    older = post(LIST | {"method": "nothing"}, MCP_Protocol_Version="2025-11-25")
    assert outcome(older) == (200, -32601)
    assert outcome(post(stateless(tool_call("nothing")))) == (200, -32602)
    assert outcome(post(stateless(LIST | {"params": {"cursor": "next"}}))) == (200, -32602)


def test_a_message_with_no_id_is_accepted_and_calls_no_tool(agent, post):
    for version in (NEWEST, "2025-06-18"):
        response = post(without(RECORD, "id"), MCP_Protocol_Version=version)
        assert (response.status_code, response.content) == (202, b"")
    assert agent.contents() == []


def test_older_and_bare_clients_need_none_of_it(post):
    bare = partial(post, MCP_Protocol_Version=None, Mcp_Method=None, Mcp_Name=None)
    replies = [bare(LIST, MCP_Protocol_Version=each) for each in OLDER]
    # The last is what a bridge passes on for a host on standard streams.
    replies += [bare(each) for each in (LIST, {"method": "tools/list"}, stateless(LIST))]
    assert all(reply.json()["result"]["tools"] for reply in replies)
    assert len(bare([LIST, LIST | {"id": 2}], MCP_Protocol_Version="2025-03-26").json()) == 2


def test_a_foreign_origin_is_refused_before_anything_else(agent, post, settings):
    settings.PUBLIC_URL, settings.MCP_ORIGINS = "https://memory.example", ["app://Desktop"]
    for origin in ("https://site.example", "http://testserver:3000", "null", ""):
        assert post(stateless(RECORD), Origin=origin).status_code == 403
        for method, path in [("GET", "/mcp"), ("POST", f"/k/{agent.token().key}/localhost/mcp")]:
            assert send(method, path, RECORD, Origin=origin).status_code == 403
    assert agent.contents() == []
    for origin in ("http://testserver", "https://memory.example", "app://desktop"):
        assert post(stateless(LIST), Origin=origin).status_code == 200


def test_a_kept_reply_is_not_given_to_a_request_that_breaks_the_rules(post):
    retry = partial(post, stateless(RECORD), Idempotency_Key="once")
    assert retry().json() == retry().json()
    assert retry(Origin="https://site.example").status_code == 403
    assert outcome(retry(Mcp_Name="awareness_recall")) == (400, -32020)
    assert post(without(RECORD, "id"), Idempotency_Key="once").status_code == 202


def test_origins_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("AWARENESS_MCP_ORIGINS", " https://a.example/, ,http://[::1]:6274 ")
    assert environment.origins("MCP_ORIGINS") == ["https://a.example", "http://[::1]:6274"]
    for wrong in ("*", "a.example", "https://a.example/mcp"):
        monkeypatch.setenv("AWARENESS_MCP_ORIGINS", wrong)
        with pytest.raises(ImproperlyConfigured, match="AWARENESS_MCP_ORIGINS must list origins"):
            environment.origins("MCP_ORIGINS")
