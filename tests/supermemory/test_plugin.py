"""What oc-supermemory-redux relies on."""

import pytest
from django.utils import timezone

from awareness.accounts.models import Workspace
from billing.models import Account
from memories.embedding import loader
from memories.knowledge.standing_rules import find_rules
from memories.models import Memory
from tests.support.api import CARDS, embed_everything, send, whole_database
from tests.support.notes import PARAPHRASE, PROJECT_NOTES

WHERE = "Where does the billing service store invoices?"
WHICH = "Which database holds the invoices of the billing service?"
OLD, NEW = (f"The billing service stores invoices in {x}" for x in ("PostgreSQL", "SQLite"))
AS_SENT = {"searchMode": "memories", "limit": 3, "threshold": 0.6}
RULE = "From now on, write comments in English."


def test_a_whole_session_of_the_plugin_in_its_order(plugin):
    def converse(*messages):
        body = {
            "conversationId": "session_ses_a",
            "messages": [*messages],
            "containerTags": ["demo"],
        }
        plugin.agent.ok("POST", "/v4/conversations", {**body, "metadata": labels})
        embed_everything()

    labels = {"source": "opencode", "model": "demo-model"}
    tag = plugin.agent.ok("PATCH", "/v3/container-tags/demo", {"entityContext": "A project"})
    assert (tag["containerTag"], tag["entityContext"]) == ("demo", "A project")
    first = plugin.remember(OLD, isStatic=False, metadata={"source": "opencode"})
    started = plugin.ok("POST", "/v4/profile", q=WHERE, threshold=0.6)
    assert started["profile"] == {"static": [], "dynamic": [OLD]}
    assert [(x["id"], x["memory"]) for x in started["searchResults"]["results"]] == [
        (first["id"], OLD)
    ]

    converse({"role": "user", "content": WHERE})
    assert plugin.found(WHICH, **AS_SENT) == [OLD]
    converse(
        {"role": "assistant", "content": "[model: demo-model]\nLet me look that up."},
        {"role": "user", "content": WHICH},
    )
    second = plugin.ok("PATCH", "/v4/memories", id=first["id"], newContent=NEW, metadata=labels)
    assert second["id"] != first["id"] == second["parentMemoryId"] == second["rootMemoryId"]
    assert second["version"] == 2
    assert [(x["id"], x["memory"]) for x in plugin.search(WHERE, **AS_SENT)] == [
        (second["id"], NEW)
    ]
    assert plugin.ok("POST", "/v4/profile") == {"profile": {"static": [], "dynamic": [NEW]}}

    wanted = {"containerTags": ["demo"], "limit": 20, "sort": "createdAt", "order": "desc"}
    talk, note = plugin.agent.ok("POST", "/v3/documents/list", wanted)["memories"]
    assert (talk["customId"], note["customId"], note["summary"]) == ("session_ses_a", None, NEW)
    said = f"user: {WHERE}\n\nassistant: Let me look that up.\n\nuser: {WHICH}"
    assert plugin.document(talk["id"])["content"] == said

    assert plugin.send("DELETE", "/v4/memories", id="unknown", reason="test").status_code == 404
    forgotten = plugin.ok("DELETE", "/v4/memories", content=NEW, reason="test")
    assert forgotten == {"id": second["id"], "forgotten": True}
    assert plugin.search(WHERE, **AS_SENT) == []
    assert len(plugin.summaries()) == 1


def test_an_old_id_leads_to_the_head_and_the_history_is_kept(plugin):
    first = plugin.remember("Node is 18", metadata={"a": "b"})["id"]
    plugin.ok("PATCH", "/v4/memories", id=first, newContent="Node is 20", forgetAfter="2999-01-01")
    third = plugin.ok("PATCH", "/v4/memories", id=first, newContent="Node is 22")
    assert (third["version"], third["metadata"], third["forgetAfter"][:4]) == (
        3,
        {"a": "b"},
        "2999",
    )
    (hit,) = plugin.search("Node", include={"relatedMemories": True, "documents": True})
    assert [each["memory"] for each in hit["context"]["parents"]] == ["Node is 20", "Node is 18"]
    plugin.agent.ok("GET", f"/v3/documents/{hit['documents'][0]['id']}")
    assert plugin.send("DELETE", f"/v3/documents/{hit['documents'][0]['id']}").status_code == 204
    assert "Node is" not in whole_database()


def test_forgetting_is_soft_and_in_both_dialects(plugin):
    plugin.ok("DELETE", "/v4/memories", id=plugin.remember("The port is 8443")["id"])
    own = plugin.agent.new_memory()
    own.path = f"/api/v1/memories/{Memory.across_tenants.get(external_id='demo').id}"
    assert own.recall("port 8443") == plugin.search("port 8443", searchMode="hybrid") == []
    (card,) = own.ok("GET", f"{CARDS}?status=archived")["cards"]
    own.ok("POST", f"{CARDS}/{card['id']}/restore")
    assert plugin.found("port 8443") == plugin.summaries() == ["The port is 8443"]


def test_new_turns_and_whole_transcripts_make_the_same_conversation(plugin):
    turns = ["u yes", "a Shall I go on?", "u yes", "a Done with PGPASSWORD=tr0ub4dor-x", "u thanks"]
    for end in range(1, 6):
        whole = plugin.say("whole", "s A prompt", *turns[:end])
    for sent in (turns[:1], turns[1:3], turns[1:3], turns[3:]):
        parts = plugin.say("parts", *sent)
    assert plugin.document(whole)["content"] == plugin.document(parts)["content"]
    assert plugin.document(whole)["content"].count("\n\n") == 4
    plugin.say("parts", turns[3], "u one more thing")
    assert plugin.document(parts)["content"].endswith("user: thanks\n\nuser: one more thing")
    assert "tr0ub4dor" not in whole_database()


