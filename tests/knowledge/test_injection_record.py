"""The record of what models were told, and the totals that are kept beside it."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from memories import jobs
from memories.events import activity, injections
from memories.models import HostDay, Injection, Memory, ToldCard
from tests.support.api import CARDS, embed_everything, rows_as_text
from tests.support.statements import statements

CENTS = "We decided to store invoice totals as integer cents in Postgres."
QUESTION = "How do we store invoice totals?"
NOON = "2026-03-01T12:00:00.250+01:00"


def inject(agent, session="s", **fields):
    return agent.ok("POST", "inject", {"session_id": session, "host": "codex", **fields})


def turns(agent, *said, session="s", **fields):
    records = [
        {
            "content": text,
            "actor": ("user", "assistant")[n % 2],
            "session_id": session,
            "source": "codex",
            "external_id": f"{session}:{text[:200]}",
            **fields,
        }
        for n, text in enumerate(said)
    ]
    results = agent.ok("POST", "import", {"type": "turn", "records": records})["results"]
    return [each["id"] for each in results]


def records():
    return list(Injection.across_tenants.order_by("id"))


@pytest.fixture
def memory(agent):
    return Memory.across_tenants.get(id=agent.memory_id)


@pytest.fixture
def pinned(agent):
    return agent.card("Deploys wait for the migration job.", pinned=True)["id"]


def most_told(memory):
    return [(str(card.id), times) for card, times in activity.most_told(memory, 5)]


def today(memory):
    use = activity.use_since(memory, day := timezone.now().date())
    return [each.get(day, 0) for each in (use.captures, use.injections, use.tokens)]


def test_it_holds_ids_reasons_and_scores_and_no_words(agent, pinned):
    told = inject(agent, opening="start")["told"]
    card = agent.card(CENTS, category="decision")["id"]
    pitfall = agent.card("Never round twice.", category="pitfall", files=["money.py"])["id"]
    embed_everything()
    reply = inject(agent, prompt=QUESTION, told=told)
    inject(agent, files=["money.py"], told=reply["told"])
    inject(agent, prompt="continue", told=reply["told"])

    start, prompt, file, nothing = records()
    assert (start.opening, start.items) == ("start", [{"id": pinned, "why": "pinned"}])
    assert [(x["id"], x["why"], 0 < x["score"] <= 1) for x in prompt.items] == [
        (card, "matched", True)
    ]
    assert prompt.prompt == injections.prompt_digest("s", f" {QUESTION}\n")
    assert prompt.tokens == -(-len(reply["text"].encode()) // 3)
    assert (file.of_files, [(x["id"], x["why"]) for x in file.items]) == (True, [(pitfall, "file")])
    assert (nothing.items, nothing.tokens, bool(nothing.prompt)) == ([], 0, True)
    stored = str(rows_as_text(["memories_injection", "memories_hostday", "memories_toldcard"]))
    assert [x for x in ("invoice", "Deploys", "round", "money", "continue") if x in stored] == []


def test_a_note_of_which_only_the_title_fitted_is_recorded_as_that(agent):
    card = agent.card("Long: " + "word " * 900, title="Long", pinned=True)["id"]
    assert inject(agent, opening="start", token_budget=400)["ids"] == []
    assert records()[0].items == [{"id": card, "why": "pinned", "partly": True}]


def test_what_was_told_only_in_part_is_recorded_as_that_and_is_not_told_again(agent):
    filler = "The build was slow again. " * 100
    turns(agent, "Speed up the build.", filler, session="last")
    agent.card(filler)
    agent.record(f"{CENTS} {filler[:900]} {filler}")
    embed_everything()
    reply = inject(agent, opening="start", prompt=QUESTION)
    assert [(each["why"], "partly" in each) for each in records()[0].items] == [
        *(("left_off", False), ("left_off", True)),
        *(("salient", True), ("matched", True)),
    ]
    assert len(reply["ids"]) == 4


def test_it_takes_one_statement_and_a_key_that_only_reads_leaves_it_too(agent, pinned):
    reader = agent.narrowed(access="read")
    inject(reader, opening="start", record="nothing")
    without = statements(lambda: inject(reader, opening="start", record="nothing"))
    assert records() == []
    assert len(statements(lambda: inject(reader, opening="start"))) == len(without) + 1
    assert len(records()) == 1


def test_a_failure_to_record_costs_the_model_nothing(agent, pinned, monkeypatch):
    monkeypatch.setattr(injections, "_KEEP", "SELECT 1 / 0")
    with transaction.atomic():
        assert inject(agent, opening="start")["ids"] == [pinned]
        transaction.set_rollback(True)


def test_a_request_that_is_repeated_counts_once_as_its_last_answer(agent, memory, pinned):
    same = {"opening": "start", "request_id": uuid4().hex, "as_of": NOON}
    inject(agent, **same)
    other = agent.card("Answer in English.", pinned=True)["id"]
    agent.ok("PATCH", f"{CARDS}/{pinned}", {"status": "archived"})
    inject(agent, **same)
    (record,) = records()
    assert [each["id"] for each in record.items] == [other]
    assert (today(memory), most_told(memory)) == ([0, 1, record.tokens], [(other, 1)])


def test_an_answer_that_the_hook_gave_up_on_is_taken_back(agent, memory, pinned):
    inject(agent, opening="start", request_id=(request := uuid4().hex))
    for _ in range(2):
        turns(agent, "Hello there.", captured=True, unheard=[request])
    (record,) = records()
    assert (record.unheard, record.items, record.tokens) == (True, [], 0)
    assert (today(memory), most_told(memory)) == ([1, 0, 0], [])
    assert activity.last_seen(memory)["codex"].injection is None


def test_a_conversation_that_is_not_captured_leaves_only_totals(agent, memory, pinned):
    inject(agent, opening="start", prompt=QUESTION, record="totals")
    assert [(x.session_id, x.prompt) for x in records()] == [("", None)]
    assert today(memory)[1] == 1


def test_only_what_a_hook_sends_is_a_capture(agent, memory):
    agent.record("A person's note.", source="codex", session_id="s", actor="user")
    turns(agent, "Imported.", "Long ago.", session="old")
    inject(agent, prompt="continue")
    assert (activity.last_seen(memory), today(memory)) == ({}, [0, 0, 0])

    before = timezone.now()
    for _ in range(2):
        turns(agent, QUESTION, CENTS, captured=True)
    assert today(memory) == [2, 0, 0]
    inject(agent, "next", opening="start", host="gemini")
    codex, gemini = activity.last_seen(memory).values()
    assert (codex.capture > before, codex.injection) == (True, None)
    assert (gemini.capture, gemini.injection > before) == (None, True)


def test_events_are_counted_by_day_within_a_range(agent, memory):
    for day in (1, 1, 2, 20):
        agent.record(f"Note {uuid4()}", timestamp=f"2026-03-{day:02}T10:00:00Z")
    first = timezone.datetime(2026, 3, 1).date()
    found = activity.events_between(memory, first, first + timedelta(days=5))
    assert (sorted(found.values()), activity.total_events(memory)) == ([1, 2], 4)


def test_old_records_go_and_no_longer_count_for_their_cards(agent, memory, pinned, settings):
    inject(agent, "old", opening="start")
    Injection.across_tenants.update(created_at=F("created_at") - timedelta(days=29))
    inject(agent, "new", opening="start")
    jobs.drop_old_injections()
    assert most_told(memory) == [(pinned, 2)]
    settings.INJECTION_DAYS = 28
    jobs.drop_old_injections()
    assert ([x.session_id for x in records()], most_told(memory)) == (["new"], [(pinned, 1)])


def test_it_goes_with_its_prompt_and_with_its_conversation(agent, memory, pinned):
    for session in ("s", "other", "silent"):
        inject(agent, session, opening="start")
    inject(agent, prompt=QUESTION)
    inject(agent, prompt="Thank you")
    asked, *rest = turns(agent, QUESTION, CENTS, "Thank you")

    def left_after(**chosen):
        agent.ok("POST", "content/delete", chosen)
        return [each.session_id for each in records()]

    assert len(left_after(session_id="s", dry_run=True)) == 5
    assert left_after(ids=[asked]) == ["s", "other", "silent", "s"]
    assert records()[-1].prompt == injections.prompt_digest("s", "Thank you")
    assert left_after(ids=rest) == ["other", "silent"]
    assert left_after(session_id="silent") == ["other"]
    assert most_told(memory) == [(pinned, 1)]


def test_it_goes_with_its_user_and_with_its_memory(agent, pinned):
    for user in ("alice", "bob"):
        inject(agent.narrowed(only_memory_id=agent.memory_id, only_user_id=user), prompt=QUESTION)
    inject(agent, opening="start")
    agent.ok("POST", "content/delete", {"user_id": "alice"})
    assert [each.user_id for each in records()] == ["bob", ""]
    agent.ok("DELETE", "")
    assert [x.across_tenants.count() for x in (Injection, HostDay, ToldCard)] == [0, 0, 0]


def test_a_personal_preference_is_marked_and_is_never_among_the_most_told(agent, memory):
    me = agent.narrowed(personal=True)
    card = me.ok("POST", f"/api/v1/memories/personal/{CARDS}", {"summary": "I like tabs."})["id"]
    inject(me, opening="start")
    assert records()[0].items == [{"id": card, "why": "preference", "personal": True}]
    assert most_told(memory) == []
