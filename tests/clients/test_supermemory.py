"""Supermemory's own SDKs and plugin, each pointed at loopback."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx
import pytest
from supermemory import NotFoundError, Supermemory

from awareness.protocol.client_settings import supermemory_snippets
from tests.support.programs import need

HERE = Path(__file__).parent
NOTE = "The proxy listens on port 8443."


def test_the_sdk_with_strict_validation(account):
    sdk = Supermemory(
        base_url=account.url,
        api_key=account.key,
        http_client=httpx.Client(trust_env=False),
        _strict_response_validation=True,
    )
    tag = {"container_tag": account.memory_id}
    added = sdk.add(content=NOTE, custom_id="ports", metadata={"team": "core"}, **tag)
    assert sdk.documents.add(content=NOTE, custom_id="ports", **tag).id == added.id
    sdk.documents.batch_add(documents=["One more."], **tag)
    file = sdk.documents.upload_file(file=("a.md", b"A long runbook. " * 100), **tag)
    sdk.documents.update(file.id, metadata={"kind": "runbook"})
    assert sdk.documents.get(added.id).memories[0].memory == NOTE
    assert sdk.documents.list(container_tags=[account.memory_id]).pagination.total_items == 3
    assert sdk.search.documents(q="proxy port", **tag).results[0].document_id == added.id
    assert account.recall("proxy port")[0]["content"] == NOTE

    revised = sdk.memories.update_memory(content=NOTE, new_content="The proxy port is 9443.", **tag)
    everything = {"documents": True, "related_memories": True}
    (hit,) = sdk.search.memories(q="proxy port", include=everything, **tag).results
    assert (hit.id, hit.context.parents[0].memory) == (revised.id, NOTE)
    assert sdk.profile(q="proxy port", include=["dynamic"], **tag).search_results.total == 1
    assert sdk.memories.forget(id=hit.id, **tag).forgotten
    assert sdk.search.memories(q="proxy port", **tag).results == []
    sdk.documents.delete(file.id)
    with pytest.raises(NotFoundError):
        sdk.documents.get(file.id)
    assert sdk.documents.delete_bulk(container_tags=[account.memory_id]).success
    assert sdk.documents.list_processing().total_count == 0
    assert sdk.settings.update(should_llm_filter=True).org_id
    assert sdk.settings.get().should_llm_filter is False
    assert sdk.search.execute(q="proxy port", **tag).results == []

    connections = sdk.connections
    assert connections.list() == []
    for unoffered in [
        *(connections.create, connections.import_, connections.list_documents),
        *(connections.get_by_id, connections.delete_by_id, connections.resources),
        partial(connections.configure, resources=[]),
        partial(connections.get_by_tag, container_tags=["a"]),
        partial(connections.delete_by_provider, container_tags=["a"]),
    ]:
        with pytest.raises(NotFoundError, match="no connectors"):
            unoffered("notion")


@pytest.mark.slow
def test_the_newer_sdk(account, scratch, tmp_path):
    uv, target = Path(sys.executable).with_name("uv"), tmp_path / "packages"
    install = [uv, "pip", "install", "-q", "--python", sys.executable, "--target", target]
    subprocess.run([*install, "supermemory==5.0.1"], check=True)
    scratch["env"]["PYTHONPATH"] = str(target)
    command = [sys.executable, HERE / "supermemory_5.py", account.url, account.key]
    subprocess.run(command, check=True, timeout=120, **scratch)


@pytest.mark.parametrize("own_tags", [False, True])
def test_the_opencode_plugin(account, node_modules, scratch, own_tags):
    """With the settings that the Connect page gives, and with the tags that it makes up itself."""
    key = (
        account.key
        if own_tags
        else account.call("POST", "/apikeys", {"memory_id": account.memory_id})["api_key"]
    )
    settings = json.loads(
        supermemory_snippets(account.url, key=key, memory_id=account.memory_id)[0].text
    )
    config = Path(scratch["env"]["HOME"], ".config/opencode/supermemory.json")
    config.parent.mkdir(parents=True)
    config.write_text(
        json.dumps({x: y for x, y in settings.items() if not (own_tags and "Tag" in x)})
    )
    steps = [
        {"mode": "add", "content": NOTE},
        {"mode": "add", "content": "Prefers tabs.", "scope": "user", "type": "preference"},
        {"mode": "search", "query": "which port does the proxy use?"},
        {"mode": "list"},
        "Change the proxy's port",
        {"mode": "forget", "memoryId": 2},
        {"mode": "search", "query": "which port does the proxy use?"},
    ]
    scratch["env"]["SUPERMEMORY_API_URL"] = account.url
    command = [need("node"), HERE / "supermemory_host.mjs", json.dumps(steps)]
    done = subprocess.run(command, capture_output=True, timeout=120, **scratch)
    assert done.returncode == 0, done.stderr
    *_, found, listed, injected, forgotten, after = json.loads(done.stdout)
    assert found["results"][0]["content"] == NOTE
    assert NOTE in [each["content"] for each in listed["memories"]]
    assert (NOTE in injected, "Prefers tabs." in injected) == (True, True)
    assert (forgotten["success"], after["results"]) == (True, [])
