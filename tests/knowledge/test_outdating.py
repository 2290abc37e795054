"""An event whose card has changed is marked, and nobody is told of it unasked."""

import pytest

from awareness.core import sql
from memories.knowledge import outdating
from memories.models import Event, Memory
from tests.support.api import CARDS, embed_everything, migrate
from tests.support.statements import rows_read

OLD, NEW = "The rate limit is 100 a minute.", "The rate limit is 600 a minute."


class Told:
    """An event, and the card that was drawn from it."""

    def __init__(self, agent, **fields):
        self.agent = agent
        insights = {"knowledge_cards": [{"summary": OLD, "key": "limit", **fields}]}
        reply = agent.record(OLD, insights=insights, session_id="s", actor="user")
        self.event = reply["id"]
        self.card = (reply.get("card_ids") or [reply["cards_skipped"][0]["id"]])[0]

    def edit(self, **fields):
        return self.agent.ok("PATCH", f"{CARDS}/{self.card}", fields)["id"]

    @property
    def mark(self):
        return self.agent.ok("GET", f"content/{self.event}").get("outdated_by")


@pytest.fixture
def told(agent):
    return Told(agent)


CHANGES = {
    "edited": lambda told: told.edit(summary=NEW),
    "replaced by key": lambda told: told.agent.card(NEW, key="limit")["id"],
    "superseded": lambda told: told.agent.card(NEW, supersedes=told.card)["id"],
    "retired": lambda told: told.agent.ok("PATCH", f"{CARDS}/{told.card}/supersede")["id"],
    "archived": lambda told: told.edit(status="archived"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_outdated_event_is_marked_and_is_in_no_context(agent, told, change):
    agent.ok("POST", "import", {"type": "checkpoint", "records": [_checkpoint("s")]})
    assert "100" in agent.context()["checkpoint"]["content"]
    speaker = CHANGES[change](told)
    agent.post_task("Check the rate limit a minute")
    embed_everything()

    (hit,) = (x for x in agent.recall("rate limit a minute") if x["id"] == told.event)
    (listed,) = (x for x in agent.ok("GET", "timeline")["events"] if x["id"] == told.event)
    assert hit["outdated_by"] == listed["outdated_by"] == speaker
    unasked = [
        agent.context("query=What is the rate limit a minute?"),
        agent.recall(""),
        agent.claim_next()["briefing"],
        agent.ok("POST", "inject", {"session_id": "new", "opening": "start"})["text"],
        agent.ok("POST", "inject", {"session_id": "s", "opening": "compaction"})["text"],
    ]
    assert [each for each in unasked if "is 100" in str(each)] == []
    assert [each["session_id"] for each in unasked[0]["last_sessions"]] == ["s"]


def _checkpoint(session):
    return {"external_id": "checkpoint", "session_id": session}


def test_the_same_words_outdate_nothing(agent, told):
    for change in ({"tags": ["api"]}, {"pinned": True}, {"status": "resolved"}):
        told.edit(**change)
        assert told.mark is None
    assert Told(agent.new_memory(), novelty_score=0.1).mark is None


def test_whatever_brings_the_words_back_clears_the_mark(agent, told):
    told.edit(summary=NEW)
    told.edit(summary=OLD)
    assert told.mark is None
    told.edit(status="archived")
    agent.ok("POST", f"{CARDS}/{told.card}/restore")
    assert told.mark is None
    newer = agent.record("600", insights={"knowledge_cards": [{"summary": NEW, "key": "limit"}]})
    assert told.mark == told.card
    agent.ok("DELETE", f"content/{newer['id']}")
    assert told.mark is None


def test_the_mark_follows_the_successors(agent, told):
    second = agent.card(NEW, supersedes=told.card)["id"]
    third = agent.card("There is no rate limit.", supersedes=second)["id"]
    assert told.mark == third
    for deleted, speaker in ((third, second), (second, told.card), (told.card, None)):
        agent.ok("DELETE", f"{CARDS}/{deleted}")
        assert told.mark == speaker


def test_old_news_is_outdated_on_arrival_with_its_brief(agent):
    card = agent.card(NEW, key="limit")["id"]
    insights = {"knowledge_cards": [{"summary": OLD, "key": "limit"}], "turn_brief": "Set to 100."}
    agent.record(OLD, insights=insights, timestamp="2020-01-01T00:00:00Z")
    assert [each.get("outdated_by") for each in agent.ok("GET", "content")] == [card, card]


def test_a_day_of_nothing_but_outdated_events_is_not_told_of(agent, told):
    assert len(agent.context()["recent_days"]) == 1
    told.edit(summary=NEW)
    assert agent.context()["recent_days"] == []


@pytest.mark.slow
def test_the_migration_marks_what_was_stored(agent):
    cast = [Told(agent.new_memory(name)) for name in ("untouched", *CHANGES)]
    speakers = [None, *(change(x) for x, change in zip(cast[1:], CHANGES.values(), strict=True))]
    migrate(("memories", "0005_search_tables"))
    migrate()
    assert [each.mark for each in cast] == speakers


@pytest.mark.parametrize(("others", "marked"), [(0, 0), (1000, 0), (1000, 50)])
def test_marking_takes_linear_time_in_a_memory_that_postgres_knows_nothing_of(
    agent, others, marked
):
    def fill(told, count):
        copies = """
        INSERT INTO memories_event SELECT (jsonb_populate_record(e, jsonb_build_object(
            'id', gen_random_uuid(), 'identity', gen_random_uuid(), 'external_id', n
        ))).* FROM memories_event e, generate_series(1, %s) n WHERE id = %s
        """
        sql.run(copies, [count, told.event])

    # As during an import, the table's statistics are older than the memory.
    fill(Told(agent.new_memory("Earlier")), others)
    sql.run("ANALYZE memories_event")
    fill(told := Told(agent), 1000)
    events = Event.across_tenants.filter(memory_id=agent.memory_id).values_list("id", flat=True)
    events = [told.event, *events[:marked]]
    memory, before = Memory.across_tenants.get(id=agent.memory_id), rows_read("memories_event")
    outdating.mark(memory, events)
    assert rows_read("memories_event") - before < 3 * 1000
