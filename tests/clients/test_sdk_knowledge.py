"""The rest of the vendor's Python SDK, unchanged."""

import re
from pathlib import Path

import pytest
from memory_cloud import MemoryCloudClient, read_export_package_bytes
from memory_cloud.errors import MemoryCloudError

from tests.support.sdk import connect

INSIGHTS = {
    "knowledge_cards": [
        {"title": "SQLite", "summary": "One file to back up.", "category": "decision"}
    ],
    "risks": [{"title": "Disk may fill"}],
    "action_items": [{"title": "Write the migration", "priority": "high"}],
    "skills": [{"name": "Back up", "methods": ["Copy the file"]}],
}


@pytest.fixture
def sdk(account):
    client = connect(account)
    client.record(account.memory_id, content="Chose SQLite.", insights=INSIGHTS, user_id="u")
    return client


def test_every_public_method_is_called_by_a_test():
    tests = "".join(file.read_text() for file in Path(__file__).parent.glob("test_sdk*.py"))
    public = {name for name in vars(MemoryCloudClient) if not name.startswith("_")}
    assert public - {*re.findall(r"\.(\w+)\(", tests)} == set()


def test_an_export_is_saved_and_read(sdk, account, tmp_path):
    exported = sdk.export_memory_package(account.memory_id, {"package_type": "full"})
    assert exported["filename"].endswith(".zip")
    saved = sdk.save_export_memory_package(account.memory_id, {}, tmp_path / "memory.zip")
    for archive in (exported["bytes"], saved.read_bytes()):
        chunks = read_export_package_bytes(archive)["chunks"]
        assert [each["content"] for each in chunks] == ["Chose SQLite."]


def test_knowledge_and_context(sdk, account):
    memory = account.memory_id
    (card,) = sdk.get_knowledge_base(memory, query="one file", category="decision")["cards"]
    assert sdk.get_session_context(memory)["knowledge_cards"][0]["id"] == card["id"]
    handoff = sdk.get_handoff_context(memory)
    assert handoff["key_knowledge"] == [{"title": "SQLite", "summary": "One file to back up."}]
    assert "Chose SQLite." in handoff["recent_progress"][0]
    overview = sdk.insights(memory)
    assert [len(overview[name]) for name in ("knowledge_cards", "risks", "action_items")] == [1] * 3
    assert sdk.retrieve(memory, "sqlite", scope="insights")["results"][0]["id"] == card["id"]
    assert [(x["user_id"], x["event_count"]) for x in sdk.get_memory_users(memory)["users"]] == [
        ("u", 1)
    ]


def test_tasks_and_skills(sdk, account):
    memory = account.memory_id
    task = sdk.get_session_context(memory)["open_tasks"][0]["id"]
    assert sdk.get_pending_tasks(memory, priority="high")["pending"] == 1
    assert sdk.update_task_status(memory, task, "in_progress")["status"] == "doing"
    assert sdk.get_pending_tasks(memory)["in_progress"] == 1
    sdk.update_task_status(memory, task, "completed")
    assert sdk.get_pending_tasks(memory)["tasks"] == []

    (skill,) = sdk.get_skills(memory)["skills"]
    outcomes = [sdk.mark_skill_used(memory, skill["id"], each) for each in ("success", "failed")]
    assert [each["confidence"] for each in outcomes] == [0.75, 0.65]


def test_agents_and_rules(sdk, account):
    memory = account.memory_id
    profile = {"agent_role": "reviewer", "critical_rules": ["Be brief", "Be kind"]}
    sdk.update_memory(memory, {"config": {"agent_profiles": [profile, "junk"]}})
    assert sdk.list_agents(memory)["total"] == 1
    assert sdk.get_agent_prompt(memory, "reviewer").endswith("Rules: Be brief; Be kind")
    assert sdk.get_agent_prompt(memory, "nobody") is None
    rules = account.call("GET", f"/memories/{memory}/rules?format=claude-md")
    assert rules["content"] == "## Architecture\n\n- One file to back up."


def test_uploads_and_jobs(sdk, account, tmp_path):
    memory, file = account.memory_id, tmp_path / "guide.md"
    file.write_text("# Otters\n\nThey sleep holding hands.")
    job = sdk.upload_file(memory, str(file))["upload_job_id"]
    assert sdk.get_upload_job_status(memory, job)["status"] == "completed"
    assert sdk.retrieve(memory, "otters", scope="knowledge")["results"][0]["title"] == "guide.md"
    assert sdk.get_async_job_status(sdk.write(memory, "x")["job_id"])["status"] == "completed"


def test_ingest_hyde_and_rerank(sdk, account):
    memory = account.memory_id
    events = [{"content": f"Walrus fact {n}", "session_id": "s"} for n in range(6)]
    assert len(sdk.ingest_events(memory, events)["extraction_request"]["events"]) == 6
    account.wait_for_vectors()
    guess = "The walrus is the animal that those facts were about."
    hits = sdk.retrieve_with_hyde(memory, "which animal?", lambda prompt: guess)["results"]
    assert hits[0]["content"].startswith("Walrus")
    assert sdk.rerank("animal", hits, top_k=2) == hits[:2]


def test_the_daemon_calls(sdk, account):
    url = f"{account.url}/k/{account.token()}/localhost"
    local = connect(account, api_key=None, mode="local", local_url=url)
    assert local.call_local_daemon("awareness_lookup", {"type": "risks"})["total"] == 1
    assert local.get_knowledge_base("ignored", query="sqlite")["total"] == 1
    assert local.get_pending_tasks("ignored")["tasks"][0]["title"] == "Write the migration"


def test_what_needs_a_language_model_says_so(sdk, account):
    memory = account.memory_id
    for call in (
        lambda: sdk.chat(memory, "hi"),
        lambda: list(sdk.chat_stream(memory, "hi")),
        lambda: sdk.detect_agent_role(memory, "hi"),
    ):
        with pytest.raises(MemoryCloudError, match="language model") as refusal:
            call()
        assert refusal.value.status_code == 501
