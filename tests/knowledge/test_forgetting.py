import pytest

from memories.search.index import packing
from tests.support.api import CARDS, embed_everything, whole_database
from tests.support.notes import BILLING_NOTES

DERIVED = {
    "knowledge_cards": ["zebra card"],
    "risks": ["zebra risk"],
    "flags": ["zebra flag"],
    "action_items": ["zebra task"],
    "skills": [{"name": "zebra skill", "summary": "s"}],
    "relations": [{"source": "zebra a", "target": "zebra b"}],
    "turn_brief": "zebra brief",
}


def test_forgetting_an_event_takes_all_that_came_from_it(agent):
    agent.record_all(BILLING_NOTES * 3, session_id="other")
    agent.card("giraffe")
    event = agent.record("zebra", insights=DERIVED, external_id="e")["id"]
    packing.pack_where_due()
    embed_everything()
    assert agent.tool("awareness_forget", id=event)["deleted"] == 1
    assert "zebra" not in whole_database()
    assert (agent.cards(), len(agent.contents("limit=500"))) == (["giraffe"], 150)

    assert agent.record("zebra", insights=DERIVED, external_id="e")["insights_stored"] is False
    assert "zebra" not in whole_database()


@pytest.mark.parametrize("label", ["session_id", "user_id"])
def test_deleting_a_session_or_a_user_takes_their_knowledge(agent, label):
    agent.submit(**DERIVED, **{label: "gone"})
    agent.card("giraffe", **{label: "stays"})
    agent.ok("POST", "content/delete", {label: "gone"})
    assert ("zebra" in whole_database(), agent.cards()) == (False, ["giraffe"])


def test_a_card_falls_back_on_the_version_before_a_forgotten_one(agent):
    agent.card("Deploy on Monday", key="k")
    newer = {"knowledge_cards": [{"summary": "Deploy on zebra day", "key": "k"}]}
    agent.ok("DELETE", f"content/{agent.record('said', insights=newer)['id']}")
    assert agent.recalled("deploy") == agent.cards() == ["Deploy on Monday"]
    assert "zebra" not in whole_database()


def test_any_id_that_recall_returns_can_be_read_and_forgotten(agent):
    agent.submit(**{name: DERIVED[name] for name in DERIVED.keys() - {"action_items", "relations"}})
    agent.card("zebra one", key="k")
    agent.card("zebra two", key="k")
    hits = agent.recall("zebra", limit=20)
    assert {hit["type"] for hit in hits} == {"event", "card", "risk", "flag", "skill"}
    ids = [hit["id"] for hit in hits]
    assert [hit["id"] for hit in agent.tool("awareness_recall", ids=ids)["results"]] == ids
    assert agent.token().tool("awareness_forget", ids=ids)["code"] == "PERMISSION_DENIED"
    assert agent.tool("awareness_forget", ids=ids)["deleted"] == len(ids)
    assert "zebra" not in whole_database()
    assert agent.tool("awareness_forget", ids=ids)["code"] == "NOT_FOUND"


def test_a_deleted_card_does_not_return_with_its_external_id(agent):
    agent.ok("DELETE", f"{CARDS}/{agent.card('zebra', external_id='n1')['id']}")
    reply = agent.submit(knowledge_cards=[{"summary": "zebra", "external_id": "n1"}])
    assert "deleted" in reply["cards_skipped"][0]["reasons"][0]
    assert "zebra" not in whole_database()


def test_deleting_a_memory_takes_its_knowledge(agent):
    agent.submit(**DERIVED)
    agent.card("zebra, not card", supersedes=agent.card("zebra old")["id"])
    agent.ok("DELETE", "")
    assert "zebra" not in whole_database()


def test_what_was_edited_or_merged_still_goes_with_its_source(agent):
    (task,) = agent.submit(action_items=["Plain task"])["task_ids"]
    finished = {"completed_tasks": [{"task_id": task, "reason": "zebra"}]}
    first = agent.record("one", insights=DERIVED | finished)
    agent.ok("PATCH", f"{CARDS}/{first['card_ids'][0]}", {"tags": ["edited"]})
    more = {"relations": [{"source": "zebra a", "target": "c"}], "skills": DERIVED["skills"]}
    second = agent.record("two", insights=more)
    for event in (first, second):
        agent.ok("DELETE", f"content/{event['id']}")
    assert "zebra" not in whole_database()


def test_a_card_deleted_by_id_does_not_return_with_its_event(agent):
    event = {"insights": {"knowledge_cards": ["zebra"]}, "external_id": "e"}
    ids = agent.record("said", **event)["card_ids"]
    assert agent.ok("POST", "content/delete", {"ids": ids})["deleted"] == 1
    assert agent.record("said", **event)["cards_skipped"]
    assert "zebra" not in whole_database()
