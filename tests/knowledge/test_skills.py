from datetime import timedelta

import pytest
from django.utils import timezone

from memories.knowledge import upkeep
from memories.models import Memory
from tests.support.api import embed_everything

SKILL = {
    "name": "Publish the package",
    "summary": "Release to the registry.",
    "methods": ["Bump the version", {"step": 9, "description": "Tag it", "tool_hint": "git"}],
    "trigger_conditions": ["When releasing"],
    "pitfalls": "The mirror refuses uploads",
}


@pytest.fixture
def skill(agent):
    return agent.ok("POST", "skills", SKILL)["id"]


def use(agent, skill, outcome):
    reply = agent.tool("awareness_mark_skill_used", skill_id=skill, outcome=outcome)
    return reply["decay_score"], reply["confidence"], reply["status"]


def test_the_same_name_revises_a_skill_and_keeps_its_record(agent, skill):
    card = agent.card("The registry wants a token.")["id"]
    assert agent.send("POST", f"skills/{skill}/use").json()["usage_count"] == 1
    revised = {
        "name": "publish  the PACKAGE",
        "verification": ["View it"],
        "source_card_ids": [card, "x"],
    }
    assert agent.submit(skills=[revised])["skill_ids"] == [skill]
    applied = agent.tool("awareness_apply_skill", skill_id=skill, context="")
    assert applied["methods"][1] == {"step": 2, "description": "Tag it", "tool_hint": "git"}
    assert (applied["verification"], applied["usage_count"]) == (["View it"], 2)
    assert [each["id"] for each in applied["linked_cards"]] == [card]
    assert agent.ok("GET", "skills?query=releasing")["total"] == 1


def test_three_failures_in_a_row_take_it_out_of_use_until_it_is_rewritten(agent, skill):
    outcomes = ["success", "failed", "failed", "partial", "failed", "failed", "failed"]
    assert [use(agent, skill, each) for each in outcomes] == [
        (1, 0.75, "active"),
        (0.8, 0.65, "active"),
        (0.6, 0.55, "active"),
        (0.7, 0.55, "active"),
        (0.5, 0.45, "active"),
        (0.3, 0.35, "active"),
        (0.1, 0.25, "needs_review"),
    ]
    assert agent.send("POST", f"skills/{skill}/apply").status_code == 409
    assert agent.recall("publish") == agent.ok("GET", "skills")["skills"] == []
    assert agent.ok("GET", "skills?status=needs_review")["total"] == 1
    agent.submit(skills=[SKILL])
    assert use(agent, skill, "failed")[2] == "active"


def test_an_unused_skill_fades_and_a_pinned_one_does_not(agent, skill):
    agent.ok("POST", "skills", {"name": "Pinned", "summary": "s", "pinned": True})
    scores = []
    for days in (30, 30, 60):
        upkeep.tend(Memory.across_tenants.get(), timezone.now() + timedelta(days=days))
        scores.append([each["decay_score"] for each in agent.ok("GET", "skills")["skills"]])
    assert scores == [[1, 0.5], [1, 0.5], [1, 0.25]]
    assert [each["title"] for each in agent.context()["active_skills"]] == ["Pinned"]


def test_a_reader_can_apply_a_skill_and_changes_nothing(agent, skill):
    reader = agent.narrowed(access="read")
    assert reader.ok("POST", f"skills/{skill}/apply")["usage_count"] == 0
    assert reader.send("POST", f"skills/{skill}/use").status_code == 403


def test_several_cards_on_one_procedure_invite_a_skill(agent):
    hints = []
    for note in (
        "To publish the package, bump the version first.",
        "Publishing the package needs a registry token.",
        "After you publish the package, check the version on the registry.",
    ):
        hints.append(agent.card(note, category="workflow").get("_skill_crystallization_hint"))
        embed_everything()
    assert (hints[:2], len(hints[2]["similar_cards"])) == ([None, None], 3)
    agent.submit(skills=[SKILL | {"source_card_ids": [x["id"] for x in hints[2]["similar_cards"]]}])
    later = agent.card("Publish the package from a clean checkout.", category="workflow")
    assert "_skill_crystallization_hint" not in later
