"""Keys that are bound to one end user. tests/test_isolation.py tries them on every route."""

import json

import pytest

from awareness.api import recall
from tests.support.api import CARDS, embed_everything, tool_call

SECRET = "ghp_" + "a1B2c3D4e5" * 4


def bound_to(agent, user_id):
    bound = agent.narrowed()
    bound.key = agent.ok("POST", "/api/v1/apikeys", {"user_id": user_id})["api_key"]
    return bound


@pytest.fixture
def alice(agent):
    return bound_to(agent, "alice")


@pytest.fixture
def bob(agent):
    return bound_to(agent, "bob")


def test_a_key_is_bound_by_the_api_and_by_the_dashboard(agent, alice):
    form = {"name": "For Bob", "access": "read", "user_id": " bob "}
    assert "Only the user bob" in agent.browser().post("/keys", form).text
    users = [key["user_id"] for key in agent.ok("GET", "/api/v1/apikeys")]
    assert users == ["bob", "alice", None, None]


@pytest.mark.parametrize("empty", ["", "  ", None])
def test_an_empty_user_gives_no_key_to_every_user(agent, empty):
    refused = agent.send("POST", "/api/v1/apikeys", {"user_id": empty})
    assert (refused.status_code, "user_id: empty" in refused.text) == (400, True)


def test_it_finds_what_was_stored_for_its_user_and_stores_for_them(agent, alice):
    for user in ("alice", "Alice", "bob", ""):
        agent.record(f"The seat of '{user}' is by the window", user_id=user)
    alice.record("She drinks tea")
    alice.upload("notes.md", b"She flies on Mondays")
    assert alice.recalled("seat by the window") == ["The seat of 'alice' is by the window"]
    assert alice.contents() == agent.contents("user_id=alice")
    assert len(alice.contents()) == alice.ok("GET", "")["index"]["passages"] == 3
    assert [each["user_id"] for each in alice.ok("GET", "users")["users"]] == ["alice"]
    assert [day["count"] for day in alice.context()["recent_days"]] == [3]


def test_a_user_id_that_looks_like_a_secret_binds_too(agent):
    agent.record("She drinks tea", user_id=SECRET)
    assert bound_to(agent, SECRET).recalled("tea", user_id=SECRET) == ["She drinks tea"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("content", {"content": "x", "user_id": "bob"}),
        ("content", {"content": "x", "metadata": {"user_id": "bob"}}),
        ("content", {"content": "x", "kwargs": {"user_id": "bob"}}),
        ("/api/v1/mcp/events", {"events": ["x", {"content": "y", "user_id": "bob"}]}),
        ("insights/submit", {"knowledge_cards": ["x", {"summary": "y", "user_id": "bob"}]}),
        (CARDS, {"summary": "x", "user_id": "bob"}),
        ("retrieve", {"query": "x", "user_id": "bob"}),
        ("retrieve?user_id=bob", {"query": "x"}),
        ("content/delete", {"user_id": "bob"}),
    ],
)
def test_naming_another_user_is_refused_whole(agent, alice, path, body):
    refused = alice.send("POST", path, body)
    assert (refused.status_code, "bound to another" in refused.text) == (403, True)
    assert agent.contents() == agent.cards() == []


def test_users_names_for_things_do_not_collide(agent, alice, bob):
    for key, name in ((agent, "all"), (alice, "alice"), (bob, "bob")):
        key.card(f"Old {name}", key="diet")
        key.card(f"New {name}", key="diet")
        key.record(name, external_id="first")
        key.ok("POST", "skills", {"name": "Greet", "summary": name})
        key.ok("PUT", "pages/people/me", {"section": name, "content": name})
    assert sorted(alice.cards()) == ["## alice\n\nalice", "New alice"]
    assert alice.contents() == ["alice"]
    assert [each["summary"] for each in bob.ok("GET", "skills")["skills"]] == ["bob"]
    assert len(agent.cards()) == 6


def test_a_write_is_compared_with_nobody_elses_cards(agent, alice, bob):
    shared = agent.card("Deploys go out on Fridays", category="decision")["id"]
    bob.card("Never deploy on Fridays, since it broke billing", category="pitfall")
    embed_everything()
    note, card = "We deploy on Fridays", "Deploys go out on Mondays"
    assert "perception" in agent.record(note, user_id="carol")
    assert "similar_cards" in agent.card(card, category="decision", user_id="carol")

    assert "perception" not in alice.record(note)
    assert "similar_cards" not in alice.card(card, category="decision")
    newer = agent.card("Deploys go out on Tuesdays", category="decision")["id"]
    embed_everything()
    found = json.dumps(alice.recall("When do deploys go out?"))
    assert "Mondays" in found
    assert not any(each in found for each in (shared, newer, "Tuesdays"))