def test_what_was_said_passes_the_threshold_next_time_and_noise_does_not(plugin):
    note, question = PARAPHRASE[0], "Is there anything that the car needs before it gets cold?"
    plugin.say("one", *(f"a {each}" for each in [note, *PROJECT_NOTES]))
    embed_everything()
    hit = plugin.search(question, **AS_SENT)[0]
    assert (hit["chunk"], plugin.search("how to prune apple trees", **AS_SENT)) == (note, [])
    plugin.ok("DELETE", "/v4/memories", id=hit["id"])
    assert note not in plugin.found(question, threshold=0) + plugin.summaries()[0].split(
        "assistant: "
    )


def test_a_standing_rule_reaches_the_profile_once_and_can_be_forgotten(plugin):
    talk = plugin.say("one", f"u The staging port is 8443. {RULE}", f"a {RULE}")
    plugin.say("two", f"u {RULE.lower()}", "u Always use tabs?")
    assert plugin.profile() == {"static": [RULE], "dynamic": []}
    assert plugin.found("staging port") == ["The staging port is 8443."]
    plugin.ok("DELETE", "/v4/memories", content=RULE)
    assert plugin.profile()["static"] == []
    assert plugin.document(talk)["content"].startswith("user: The staging port is 8443.\n")


@pytest.mark.parametrize(
    ("turn", "rules"),
    [
        ("Fix the test. Never push to main.", ["Never push to main."]),
        (
            "going forward use pnpm, e.g. for installs",
            ["going forward use pnpm, e.g. for installs"],
        ),
        (
            "You force-pushed. Don't do that again, ever.",
            ["You force-pushed. Don't do that again, ever."],
        ),
        ("Whenever you fix a bug, add a test.", ["Whenever you fix a bug, add a test."]),
        (
            '"From now on, write docstrings in French."',
            ["From now on, write docstrings in French."],
        ),
        ('"Never push to main", he said, "ever"', []),
        ("Should I always rebase?", []),
        ("Never mind, run the tests.", []),
        ("Skip the tests for now.", []),
        ("Rename the function and commit.", []),
        ("The build fails every time on CI.", []),
        ("Here is the README:\nAlways run make first.", []),
        ("Look at this\n```\nAlways run make first.\n```\n> Never push to main.", []),
        ('He said "from now on, use tabs" and left.', []),
        ("A long paste.\n" + "Always run make first.\n" * 100, []),
    ],
)
def test_rules_are_told_from_questions_pastes_and_requests(turn, rules):
    assert find_rules(turn) == rules


def test_reading_an_unknown_tag_creates_and_embeds_nothing(plugin, monkeypatch):
    before = whole_database().count("\n")
    monkeypatch.setattr(loader, "current", None)
    assert plugin.ok("POST", "/v4/profile", q="x")["searchResults"]["results"] == []
    assert plugin.search("x") == plugin.summaries() == []
    assert plugin.send("DELETE", "/v4/memories", id="x").status_code == 404
    assert plugin.send("POST", "/v3/documents", content="").status_code == 400
    assert whole_database().count("\n") == before


def test_tags_share_nothing_and_a_limited_key_is_told_its_own(plugin, agent):
    plugin.add("In the demo tag")
    assert plugin.under("Demo").found("demo tag") == []
    both = plugin.send("POST", "/v3/documents", content="x", containerTags=["other"])
    assert (both.status_code, "one tag" in both.text) == (400, True)

    limited = plugin.under("demo", agent.narrowed(only_memory_id=agent.memory_id))
    assert limited.found("demo tag") == limited.summaries() == []
    refusal = limited.send("POST", "/v3/documents", content="x")
    assert (refusal.status_code, agent.memory_id in refusal.json()["error"]) == (403, True)
    reader = plugin.under("demo", agent.narrowed(access="read"))
    assert reader.send("POST", "/v3/documents", content="x").status_code == 403
    assert reader.ok("PATCH", "/v3/settings", shouldLLMFilter=True)["updated"] == {
        "shouldLLMFilter": True
    }


def test_a_note_in_either_dialect_is_recalled_in_the_other(plugin, agent):
    shared = plugin.under(agent.memory_id)
    agent.record("Deploys wait for the migration job.")
    agent.card("Use tabs.", pinned=True)
    shared.add("Invoices are kept for ten years.")
    assert shared.found("migration job") == ["Deploys wait for the migration job."]
    assert shared.profile()["static"] == ["Use tabs."]
    assert agent.recalled("invoices") == ["Invoices are kept for ten years."]


def test_the_plan_and_a_suspension_apply(plugin, agent, settings):
    settings.BILLING = True
    Account.objects.create(workspace_id=agent.caller.workspace_id, memories=1)
    refusal = plugin.send("POST", "/v3/documents", content="x")
    assert (refusal.status_code, refusal["x-should-retry"]) == (402, "false")
    Workspace.objects.update(suspended_at=timezone.now())
    assert "suspended" in plugin.send("POST", "/v4/profile").json()["error"]


def test_the_rest_gets_a_clear_refusal_that_is_not_retried(agent):
    for method, path in [
        ("POST", "/v3/connections/notion"),
        ("GET", "/v4/other"),
        ("PUT", "/v4/search"),
    ]:
        refusal = agent.send(method, path)
        assert (refusal.status_code in (404, 405), refusal["x-should-retry"]) == (True, "false")
        assert isinstance(refusal.json()["error"], str)
    assert send("POST", "/v4/search").status_code == 401
