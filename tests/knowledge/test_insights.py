import json

import pytest

from awareness.protocol.events import advice
from tests.support.api import embed_everything

ENVELOPE = {
    "knowledge_cards": [{"title": "SQLite", "content": "One file.", "category": "decision"}],
    "risks": [{"title": "Disk may fill", "severity": "high", "mitigation": "Alert at 80%"}],
    "action_items": [{"title": "Write the migration", "description": "For orders"}],
    "skills": [{"name": "Back up", "methods": ["Copy the file"]}],
    "entities": [{"name": "SQLite", "type": "database"}],
    "relations": [{"subject": "Cache", "relation_type": "uses", "object": "sqlite"}],
    "turn_brief": "Moved the cache.",
}
CARRIERS = {
    "beside an event": lambda agent: agent.record("Chose SQLite.", insights=ENVELOPE),
    "with empty content": lambda agent: agent.record("", insights=ENVELOPE),
    "as a string": lambda agent: agent.tool("awareness_record", insights=json.dumps(ENVELOPE)),
    "as the content": lambda agent: agent.tool("awareness_record", content=json.dumps(ENVELOPE)),
    "in an item": lambda agent: agent.write(
        {"items": ["a", {"content": "b", "insights": ENVELOPE}]}
    ),
    "beside a list": lambda agent: agent.record_all(["a", "b"], insights=ENVELOPE),
    "submitted flat": lambda agent: agent.submit(**ENVELOPE, session_id="s"),
    "submitted nested": lambda agent: agent.submit(insights=ENVELOPE, memory_id="ignored"),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_every_envelope_is_stored_and_a_retry_adds_nothing(agent, carrier):
    reply, again = CARRIERS[carrier](agent), CARRIERS[carrier](agent)
    counts = ("cards", "risks", "action_items", "skills", "entities", "relations")
    assert [reply[f"{name}_created"] for name in counts] == [1] * 6
    assert not any(again.get(f"{name}_created") for name in counts)
    assert (reply["status"], again["task_ids"]) == ("ok", reply["task_ids"])
    (risk,) = agent.ok("GET", "insights/risks?level=high&status=active")["risks"]
    assert (agent.cards(), risk["mitigation"]) == (["One file."], "Alert at 80%")
    assert agent.contents().count("Moved the cache.") == 1


def test_a_bad_item_is_skipped_with_a_reason_and_the_rest_is_kept(agent):
    reply = agent.record(
        "Kept too.",
        insights={
            "knowledge_cards": [
                7,
                {"tags": ["x"]},
                {"summary": "good", "confidence": "high", "category": "odd", "status": "odd"},
                {"summary": {"a": 1}},
                {"summary": "x", "action": "update:nothing"},
            ],
            "skills": [{"name": "No steps"}],
            "relations": [{"source": "a"}],
            "completed_tasks": ["unknown"],
            "source_date": "some day",
            "cards": ["misnamed"],
        },
    )
    assert (agent.cards(), agent.contents()) == (["good"], ["Kept too."])
    assert [each["card_index"] for each in reply["cards_skipped"]] == [0, 1, 3, 4]
    assert "summary: required" in reply["cards_skipped"][1]["reasons"][0]
    assert "methods" in reply["skills_skipped"][0]["reasons"][0]
    assert [each["list"] for each in reply["insights_skipped"]] == [
        *("completed_tasks", "insights", "relations", "source_date")
    ]


@pytest.mark.parametrize("insights", ["{not json", 5, True, {"risks": 3}, {"skills": [[]]}])
def test_an_unreadable_envelope_does_not_cost_the_event(agent, insights):
    reply = agent.record("Kept.", insights=insights)
    assert (reply["written"], reply["insights_stored"]) == (1, False)
    assert reply.get("insights_skipped") or reply["skills_skipped"]


def test_an_idempotency_key_covers_insights(agent):
    body = {"insights": {"knowledge_cards": [{"summary": "one", "key": "k"}]}}
    first = agent.write(body, Idempotency_Key="a")
    agent.card("two", key="k")
    assert (agent.write(body, Idempotency_Key="a"), agent.cards()) == (first, ["two"])
    other = {"memory_id": agent.memory_id, "insights": {"risks": ["other"]}}
    assert agent.send("POST", "/api/v1/mcp/events", other, Idempotency_Key="a").status_code == 409


def test_extraction_is_asked_once_events_have_gathered(agent):
    def asked(n, **fields):
        return "_extraction_instruction" in agent.record(f"turn {n}", session_id="s", **fields)

    assert [asked(n) for n in range(8)] == [False] * 5 + [True, False, False]
    assert not any(asked(n, event_type="tool_use") for n in range(10, 20))
    assert not asked(20, insights={})
    assert [asked(n) for n in range(30, 36)] == [False] * 5 + [True]
    assert len(advice.EXTRACTION_INSTRUCTION.encode()) < 1500


def test_an_sdk_gets_a_request_that_holds_the_events(agent):
    agent.card("Known already.")
    replies = [agent.record_all([f"turn {n}"], session_id="s") for n in range(6)]
    assert ["extraction_request" in reply for reply in replies] == [False] * 5 + [True]
    request = replies[-1]["extraction_request"]
    assert [event["content"] for event in request["events"]] == [f"turn {n}" for n in range(6)]
    assert "{existing_cards}" in request["system_prompt"]
    assert (len(request["existing_cards"]), len(json.dumps(request)) < 1500) == (1, True)


def test_with_redis_down_knowledge_is_still_stored(agent, redis_down):
    agent.card("use npm")
    assert agent.record("x", insights={"knowledge_cards": ["use pnpm, not npm"]})["perception"]
    assert agent.record("y")["written"] == 1


def test_signals_are_few_and_are_not_repeated(agent):
    pitfall = agent.card(
        "The seed script truncates the customers table on staging.", category="pitfall"
    )
    agent.card("We keep sessions in Redis, for its expiry.", category="decision")
    embed_everything()

    def signals(text, session="s"):
        return [
            each["type"] for each in agent.record(text, session_id=session).get("perception", [])
        ]

    assert signals("About to run the seed script on staging.") == ["guard"]
    assert signals("Running the seed script on staging now.") == []
    assert signals("Running the seed script on staging now.", "another") == ["guard"]
    assert signals("Looking at how sessions expire in Redis.") == ["related_decision"]
    assert signals("We keep sessions in Postgres instead of Redis.") == ["contradiction"]
    for unrelated in (
        "Fixed the footer's colour.",
        "Wrote a script to resize images.",
        "Deployed staging.",
    ):
        assert signals(unrelated, "fresh") == []
    (standing,) = agent.tool("awareness_lookup", type="perception")["signals"]
    assert standing["card_id"] == pitfall["id"]


def test_tasks_are_listed_and_moved(agent):
    items = [{"title": "Low", "priority": "low"}, {"title": "High", "priority": "HIGH"}, "Old"]
    low, high, old = agent.submit(action_items=items)["task_ids"]
    assert agent.submit(completed_tasks=[{"task_id": old}])["tasks_auto_completed"] == 1

    def titles(parameters=""):
        found = agent.ok("GET", f"insights/action-items?agent_role=x&{parameters}")
        return [task["title"] for task in found["action_items"]]

    assert titles() == ["High", "Low", "Old"]
    claim = {"status": "claimed", "agent_role": "w1"}
    assert agent.ok("PATCH", f"insights/action-items/{high}", claim)["claimed"]
    lost = agent.tool("awareness_record", task_id=high, status="claimed", agent_role="w2")
    assert (lost["status"], lost["current_agent_role"]) == ("conflict", "w1")
    assert [titles(f"status={x}") for x in ("pending", "in_progress", "completed")] == [
        *(["Low"], ["High"], ["Old"])
    ]
    assert agent.tool("awareness_record", task_id=low, status="completed")["new_status"] == "done"
    assert agent.send("PATCH", f"insights/action-items/{low}", {"status": "odd"}).status_code == 400
    agent.record("High is done.")
    assert agent.tool("awareness_lookup", type="tasks", status="claimed")["total"] == 1


def test_one_call_can_finish_a_task_and_record_what_was_learned(agent):
    (task,) = agent.submit(action_items=["Do it"])["task_ids"]
    said = {"content": "Done.", "insights": {"knowledge_cards": ["Learned."]}}
    assert (
        agent.tool("awareness_record", task_id=task, status="done", **said)["new_status"] == "done"
    )
    assert (agent.contents(), agent.cards()) == (["Task done: Do it", "Done."], ["Learned."])
