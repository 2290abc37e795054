"""The official MCP client, with the handshake and without."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.notes import PARAPHRASE, PROJECT_NOTES


@asynccontextmanager
async def connected(account, route, mode):
    headers = {"Authorization": f"Bearer {account.key}", "X-Awareness-Memory-Id": account.memory_id}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(account.url + route, http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("others", [0, 2])
def test_it_records_and_recalls_by_a_paraphrase(account, mode, version, others):
    note, question = PARAPHRASE

    async def session():
        async with connected(account, "/mcp", mode) as client:
            assert client.protocol_version == version
            assert len((await client.list_tools()).tools) == 14
            prompts = (await client.list_prompts()).prompts
            assert [each.name for each in prompts] == ["squad_lead", "squad_worker"]
            playbook = await client.get_prompt("squad_worker", {"role": "worker-{7}"})
            assert 'agent_role "worker-{7}"' in playbook.messages[0].content.text
            for content in [note, *PROJECT_NOTES[:others]]:
                await client.call_tool("awareness_record", {"content": content})
            account.wait_for_vectors()
            assert (await client.call_tool("awareness_recall", {"limit": "many"})).is_error
            return await client.call_tool("awareness_recall", {"query": question})

    first = json.loads(asyncio.run(session()).content[0].text)["results"][0]
    assert (first["content"], first["score"] >= 0.5) == (note, True)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_saves_a_card_and_finds_it_with_the_lean_tools(account, mode):
    note, question = PARAPHRASE

    async def session():
        async with connected(account, "/mcp/lean", mode) as client:
            assert len((await client.list_tools()).tools) == 6
            await client.call_tool("awareness_record", {"content": note, "category": "decision"})
            account.wait_for_vectors()
            assert (await client.call_tool("awareness_recall", {"limit": "many"})).is_error
            index = await client.call_tool("awareness_recall", {"query": question})
            _, card, category, *_ = index.content[0].text.splitlines()[1].split()
            return category, await client.call_tool("awareness_recall", {"ids": [card]})

    category, whole = asyncio.run(session())
    assert (category, whole.content[0].text.splitlines()[-1]) == ("decision", f"> {note}")
