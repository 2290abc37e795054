"""A key, an id or a name that holds a secret loses it, and still does its work."""

from django.urls import get_resolver

from awareness.core.redaction import IDENTIFIERS
from awareness.protocol.fields import Identifier, Input
from memories.models import Event
from tests.support.api import CARDS, whole_database

VALUE = "q7Zr2mXv9KpL"
ONE, OTHER = (f"ghp_{VALUE * 2}{end * 12}" for end in "12")


def assert_no_secret():
    assert VALUE.lower() not in whole_database().lower()


def test_every_input_takes_keys_and_ids_as_identifiers():
    """Or a read would look for the secret itself, which no row has."""
    assert get_resolver().url_patterns
    inputs = [Input]
    for each in inputs:
        inputs += each.__subclasses__()
    plain = {
        f"{each.__name__}.{name}"
        for each in inputs
        for name, field in each.fields.items()
        if name in IDENTIFIERS and not isinstance(field, Identifier)
        if each.__module__.startswith("awareness.")
    }
    # The catalog looks for that one in both forms.
    assert plain == {"NewMemoryInput.external_id"}


def test_the_same_secret_as_a_key_finds_the_same_card(agent):
    first, other = agent.card("Old", key=ONE), agent.card("Other", key=OTHER)
    again = agent.card("New", key=ONE)
    assert first["redactions"] == {"token": 1}
    assert first["id"] == again["id"] != other["id"]
    assert agent.cards(f"key={ONE}") == agent.cards(f"key={again['key']}") == ["New"]
    assert_no_secret()


def test_sessions_users_and_external_ids_stay_apart(agent):
    for secret, text in ((ONE, "one"), (OTHER, "other"), (ONE, "a repeat")):
        reply = agent.record(text, session_id=secret, user_id=secret, external_id=secret)
        assert reply["redactions"] == {"token": 3}
    assert agent.contents(f"session_id={ONE}") == agent.contents(f"user_id={ONE}") == ["one"]
    assert agent.recalled("other", metadata_filter={"external_id": OTHER}) == ["other"]
    assert_no_secret()
    agent.ok("POST", "content/delete", {"user_id": ONE})
    assert agent.contents() == ["other"]


def test_what_was_stored_under_the_secret_itself_is_still_found_and_deleted(agent):
    Event.across_tenants.filter(id=agent.record("old")["id"]).update(user_id=ONE)
    assert agent.contents(f"user_id={ONE}") == ["old"]
    agent.ok("POST", "content/delete", {"user_id": ONE})
    assert agent.contents() == []


def test_pages_documents_and_tags_are_found_by_the_name_that_was_sent(agent):
    for secret, text in ((ONE, "one"), (OTHER, "other")):
        agent.ok("PUT", f"pages/keys/{secret}", {"content": text})
        agent.ok(
            "POST", "/v3/documents", {"content": text, "customId": secret, "containerTag": ONE}
        )
    assert agent.ok("GET", f"pages/keys/{ONE}")["summary"] == "one"
    assert agent.ok("GET", f"/v3/documents/{OTHER}")["content"] == "other"
    assert len(agent.ok("POST", "/v3/documents/list", {"containerTag": ONE})["memories"]) == 2
    assert_no_secret()


def test_skills_and_entities_stay_apart(agent):
    for secret in (ONE, OTHER, ONE):
        relation = {"source": secret, "target": "CI"}
        agent.submit(skills=[{"name": f"Use {secret}", "summary": "x"}], relations=[relation])
    assert agent.ok("GET", "skills")["total"] == 2
    assert agent.ok("GET", "graph/entities")["total"] == 3
    assert_no_secret()


def test_schedules_stay_apart(agent):
    for secret in (ONE, OTHER, ONE):
        agent.ok("POST", "schedules", {"name": secret, "title": secret[-1], "cron": "@daily"})
    assert agent.ok("GET", "schedules")["total"] == 2
    assert agent.ok("GET", f"schedules/{OTHER}")["title"] == "2"
    assert_no_secret()


def test_a_claim_token_sent_with_content_is_not_stored(agent):
    task = agent.post_task("Move the invoices")
    token = agent.on_board("POST", "/claim", {})["claim_token"]
    move = {"task_id": task, "claim_token": token}
    agent.tool("awareness_record", content="Half done", status="doing", **move)
    agent.tool("awareness_record", content=f"My claim_token is {token}.", **move)
    agent.tool("awareness_record", content=move)
    reply = agent.tool("awareness_record", content="All done", status="done", **move)
    assert reply["new_status"] == "done"
    assert token not in whole_database()


def test_a_private_span_gives_no_standing_rule(agent):
    said = "<private>This stays here.\nFrom now on, always call me Zanzibar.\nThanks.</private> Hi"
    turn = {"content": said, "external_id": "1", "actor": "user"}
    agent.ok("POST", "import", {"type": "turn", "records": [turn]})
    assert agent.contents() == ["[REDACTED] Hi"]
    assert "zanzibar" not in whole_database().lower()


def test_a_title_can_say_that_the_summary_is_a_secret(agent):
    agent.ok("POST", CARDS, {"title": "Staging database password", "summary": VALUE})
    assert_no_secret()
