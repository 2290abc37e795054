import json

import jsonschema
import pytest

from tests.support.api import send, tool_call, tool_result


def rpc(agent, method, **params):
    return agent.ok("POST", "/mcp", {"jsonrpc": "2.0", "id": 7, "method": method, "params": params})


def test_a_bare_call_on_the_keyless_route_records_and_recalls(agent):
    url = f"/k/{agent.token().key}/localhost/mcp"
    agent.new_memory()
    send("POST", url, tool_call("awareness_record", content="Chose SQLite.\nIt is small."))
    response = send("POST", url, tool_call("awareness_recall", semantic_query="sqlite"))
    assert (response["Content-Type"], b"\n" in response.content) == ("application/json", False)
    assert tool_result(response.json())["results"][0]["content"] == "Chose SQLite.\nIt is small."


def test_the_memory_comes_from_the_argument_then_the_header_then_the_key(agent):
    by_header, by_argument = agent.new_memory(), agent.new_memory()
    holder = agent.narrowed(default_memory_id=agent.memory_id)
    headers = {"X-Awareness-Memory-Id": by_header.memory_id, "X-Awareness-Agent-Role": "lead"}
    holder.ok("POST", "/mcp", tool_call("awareness_record", content="key"))
    holder.ok("POST", "/mcp", tool_call("awareness_record", content="header"), **headers)
    call = tool_call("awareness_record", content="argument", memory_id=by_argument.memory_id)
    holder.ok("POST", "/mcp", call, **headers)
    assert [each.contents() for each in (agent, by_header, by_argument)] == [
        ["key"],
        ["header"],
        ["argument"],
    ]
    assert by_header.ok("GET", "content")[0]["agent_role"] == "lead"


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2025-03-26", "2025-03-26"), ("1999", "2025-11-25")]
)
def test_the_handshake_agrees_on_a_version(agent, asked, agreed):
    assert rpc(agent, "initialize", protocolVersion=asked)["result"]["protocolVersion"] == agreed


def test_the_protocols_edges(agent):
    assert rpc(agent, "ping") == {"jsonrpc": "2.0", "id": 7, "result": {}}
    assert rpc(agent, "nothing")["error"]["code"] == -32601
    assert rpc(agent, "tools/call", name="nothing")["error"]["code"] == -32602
    notified = agent.send("POST", "/mcp", {"method": "notifications/initialized"})
    assert (notified.status_code, notified.content) == (202, b"")
    for body, code in [("{", -32700), ("[]", -32600), ("7", -32600)]:
        response = agent.send("POST", "/mcp", body)
        assert (response.status_code, response.json()["error"]["code"]) == (400, code)
    batch = agent.ok("POST", "/mcp", [{"id": n, "method": "ping"} for n in (1, 2)])
    assert [reply["id"] for reply in batch] == [1, 2]


def test_a_refusal_is_a_tool_error_that_the_model_can_read(agent):
    reply = agent.narrowed(access="read").ok(
        "POST", "/mcp", tool_call("awareness_record", content="x")
    )
    assert reply["result"]["isError"]
    assert "read-only" in tool_result(reply)["error"]


def test_schemas_are_valid_and_take_json_inside_strings(agent):
    schemas = {
        tool["name"]: tool["inputSchema"] for tool in rpc(agent, "tools/list")["result"]["tools"]
    }
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    arguments = {"items": json.dumps(["one", {"content": "two", "tags": ["b"]}]), "tags": '["a"]'}
    jsonschema.validate(arguments, schemas["awareness_record"])
    assert agent.tool("awareness_record", action="remember_batch", **arguments)["count"] == 2
    assert [(e["content"], e["tags"], e["metadata"]) for e in agent.ok("GET", "content")] == [
        ("two", ["b"], {}),
        ("one", ["a"], {}),
    ]


def test_a_session_from_init_to_lookup(agent):
    session = agent.tool("awareness_init", source="test")["session_id"]
    agent.tool("awareness_record", content=["Chose SQLite.", "Tests pass."], session_id=session)

    def looked_up(**arguments):
        return [event["content"] for event in agent.tool("awareness_lookup", **arguments)["events"]]

    assert looked_up(type="timeline") == ["Tests pass.", "Chose SQLite."]
    assert looked_up(type="session_history", session_id=session) == ["Chose SQLite.", "Tests pass."]
    assert agent.tool("awareness_lookup", type="session_history")["sessions"][0]["event_count"] == 2
    started = agent.tool("awareness_init", query="sqlite")
    assert started["recent_sessions"][0]["session_id"] == session
    assert "Chose SQLite." in started["rendered_context"]
