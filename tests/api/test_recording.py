import json
from datetime import timedelta

import pytest
from django.db.models import F

from memories.models import Event
from tests.support.api import whole_database

SECRET = "q7Zr2mXv9KpL"  # made up


def only_event(agent):
    (event,) = agent.ok("GET", "content")
    return event


def test_a_plain_write_is_findable_at_once_and_its_reply_is_small(agent):
    response = agent.send("POST", "/api/v1/mcp/events", {"content": "Chose SQLite."})
    assert len(response.content) < 400
    assert agent.recall("sqlite")[0]["id"] == response.json()["id"]


def test_a_write_needs_no_redis(agent, redis_down, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True) as wake_ups:
        agent.record("Chose SQLite.")
    assert wake_ups
    assert agent.recalled("sqlite") == ["Chose SQLite."]


def test_the_single_form_keeps_every_field(agent):
    fields = {"session_id": "s", "agent_role": "lead", "user_id": "u", "event_type": "turn_brief"}
    agent.record("  Chose SQLite.\n", **fields, tags='["db"]', ticket=7, title=None, source="")
    event = only_event(agent)
    assert event.items() >= fields.items()
    assert (event["content"], event["tags"]) == ("  Chose SQLite.\n", ["db"])
    assert event["metadata"] == {"ticket": 7}


def test_the_list_form_applies_defaults_and_keeps_order_and_time(agent):
    turns = [
        {"content": f"turn {n}", "session_id": "s", "timestamp": "2021-03-04T05:06:07+02:00"}
        for n in range(20)
    ]
    reply = agent.record_all(
        turns,
        default_source="sdk",
        user_id="u",
        metadata_defaults={"aw_content_scope": "knowledge"},
    )
    assert (reply["accepted"], reply["written"], len(set(reply["ids"]))) == (20, 20, 20)
    events = agent.ok("GET", "content?session_id=s")
    assert [event["content"] for event in events] == [turn["content"] for turn in turns]
    assert {(e["source"], e["user_id"], e["scope"], e["aw_time_iso"]) for e in events} == {
        ("sdk", "u", "knowledge", "2021-03-04T03:06:07.000000Z")
    }


@pytest.mark.parametrize("time", ["2021-03-04T00:00:00Z", "2021-03-04", 1614816000, 1614816000000])
def test_times_come_in_several_spellings(agent, time):
    agent.record("x", timestamp=time)
    assert only_event(agent)["created_at"] == "2021-03-04T00:00:00.000000Z"


def test_the_sync_form_drops_the_vector(agent):
    metadata = {"local_id": "m1", "agent_role": "lead", "tags": ["a"], "local_vector": [0.1] * 4000}
    reply = agent.record_all([{"event_type": "message", "content": "x", "metadata": metadata}])
    event = only_event(agent)
    assert reply["cloud_id"] == event["id"]
    assert (event["agent_role"], event["tags"]) == ("lead", ["a"])
    assert "local_vector" not in event["metadata"]


def test_content_may_be_any_json(agent):
    agent.ok("POST", "content", {"content": {"pick": ["sqlite"]}, "kwargs": {"session_id": "s"}})
    event = only_event(agent)
    assert (json.loads(event["content"]), event["session_id"]) == ({"pick": ["sqlite"]}, "s")


def test_steps_are_recorded_and_closing_blocks_nothing(agent):
    path, session = "/api/v1/mcp/events/batch", {"session_id": "s"}
    assert agent.ok("POST", path, {**session, "steps": ["one", "two"]})["events_processed"] == 2
    for _ in range(2):
        closed = agent.ok("POST", path, {**session, "steps": [], "close_session": True})
        assert "notice" not in closed
    agent.record("three", **session)
    assert agent.contents("session_id=s") == ["one", "two", "three"]


def test_an_empty_write_stores_nothing_and_says_so(agent):
    assert "update_task" in agent.record(" ")["notice"]
    assert agent.contents() == []


def test_short_notes_are_kept_and_found(agent):
    agent.record_all(["Use tabs.", "Port is 8443"])
    assert agent.recalled("tabs")[0] == "Use tabs."
    assert agent.recalled("8443")[0] == "Port is 8443"


def test_injected_blocks_are_not_stored_again(agent):
    block = "<awareness-memory>\nold <system-reminder>a</system-reminder></awareness-memory>"
    agent.record(f"{block}\nFix the cache.<system-reminder>b</system-reminder>")
    assert agent.record(block)["written"] == 0
    agent.record("The <awareness-memory> tag opens the block.")
    assert agent.contents() == ["The <awareness-memory> tag opens the block.", "Fix the cache."]