def test_deleting_a_session_leaves_the_other_users_in_it(agent, alice, bob):
    for key, name in ((agent, "all"), (alice, "alice"), (bob, "bob")):
        key.record(name, session_id="s", insights={"knowledge_cards": [f"Card of {name}"]})
        key.card(f"Loose card of {name}", session_id="s")
    assert alice.send("POST", "content/delete", {}).status_code == 400
    reply = alice.ok("POST", "content/delete", {"session_id": "s"})
    assert (reply["deleted"], reply["totals"]["removed"], reply["remaining"]) == (1, 2, [])
    assert sorted(agent.contents()) == ["all", "bob"]
    assert (alice.cards(), len(agent.cards())) == ([], 4)


def test_its_users_words_also_leave_what_they_share(agent, alice):
    graph = {"relations": [{"source": "Alice", "predicate": "owns", "target": "a boat"}]}
    agent.record("I own a boat", user_id="alice", insights=graph)
    reply = alice.ok("POST", "content/delete", {"user_id": "alice"})
    assert (reply["deleted"], agent.ok("GET", "graph/entities")["total"]) == (1, 0)


def test_tasks_and_the_graph_are_left_out_of_its_writes(agent, alice):
    task = agent.post_task("Ship it")
    reply = alice.submit(
        knowledge_cards=["She drinks tea"],
        action_items=["Buy tea"],
        completed_tasks=[{"task_id": task}],
        relations=[{"source": "Alice", "target": "tea"}],
    )
    assert "bound to one user_id" in json.dumps(reply)
    assert agent.cards("user_id=alice") == ["She drinks tea"]
    assert [x["status"] for x in agent.on_board("GET")["action_items"]] == ["open"]
    assert agent.ok("GET", "graph/entities")["total"] == 0


def test_a_retry_is_answered_only_to_the_key_that_made_it(alice, bob):
    same = {"Idempotency-Key": "1"}
    ids = [key.ok("POST", CARDS, {"summary": "x"}, **same)["id"] for key in (alice, bob, alice)]
    assert ids[0] == ids[2] != ids[1]


def test_a_route_is_closed_until_it_is_declared(agent, alice, monkeypatch):
    monkeypatch.delattr(recall.Retrieve.post, "by_user")
    assert [x.send("POST", "retrieve").status_code for x in (agent, alice)] == [200, 403]


def test_mcp_offers_it_only_what_it_can_use(agent, alice):
    agent.card("Bob is away", key="today")
    alice.card("Alice is in", key="today")

    def ask(route, method):
        return alice.ok("POST", route, {"id": 1, "method": method})["result"]

    instructions = ask("/mcp", "initialize")["instructions"]
    assert ("Alice is in" in instructions, "Bob" in instructions) == (True, False)
    assert "awareness_task" not in [x["name"] for x in ask("/mcp/lean", "tools/list")["tools"]]
    refused = alice.ok("POST", "/mcp/lean", tool_call("awareness_recall", user_id="bob"))
    assert "bound to another" in refused["result"]["content"][0]["text"]


def test_supermemorys_documents_are_each_users_own(agent, alice, bob):
    def contents(key):
        listed = key.ok("POST", "/v3/documents/list", {"includeContent": True})
        return sorted(each["content"] for each in listed["memories"])

    for key, name in ((alice, "Alice"), (bob, "Bob")):
        key.ok("POST", "/v3/documents", {"content": f"I am {name}", "customId": "me"})
        key.ok("POST", "/v3/documents", {"content": "I like tea"})
        said = [{"role": "user", "content": "Always answer in French."}]
        key.ok("POST", "/v4/conversations", {"conversationId": "c", "messages": said})
    assert contents(alice) == ["I am Alice", "I like tea", "user: Always answer in French."]
    assert "Bob" not in json.dumps(alice.ok("POST", "/v4/profile", {"q": "Who am I?"}))
    assert alice.send("PATCH", "/v3/documents/me", {"customId": "c"}).status_code == 403

    alice.ok("PATCH", "/v3/documents/me", {"content": "I am Alice Smith"})
    alice.ok("DELETE", "/v4/memories", {"content": "Always answer in French."})
    assert bob.ok("POST", "/v4/profile")["profile"]["static"] == ["Always answer in French."]
    alice.ok("DELETE", "/v3/documents/bulk", {"containerTags": ["sm_project_default"]})
    assert alice.ok("POST", "/v4/memories/list")["memoryEntries"] == contents(alice) == []
    assert contents(agent) == ["I am Bob", "I like tea", "user: Always answer in French."]
