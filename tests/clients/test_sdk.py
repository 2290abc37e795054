"""The vendor's Python SDK, unchanged."""

import pytest
from memory_cloud.errors import MemoryCloudError

from tests.support.notes import PARAPHRASE, PROJECT_NOTES
from tests.support.sdk import connect


@pytest.fixture
def sdk(account):
    return connect(account)


@pytest.mark.parametrize("others", [0, 2])
def test_a_paraphrase_recalls_a_note(sdk, account, others):
    note, question = PARAPHRASE
    sdk.record(account.memory_id, content=[note, *PROJECT_NOTES[:others]])
    account.wait_for_vectors()
    for reply in (
        sdk.retrieve(account.memory_id, question),
        sdk.recall_for_task(account.memory_id, question),
    ):
        assert reply["results"][0]["content"] == note
        assert reply["results"][0]["score"] >= 0.5


def test_memories(sdk):
    plan = sdk.memory_wizard("", [{"role": "user", "content": "Billing notes"}])["plan"]
    memory_id = sdk.create_memory(plan["create_payload"])["id"]
    assert sdk.update_memory(memory_id, {"name": "Billing"})["name"] == "Billing"
    assert memory_id in [memory["id"] for memory in sdk.list_memories()]
    sdk.delete_memory(memory_id)
    with pytest.raises(MemoryCloudError) as refusal:
        sdk.get_memory(memory_id)
    assert refusal.value.code == "NOT_FOUND"


def test_writing_listing_and_deleting(sdk, account):
    memory = account.memory_id
    recorded = sdk.record(
        memory, content=["one", "two"], session_id="s", insights={"risks": ["Disk"]}
    )
    assert (recorded["ingest"]["written"], recorded["insights"]["risks_created"]) == (2, 1)
    written = sdk.write(memory, "three", trace_id="trace-1")
    assert written["trace_id"] == "trace-1"
    assert [e["content"] for e in sdk.get_session_history(memory, "s")["events"]] == ["one", "two"]
    assert sdk.memory_timeline(memory)["total"] == 3
    assert sdk.get_session_context(memory)["recent_days"][-1]["count"] >= 1
    sdk.delete_memory_content(memory, written["id"])
    assert [event["content"] for event in sdk.list_memory_content(memory)] == ["two", "one"]


def test_scopes_and_users_filter(sdk, account):
    memory = account.memory_id
    sdk.record(memory, content="cache manual", scope="knowledge")
    sdk.record(memory, content="cache outage", user_id="u")
    for chosen, content in [
        ({"scope": "knowledge"}, "cache manual"),
        ({"user_id": "u"}, "cache outage"),
    ]:
        assert [hit["content"] for hit in sdk.retrieve(memory, "cache", **chosen)["results"]] == [
            content
        ]


def test_keys(sdk, account):
    made = sdk.create_api_key("", "From the SDK")
    assert made["id"] in [key["id"] for key in sdk.list_api_keys("")]
    sdk.revoke_api_key("", made["id"])
    with pytest.raises(MemoryCloudError) as refusal:
        connect(account, api_key=made["api_key"]).list_memories()
    assert refusal.value.code == "UNAUTHENTICATED"


@pytest.mark.parametrize("mode", ["local", "auto"])
def test_the_keyless_route_passes_for_the_local_daemon(account, mode):
    url = f"{account.url}/k/{account.token()}/localhost"
    sdk = connect(account, api_key=None, mode=mode, local_url=url)
    sdk.record("ignored", content="Chose SQLite.")
    assert sdk.retrieve("ignored", "sqlite")["results"][0]["content"] == "Chose SQLite."
