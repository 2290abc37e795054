"""`awareness mcp`, under the official client."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from tests.support.server import AWARENESS, free_port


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
