"""Models write these payloads, so every field gets every odd value. None may cause a 5xx."""

import json
from secrets import token_hex

import pytest

from awareness.mcp.tools import TOOLS
from awareness.protocol.board.tasks import TaskInput
from awareness.protocol.knowledge import insights
from awareness.protocol.knowledge.cards import CardInput
from awareness.protocol.knowledge.skills import SkillInput
from tests.support.api import CARDS, tool_call

ODD = [
    True,
    -1,
    10**30,
    " ",
    "[",
    "a\0\ud83d",
    "😀" * 255,
    token_hex(1500),
    [[1]],
    [None],
    {"a": {}},
]
ITEMS = {
    "knowledge_cards": (CardInput, {"summary": "s"}),
    "skills": (SkillInput, {"name": "n", "summary": "s"}),
    "action_items": (TaskInput, {"title": "t"}),
    "entities": (insights.EntityInput, {"name": "n"}),
    "relations": (insights.RelationInput, {"source": "a", "target": "b"}),
    "completed_tasks": (insights.CompletionInput, {"task_id": "t"}),
}


@pytest.mark.parametrize("name", ITEMS)
def test_in_an_envelope(agent, name):
    shape, sound = ITEMS[name]
    items = [sound | {field: value} for field in shape().fields for value in ODD]
    reply = agent.submit(**{name: [*items, *ODD]})
    assert any(key.endswith("_skipped") for key in reply)
    assert agent.context("query=s")["rendered_context"]
    for path in (CARDS, "skills", "rules", "insights/action-items", "graph/entities"):
        agent.ok("GET", path)


@pytest.mark.parametrize("name", sorted(TOOLS.keys() - {"awareness_recall", "awareness_record"}))
def test_in_a_tool(agent, name):
    sound = {"id": agent.card("s")["id"]} if name == "awareness_card" else {"type": "knowledge"}
    for field in TOOLS[name].advertised:
        for value in ODD:
            reply = agent.send("POST", "/mcp", tool_call(name, **sound | {field: value}))
            assert reply.status_code == 200, json.dumps({field: value})
