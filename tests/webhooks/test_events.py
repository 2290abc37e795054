"""Each way of changing a task, a flag or a card tells the webhooks, and nothing else does."""

from datetime import timedelta
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from memories.knowledge import upkeep
from memories.models import Delivery, Memory
from squads import jobs
from squads.schedules import firing
from tests.support.api import CARDS, run_out_lease
from tests.support.receiver import Receiver
from tests.support.statements import statements
from tests.support.webhooks import Hook

TASKS = "insights/action-items"


def test_a_task_from_its_posting_to_its_deletion(agent, hook):
    task = agent.post_task("Ship it")
    token = agent.claim(task, "worker")
    agent.move(task, claim_token=token, lease_seconds=900)
    agent.move(task, "doing", claim_token=token)
    agent.lead(task, "comments", text="Mind the gap")
    agent.move(task, "done", claim_token=token)
    assert agent.actions(task)[2] == "renewed"
    agent.ok("DELETE", f"{TASKS}/{task}")
    assert hook.told("action", "previous_status", "status", "number") == [
        ("task_created", "created", None, "open", 1),
        ("task_updated", "claimed", "open", "claimed", 2),
        ("task_updated", "started", "claimed", "doing", 4),
        ("task_updated", "commented", "doing", "doing", 5),
        ("task_updated", "finished", "doing", "done", 6),
        ("task_deleted", "deleted", "done", "done", 7),
    ]


def test_claiming_the_next_task_is_told_like_a_claim_by_id(agent, receiver):
    first, second = agent.post_task("First"), agent.post_task("Second")
    hook = Hook(agent, receiver)
    agent.claim_next("worker")
    agent.claim(second, "worker")
    next_one, by_id = hook.news()
    assert next_one["type"] == by_id["type"]
    assert next_one["data"] == by_id["data"] | {"task_id": first, "number": 3}
    assert by_id["data"] == {
        "memory_id": agent.memory_id,
        "task_id": second,
        "action": "claimed",
        "status": "claimed",
        "stage": None,
        "previous_status": "open",
        "actor_id": agent.key_id,
        "number": 4,
    }


def test_a_task_that_begins_to_wait_for_a_person_says_so_once(agent, receiver):
    hook = Hook(agent, receiver, events=["task_needs_person"])
    reviewed, asking = agent.post_task("Reviewed", review=True), agent.post_task("Asking")
    agent.move(reviewed, "done", claim_token=agent.claim(reviewed, "worker"))
    agent.lead(reviewed, "comments", text="I will look after lunch")
    token = agent.claim(asking, "worker")
    agent.move(asking, "blocked", stage="question", reason="Which port?", claim_token=token)
    failed = agent.post_task("Failed", status="failed")
    agent.lead(agent.post_task("Cancelled"), "cancel")
    assert hook.told("task_id", "status", "stage") == [
        ("task_needs_person", reviewed, "blocked", "review"),
        ("task_needs_person", asking, "blocked", "question"),
        ("task_needs_person", failed, "failed", None),
    ]


