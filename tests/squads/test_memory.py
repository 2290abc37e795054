"""The board and the memory feed each other."""

import pytest

from memories.search.budget import BYTES_PER_TOKEN, size_of
from tests.support.api import embed_everything, whole_database
from tests.support.notes import PROJECT_NOTES

PITFALL = "The payment webhook is retried by the provider, so its handler must be idempotent."


def test_a_claim_brings_the_handoff_the_results_and_the_relevant_memories(agent):
    agent.record_all([PITFALL, *PROJECT_NOTES])
    schema, handler = agent.post_tasks(
        [
            "Add a payments table",
            {"title": "Handle the payment webhook", "after": ["Add a payments table"]},
        ]
    )
    agent.move(schema, "done", result="Added the table payment_events.")
    token = agent.claim(handler)
    agent.move(handler, "open", claim_token=token, handoff={"decisions": ["Verify the webhook"]})
    embed_everything()

    briefing = agent.claim_next()["briefing"]
    assert briefing["handoff"] == {"decisions": ["Verify the webhook"]}
    assert briefing["dependencies"] == [
        {"id": schema, "title": "Add a payments table", "result": "Added the table payment_events."}
    ]
    # Neither the notes that it has shown already, nor what has no bearing.
    assert [each["content"] for each in briefing["memories"]] == [PITFALL]
    assert "truncated" not in briefing


@pytest.mark.parametrize("tokens", [100, 300, 2000])
def test_a_briefing_fits_its_budget(agent, tokens):
    long = 'webhook "支付"\n' * 1200
    agent.record_all(f"{n} {long}" for n in range(3))
    done = agent.post_tasks([f"Part {n}" for n in range(22)])
    for each in done[-2:]:
        agent.move(each, "done", result=long)
    agent.submit(completed_tasks=done)
    task = agent.post_task("webhook", depends_on=done)
    agent.move(task, handoff={"goal": long})
    briefing = agent.claim_next(token_budget=tokens)["briefing"]
    assert size_of(briefing) <= tokens * BYTES_PER_TOKEN
    assert briefing["truncated"]
    assert briefing["handoff"]["notes"].startswith("Goal: webhook")


def test_a_briefing_keeps_to_the_tasks_end_user(agent):
    for user in ("ann", "bob", ""):
        agent.record(f"webhook retries for {user or 'all'}", user_id=user)
    agent.post_task("webhook retries", user_id="ann")
    memories = agent.claim_next()["briefing"]["memories"]
    assert {each["content"].split()[-1] for each in memories} == {"ann", "all"}


def test_a_finish_and_a_handoff_can_be_recalled(agent):
    first, second = agent.post_tasks(["Speed up the importer", "Split the parser"])
    agent.claim(first, "worker-1")
    agent.move(first, "done", result="Batched the inserts with COPY.")
    agent.claim(second)
    agent.move(second, "open", handoff={"files": ["lexer/tokens.py"], "open_questions": ["Tabs?"]})
    hit = agent.recall("COPY inserts")[0]
    assert hit["content"] == "Task done: Speed up the importer\nBatched the inserts with COPY."
    assert (hit["agent_role"], hit["metadata"]["task_id"]) == ("worker-1", first)
    assert "Open questions: Tabs?" in agent.recalled("lexer/tokens.py")[0]


def test_a_deleted_task_leaves_no_word_and_no_gap(agent):
    task = agent.post_task("zebra", detail="zebra", agent_role="zebra")
    agent.claim(task, "zebra")
    agent.move(task, "open", handoff={"goal": "zebra"})
    agent.move(task, "done", result="zebra")
    agent.on_board("DELETE", f"/{task}")
    assert "zebra" not in whole_database()
    board = agent.board()
    assert (board["total"], board["last_event_id"]) == (0, 5)
    assert agent.send("GET", "events/stream?last_event_id=0").text.count("\nevent: ") == 5


@pytest.mark.parametrize("said", [{"result": "zebra"}, {"handoff": {"goal": "zebra"}}])
def test_forgetting_the_memory_takes_it_off_the_task(agent, said):
    task = agent.post_task("Plain")
    agent.move(task, "blocked", **said)
    agent.ok("DELETE", f"content/{agent.history(task)[-1]['note_id']}")
    assert "zebra" not in whole_database()
    assert agent.task(task)["status"] == "blocked"


def test_the_next_holder_learns_why_the_task_was_reopened(agent):
    task = agent.post_task("Store the price")
    agent.move(task, "done", result="Stored the price as a float.")
    agent.move(task, "open", reason="It must be in zebra cents.", session_id="s")
    briefing = agent.claim_next()["briefing"]
    assert (briefing["reopened"], briefing["memories"]) == ("It must be in zebra cents.", [])
    agent.ok("POST", "content/delete", {"session_id": "s"})
    assert "zebra" not in whole_database()