def test_secrets_reach_no_table_log_or_reply(agent, caplog):
    caplog.set_level("DEBUG")
    said = f"ran with PGPASSWORD={SECRET}, see commit 4be91c7"
    extras = {"title": said, "tags": [f"token={SECRET}"], "metadata": {"db": {"password": SECRET}}}
    reply = agent.write({"content": said, **extras}, Idempotency_Key="k")
    assert reply["redactions"] == {"credential": 4}
    assert "redactions" not in agent.record("the password field is optional")
    assert agent.contents() == [
        "the password field is optional",
        "ran with PGPASSWORD=[REDACTED], see commit 4be91c7",
    ]
    everywhere = whole_database() + caplog.text + str(reply) + str(agent.recall("4be91c7"))
    assert SECRET.lower() not in everywhere.lower()


def test_only_an_owner_turns_redaction_off(agent):
    off = {"redact_secrets": False}
    admin = agent.colleague("admin")
    assert admin.send("PATCH", "", off).status_code == 403
    assert admin.send("POST", "/api/v1/memories", {"name": "x", **off}).status_code == 403
    agent.ok("PATCH", "", off)
    agent.record(f"token={SECRET}")
    assert agent.contents() == [f"token={SECRET}"]


class TestRepeats:
    def test_a_repeat_collapses_into_the_first(self, agent):
        first, second = agent.record("tests pass"), agent.record("tests pass")
        assert (second["written"], second["duplicates"], second["id"]) == (0, 1, first["id"])

    @pytest.mark.parametrize(
        "difference",
        [{"session_id": "s"}, {"user_id": "u"}, {"actor": "a"}, {"timestamp": "2020-01-01"}],
    )
    def test_the_same_text_in_other_circumstances_is_new(self, agent, difference):
        agent.record("tests pass")
        assert agent.record("tests pass", **difference)["written"] == 1

    def test_the_same_text_later_is_new_and_search_shows_it_once(self, agent):
        agent.record("tests pass")
        Event.across_tenants.update(recorded_at=F("recorded_at") - timedelta(minutes=11))
        newer = agent.record("tests pass")
        assert newer["written"] == 1
        assert [hit["id"] for hit in agent.recall("tests pass")] == [newer["id"]]

    def test_a_second_yes_in_a_transcript_is_kept_and_a_retry_adds_nothing(self, agent):
        said = [("user", "yes"), ("assistant", "Delete it too?"), ("user", "yes")]
        turns = [{"actor": actor, "content": text} for actor, text in said]
        assert agent.record_all(turns, session_id="s")["written"] == 3
        assert agent.record_all(turns, session_id="s")["duplicates"] == 3

    def test_a_second_yes_sent_turn_by_turn_is_kept(self, agent):
        said = [("user", "yes"), ("assistant", "Delete it too?"), ("user", "yes"), ("user", "yes")]
        written = [agent.record(text, actor=who, session_id="s")["written"] for who, text in said]
        assert written == [1, 1, 1, 0]

    def test_an_external_id_is_for_good(self, agent):
        first = agent.record("one", external_id="x")
        Event.across_tenants.update(recorded_at=F("recorded_at") - timedelta(days=30))
        second = agent.record("two", external_id="x")
        assert second["id"] == first["id"]
        assert "earlier event was kept" in second["notice"]
        assert agent.record("one", external_id="y")["written"] == 1

    def test_collapsing_can_be_turned_off(self, agent):
        agent.record("x")
        assert agent.record_all(["x", "x"], skip_duplicates=False)["written"] == 2

    def test_an_idempotency_key_replays_the_reply(self, agent):
        body = {"content": "x", "skip_duplicates": False}
        first = agent.write(body, Idempotency_Key="k")
        assert agent.write(body, Idempotency_Key="k") == first
        assert agent.contents() == ["x"]
        assert agent.narrowed().write(body, Idempotency_Key="k")["id"] != first["id"]

    def test_an_idempotency_key_belongs_to_one_request(self, agent):
        assert agent.send("POST", "content", {}, Idempotency_Key="k").status_code == 400
        agent.ok("POST", "content", {"content": "x"}, Idempotency_Key="k")
        assert (
            agent.send("POST", "content", {"content": "y"}, Idempotency_Key="k").status_code == 409
        )
