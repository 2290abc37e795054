"""Raw conversations expire, and what was drawn from them stays."""

from datetime import timedelta
from functools import partial

import pytest
from django.db.models import F
from django.utils import timezone

from awareness.accounts.models import Workspace
from awareness.workflows import retention
from memories.models import Event, Injection
from tests.support.api import whole_database
from tests.support.chats import Chat
from tests.support.histories import export, import_into

RETENTION = "/api/v1/workspace/retention"
RAW = [
    {"event_type": "message"},
    {"event_type": "compaction_summary"},
    {"actor": "user"},
    {"actor": "assistant", "event_type": "issue"},
    {"event_type": "turn_brief", "content": "Request: Hello.\nResult: Hello."},
    {"event_type": "context_checkpoint", "metadata": {"drawn_from": []}},
]
NOT_RAW = [
    {},
    {"actor": "alice"},
    {"actor": "assistant", "event_type": "decision"},
    {"event_type": "message", "scope": "knowledge"},
    {"event_type": "turn_brief"},
    {"event_type": "journal"},
    {"event_type": "context_checkpoint"},
]


def ago(days):
    return timezone.now() - timedelta(days=days)


def chat(agent, session, days):
    return Chat(partial(agent.ok, "POST"), session, start=ago(days))


def keep_for(agent, days, **fields):
    return agent.ok("PUT", RETENTION, {"days": days, **fields})


def expire():
    while retention.expire_where_due():
        pass


def pass_days(days):
    span = timedelta(days=days)
    Event.across_tenants.update(
        occurred_at=F("occurred_at") - span, recorded_at=F("recorded_at") - span
    )


def test_old_turns_go_from_everywhere_for_good_and_knowledge_stays(agent, outsider, monkeypatch):
    monkeypatch.setattr(retention, "EVENTS_PER_STEP", 2)
    old = chat(agent, "old", 40)
    old.exchange("Why do zebras stampede the cache?", "Zebras retry at once.", external_id="a")
    checkpoint = {"session_id": "old", "external_id": "checkpoint"}
    agent.ok("POST", "import", {"type": "checkpoint", "records": [checkpoint]})
    insights = {
        "knowledge_cards": [{"summary": "Retries need jitter."}],
        "action_items": [{"title": "Add jitter"}],
    }
    said = {"actor": "user", "session_id": "old", "timestamp": ago(39).isoformat()}
    agent.record("Give the zebras jitter.", insights=insights, **said)
    chat(agent, "new", 1).exchange("Do okapis stampede?", "Okapis do not.")
    chat(outsider, "old", 40).say("user", "Giraffes are theirs.")
    before = export(agent)

    expire()
    foreseen = keep_for(agent, 30, dry_run=True)["expiring"]
    assert foreseen == {"turns": 3, "conversations": 1, "bytes": 77}
    expire()
    assert (agent.ok("GET", RETENTION), len(agent.contents())) == ({"days": None}, 6)

    assert keep_for(agent, 30)["expiring"] == foreseen
    expire()
    assert "zebra" not in whole_database().lower()
    assert agent.recalled("zebras", fusion="keyword") == []
    assert "zebra" not in f"{agent.context()} {export(agent)}".lower()
    assert list(Injection.across_tenants.values_list("session_id", flat=True)) == ["new"]
    assert (len(agent.contents()), len(outsider.contents())) == (2, 1)
    assert agent.recalled("jitter", fusion="keyword") == agent.cards() == ["Retries need jitter."]
    assert "Add jitter" in str(agent.on_board("GET"))
    card_id = agent.ok("GET", "insights/knowledge-cards")["cards"][0]["id"]
    page = agent.browser().get(f"/memories/{agent.memory_id}/cards/{card_id}").text
    assert ("Version 1" in page, "Its source" in page) == (True, False)
    import_into(copy := agent.new_memory(), export(agent))
    assert copy.cards() == agent.cards()

    keep_for(agent, None)
    import_into(agent, before)
    old.say("assistant", "Zebras retry at once.", external_id="a")
    old.say("summary", "We spoke of zebras.", event_type="compaction_summary")
    agent.record("Give the zebras jitter.", **said)
    assert "zebra" not in whole_database().lower()


@pytest.mark.parametrize("limit_comes", ["first", "last"])
def test_what_counts_as_raw_is_the_same_for_stored_and_arriving_events(agent, limit_comes):
    if limit_comes == "first":
        keep_for(agent, 30)
    events = [{"content": f"Raw {n}", **each} for n, each in enumerate(RAW)]
    events += [{"content": f"Kept {n}", **each} for n, each in enumerate(NOT_RAW)]
    agent.record_all(events, timestamp=ago(31).isoformat())
    agent.record("Kept, by a day", actor="user", timestamp=ago(29).isoformat())
    if limit_comes == "last":
        keep_for(agent, 30)
        expire()
    assert [each[:4] for each in agent.contents()] == ["Kept"] * (len(NOT_RAW) + 1)