def test_what_the_server_does_by_itself_is_told(agent, hook):
    agent.ok("POST", "schedules", {"title": "Nightly", "cron": "@daily"})
    firing.fire_due(timezone.now() + timedelta(days=1))
    [(posted, task)] = hook.told("task_id")
    assert posted == "task_created"
    for _ in range(3):
        agent.claim(task)
        run_out_lease(task)
        jobs.end_lapsed_leases()
    assert hook.told("action", "status")[-4:] == [
        ("task_updated", "lapsed", "open"),
        ("task_updated", "claimed", "claimed"),
        ("task_updated", "lapsed", "blocked"),
        ("task_needs_person", "lapsed", "blocked"),
    ]
    firing.fire_due(timezone.now() + timedelta(days=2))
    assert ("flag_created",) in hook.told()

    card = agent.card("The freeze", expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    upkeep.tend(Memory.across_tenants.get(id=agent.memory_id), timezone.now() + timedelta(days=1))
    assert hook.told("card_id") == [("card_created", card["id"]), ("card_deleted", card["id"])]


def test_a_task_that_becomes_ready_is_told(agent, hook):
    first = agent.post_task("First")
    second = agent.post_task("Second", depends_on=[first])
    agent.move(first, "done")
    of_second = [x[1:3] for x in hook.told("action", "stage", "task_id") if x[3] == second]
    assert of_second == [("created", "waiting"), ("blockers_changed", None)]


def test_cards_risks_and_flags(agent, hook):
    card = agent.card("We deploy on Fridays", key="deploys")["id"]
    agent.card("We deploy on Fridays", key="deploys")
    agent.card("We deploy on Mondays", key="deploys")
    agent.ok("PATCH", f"{CARDS}/{card}", {"pinned": True})
    agent.ok("PATCH", f"{CARDS}/{card}/supersede", {})
    agent.ok("DELETE", f"{CARDS}/{card}")
    [flag] = agent.submit(risks=["The disk may fill"], flags=["Renew the domain"])["flag_ids"]
    agent.ok("PATCH", f"{CARDS}/{flag}", {"status": "acknowledged"})
    agent.ok("DELETE", f"{CARDS}/{flag}")
    assert hook.told("kind", "version", "pinned", "previous_status", "status") == [
        ("card_created", "card", 1, False, None, "active"),
        ("card_updated", "card", 2, False, "active", "active"),
        ("card_updated", "card", 2, True, "active", "active"),
        ("card_updated", "card", 2, True, "active", "superseded"),
        ("card_deleted", "card", 2, True, "superseded", "superseded"),
        ("card_created", "risk", 1, False, None, "active"),
        ("flag_created", "flag", 1, False, None, "active"),
        ("flag_updated", "flag", 1, False, "active", "acknowledged"),
        ("flag_deleted", "flag", 1, False, "acknowledged", "acknowledged"),
    ]


def test_every_front_end_is_heard(agent, hook):
    agent.tool("awareness_task", action="create", title="By a tool")
    agent.tool("awareness_card", summary="By a tool")
    browser, home = agent.browser(), f"/memories/{agent.memory_id}"
    browser.post(f"{home}/tasks/new", {"title": "By a person"})
    browser.post(f"{home}/cards/new", {"summary": "By a person"})
    fact = {"containerTag": agent.memory_id, "memories": [{"content": "By Supermemory's route"}]}
    agent.ok("POST", "/v4/memories", fact)
    assert hook.told() == [("task_created",), ("card_created",)] * 2 + [("card_created",)]


def test_deleting_a_conversation_tells_of_what_goes_with_it_and_a_dry_run_does_not(agent, hook):
    agent.card("We use tabs", key="style", session_id="kept")
    drawn = {"knowledge_cards": [{"summary": "We use spaces", "key": "style"}, "Lunch is at noon"]}
    agent.record("Talk", session_id="gone", insights=drawn | {"action_items": ["Reformat"]})
    hook.news()
    agent.ok("POST", "content/delete", {"session_id": "gone", "dry_run": True})
    assert hook.news() == []
    agent.ok("POST", "content/delete", {"session_id": "gone"})
    assert sorted(hook.told()) == [("card_deleted",), ("card_updated",), ("task_deleted",)]


def test_an_export_is_restored_in_silence_and_an_imported_note_is_news(agent, hook):
    said = {"title": "Old", "summary": "Old", "category": "decision"}
    said |= {"effective_at": "2024-01-01T00:00:00Z"}
    version = said | {"id": str(uuid4()), "number": 1}
    for kind, record in {
        "archived_task": {"title": "Old", "status": "failed", "id": str(uuid4())},
        "archived_card": said | {"id": str(uuid4()), "version": 1, "versions": [version]},
        "card": {"external_id": "note", "summary": "A note"},
    }.items():
        agent.ok("POST", "import", {"type": kind, "records": [record]})
    assert (agent.board()["total"], len(agent.cards())) == (1, 2)
    assert hook.told() == [("card_created",)]


def test_no_stored_text_is_sent_or_logged(agent, hook):
    own = {"user_id": "quokka", "session_id": "quokka", "agent_role": "quokka"}
    task = agent.post_task("quokka", detail="quokka", **own)
    token = agent.claim_next("quokka")["claim_token"]
    agent.move(task, "failed", reason="quokka", result="quokka", claim_token=token)
    agent.card("quokka", key="quokka", category="quokka", tags=["quokka"], **own)
    assert len(hook.news()) == 5
    assert "quokka" not in str([hook.receiver.received, hook.log()])


def test_a_webhook_hears_only_of_its_memory_and_its_events(agent, outsider, hook):
    with Receiver() as other:
        narrow = Hook(agent, other, events=["card_created"])
        for each in (agent.new_memory(), outsider, agent):
            each.post_task("Ship it")
            each.card("We deploy on Fridays")
        assert narrow.told("memory_id") == [("card_created", agent.memory_id)]
    assert hook.told() == [("task_created",), ("card_created",)]


def test_a_change_that_is_taken_back_takes_its_message_along(agent, hook):
    with transaction.atomic():
        agent.post_task("Ship it")
        assert Delivery.across_tenants.count() == 1
        transaction.set_rollback(True)
    assert hook.news() == []


def test_a_memory_without_webhooks_sends_no_statement_for_them(agent):
    def change():
        agent.post_task("Ship it")
        agent.claim_next()
        agent.ok("DELETE", f"{CARDS}/{agent.card('We deploy on Fridays')['id']}")

    of_deliveries = [each for each in statements(change) if "memories_delivery" in each]
    assert ["squads_entry" in each for each in of_deliveries] == [True, True]
