"""`awareness mcp`, under the official client."""

import asyncio
import json
import time

import pytest
from mcp import Client, StdioServerParameters

from tests.support.mcp import NEWEST, VERSION, stateless
from tests.support.server import AWARENESS, free_port
from tests.support.stand_in import StandIn


def use(user, folder, *calls):
    """The names of the tools, and the result of each call."""

    async def run():
        arguments = ["mcp", "--project", str(folder), "--data-dir", str(user.data)]
        program = StdioServerParameters(
            command=AWARENESS, args=arguments, env={"HOME": str(user.home)}
        )
        async with Client(program) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            return names, [await client.call_tool(*call) for call in calls]

    return asyncio.run(run())


def test_it_serves_the_lean_tools_on_the_projects_own_memory(user, shop):
    record = ("awareness_record", {"content": "The staging queue is called marmalade."})
    recall = ("awareness_recall", {"query": "staging queue"})
    names, (_, found) = use(user, shop.folder, record, recall)
    assert len(names) == 6 and "marmalade" in found.content[0].text
    assert "marmalade" not in use(user, user.project("blog").folder, recall)[1][0].content[0].text
    assert use(user, user.repository("never-connected")) == ([], [])

    user.point_at(f"http://127.0.0.1:{free_port()}")
    offered, (failed,) = use(user, shop.folder, recall)
    assert offered == names
    assert failed.is_error and "Cannot reach" in failed.content[0].text


def test_it_waits_for_a_busy_server_when_it_knows_no_tools_to_offer_instead(user, shop):
    class Busy(StandIn):
        def answer(self, method, path, message):
            time.sleep(3)
            return user.account.call(method, user.account.url + path, message)

    with Busy() as busy:
        user.point_at(busy.url)
        printed = user.run(shop.folder, "mcp", stdin=b'{"id":1,"method":"tools/list"}').stdout
    assert len(json.loads(printed)["result"]["tools"]) == 6


def test_a_bad_line_gets_an_error_and_stops_nothing(user, shop):
    lines = [
        b"{cut",
        b"7",
        b"",
        b'{"method":"notifications/initialized"}',
        b'{"id":"a","method":"ping"}',
    ]
    printed = user.run(shop.folder, "mcp", stdin=b"\n".join(lines)).stdout
    replies = sorted(map(json.loads, printed.splitlines()), key=lambda reply: str(reply["id"]))
    assert [(x["id"], "error" in x) for x in replies] == [(None, True), (None, True), ("a", False)]


@pytest.mark.parametrize("has_memory", [True, False])
def test_it_keeps_to_each_revision_with_a_server_or_without(user, shop, has_memory):
    def request(name, method, /, **params):
        return {"jsonrpc": "2.0", "id": name, "method": method, "params": params}

    sent = [
        stateless(request("discover", "server/discover")),
        stateless(request("list", "tools/list")),
        stateless(request("call", "tools/call", name="awareness_recall")),
        stateless(request("future", "server/discover"), "2099-01-01"),
        request("half", "tools/list", _meta={VERSION: NEWEST}),
        stateless(request("removed", "ping")),
        request("unknown", "nothing"),
        {"jsonrpc": "2.0", "id": "no method"},
        request(None, "ping"),
        request("hello", "initialize", protocolVersion="2099-01-01"),
        [request(1, "ping"), {"method": "notifications/initialized"}, request(2, "ping")],
    ]
    folder = shop.folder if has_memory else user.repository("never-connected")
    printed = user.run(folder, "mcp", stdin="\n".join(map(json.dumps, sent)).encode()).stdout
    lines = [*map(json.loads, printed.splitlines())]
    assert [[each["id"] for each in x] for x in lines if isinstance(x, list)] == [[1, 2]]
    replies = {x["id"]: x for x in lines if isinstance(x, dict)}
    assert {name: x["error"]["code"] for name, x in replies.items() if "error" in x} == {
        "future": -32022,
        "half": -32602,
        "removed": -32601,
        "unknown": -32601,
        "no method": -32600,
        None: -32600,
    }
    discovered, listed, called = (replies[x]["result"] for x in ("discover", "list", "call"))
    assert discovered["supportedVersions"] == replies["future"]["error"]["data"]["supported"]
    assert (listed["ttlMs"], len(listed["tools"])) == (0, 6 if has_memory else 0)
    assert all(x["resultType"] == "complete" and x["_meta"] for x in (discovered, listed, called))
    assert replies["hello"]["result"]["protocolVersion"] == "2025-11-25"