def test_a_turn_that_arrives_too_old_still_leaves_its_card(agent):
    keep_for(agent, 30)
    insights = {"knowledge_cards": [{"summary": "Retries need jitter."}]}
    reply = agent.record("Zebras", actor="user", timestamp=ago(31).isoformat(), insights=insights)
    assert "older than the workspace keeps" in str(reply)
    assert (agent.contents(), agent.cards()) == ([], ["Retries need jitter."])


def test_a_date_in_the_future_does_not_keep_a_turn(agent):
    agent.record("Zebras", actor="user", timestamp=ago(-900).isoformat())
    keep_for(agent, 30)
    expire()
    assert agent.contents() == ["Zebras"]
    pass_days(31)
    expire()
    assert agent.contents() == []


def test_a_whole_transcript_that_is_sent_again_brings_only_its_new_turns(agent):
    def send(*texts):
        roles = ("user", "assistant") * len(texts)
        messages = [{"role": x, "content": y} for x, y in zip(roles, texts, strict=False)]
        agent.ok("POST", "/v4/conversations", {"conversationId": "c", "messages": messages})
        return sorted(Event.across_tenants.values_list("content", flat=True))

    send("Go on", "Zebras")
    keep_for(agent, 30)
    pass_days(31)
    expire()
    assert send("Go on", "Zebras", "And now?", "Okapis") == ["And now?", "Okapis"]
    assert send("Go on", "Gnus") == ["And now?", "Gnus", "Go on", "Okapis"]


def test_one_expired_turn_stays_out_if_the_stored_ones_follow_it(agent):
    def send(*texts):
        messages = [{"role": "user", "content": each} for each in texts]
        agent.ok("POST", "/v4/conversations", {"conversationId": "c", "messages": messages})

    send("Zebras")
    pass_days(31)
    send("Zebras", "Okapis")
    keep_for(agent, 30)
    expire()
    send("Zebras", "Okapis", "Gnus")
    assert sorted(Event.across_tenants.values_list("content", flat=True)) == ["Gnus", "Okapis"]


def test_a_rule_outlasts_its_turn_and_still_goes_with_its_conversation(agent):
    rule = "Always use pnpm in this repo."
    chat(agent, "old", 40).say("user", f"The zebras broke the build. {rule}")
    keep_for(agent, 30)
    expire()
    here = {"containerTag": str(agent.memory_id)}
    (found,) = agent.ok("POST", "/v4/search", {"q": "pnpm", "threshold": 0, **here})["results"]
    assert found["memory"] == rule
    agent.ok("PATCH", "/v4/memories", {"id": found["id"], "newContent": "Always use bun.", **here})
    assert agent.cards() == ["Always use bun."]
    agent.tool("awareness_forget", session_id="old")
    assert agent.cards() == []


def test_a_suspended_workspace_keeps_its_data(agent):
    chat(agent, "old", 40).say("user", "Zebras")
    keep_for(agent, 30)
    Workspace.objects.update(suspended_at=timezone.now())
    expire()
    assert Event.across_tenants.count() == 1


def test_only_an_owner_with_a_whole_key_chooses_and_bad_input_changes_nothing(agent):
    narrow = [agent.narrowed(only_memory_id=agent.memory_id), agent.narrowed(access="read")]
    for other in (agent.colleague("admin"), *narrow):
        assert other.send("PUT", RETENTION, {"days": 1}).status_code == 403
    keep_for(agent, 90)
    bodies = [{}, {"days": 1, "dryRun": True}, *({"days": x} for x in (0, -1, 1.5, "x", 10**9, []))]
    assert [agent.send("PUT", RETENTION, x).status_code for x in bodies] == [400] * len(bodies)
    assert agent.send("PUT", f"{RETENTION}?dry_run=true", {"days": 1}).status_code == 400
    assert agent.ok("GET", RETENTION) == {"days": 90}


def test_the_dashboard_says_what_will_go_and_audits_the_choice(agent):
    chat(agent, "old", 40).exchange("Zebras?", "Zebras.")
    browser, admin = agent.browser(), agent.colleague("admin").browser()
    assert "2 turns</strong>" in browser.get("/retention?days=30").text
    assert "Show what would go" not in admin.get("/retention").text
    assert admin.post("/retention", {"days": "30"}).status_code == 403
    assert browser.post("/retention", {"days": "0"}).status_code == 400
    assert agent.ok("GET", RETENTION) == {"days": None}
    assert "after 30 days" in browser.post("/retention", {"days": "30"}, follow=True).text
    assert "until someone deletes" in browser.post("/retention", {"days": ""}, follow=True).text
    log = browser.get("/audit").text
    assert log.index("For ever") < log.index("30 days")
