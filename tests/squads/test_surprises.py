"""A request changes what it names and nothing else, or says what it did instead."""

import pytest

from squads.models import Schedule
from tests.support.api import CARDS

LEVELS = {
    "high": ["P0", "p1", 0, "1", "highest", "Very high", "urgent"],
    "medium": ["P2", 2, "normal"],
    "low": ["P3", "P4", 3, "4", "lowest", "trivial"],
}


@pytest.mark.parametrize("level", LEVELS)
def test_the_usual_names_of_a_priority_are_understood_everywhere(agent, level):
    for word in LEVELS[level]:
        posted = agent.on_board("POST", "", {"title": f"Posted {word}", "priority": word})
        (drawn,) = agent.submit(action_items=[{"title": f"Drawn {word}", "priority": word}])[
            "task_ids"
        ]
        edited = agent.move(agent.post_task(f"Edited {word}", priority="low"), priority=word)
        schedule = agent.ok("POST", "schedules", {"title": "S", "cron": "@daily", "priority": word})
        assert {x["priority"] for x in (posted, agent.task(drawn), edited, schedule)} == {level}
        assert "notice" not in posted


def test_an_unknown_label_is_replaced_with_a_notice(agent):
    task, card = {"title": "x", "priority": "soon", "status": "someday"}, {"summary": "y"}
    said = "priority: not one of high, medium, low, so it is medium."
    assert agent.on_board("POST", "", task)["notice"].startswith(f"{said} status: not one of")
    several = agent.on_board("POST", "", {"tasks": ["z", *[task] * 9]})["notice"]
    assert several.startswith(f"tasks[1].{said}") and several.endswith("And 13 more.")
    risks, cards = [card | {"severity": 5}], [card | {"category": "idea"}]
    notice = agent.submit(action_items=[task], risks=risks, knowledge_cards=cards)["notice"]
    for place in (f"action_items[0].{said}", "risks[0].level:", "knowledge_cards[0].category:"):
        assert place in notice
    assert "so it is key_point" in agent.ok("POST", CARDS, cards[0])["notice"]
    assert "so it is key_point" in agent.tool("awareness_card", **cards[0])["notice"]


@pytest.mark.parametrize(
    "statuses",
    [
        ["blocked", "done"],
        ["failed", "done"],
        ["done", "failed"],
        ["doing", "done"],
        ["blocked", "doing", "blocked"],
        ["open", "claimed", "doing", "done"],
    ],
)
def test_a_result_stays_until_it_is_replaced_or_the_task_is_reopened(agent, statuses):
    token = agent.claim(task := agent.post_task("Task"))
    agent.move(task, statuses[0], claim_token=token, result="Half of it.")
    assert {agent.move(task, status)["result"] for status in statuses[1:]} == {"Half of it."}
    assert "result" not in agent.move(task, "open")
    assert [x["result"] for x in agent.history(task) if "result" in x] == ["Half of it."]


def test_a_reason_stays_while_the_trouble_does(agent):
    agent.move(task := agent.post_task("Task"), "blocked", reason="No access.")
    assert agent.move(task, "failed")["reason"] == "No access."
    assert "reason" not in agent.move(task, "done")


def test_deleting_a_result_brings_back_the_one_that_it_replaced(agent):
    agent.move(task := agent.post_task("Task"), "blocked", result="Half of it.")
    agent.move(task, "done", result="All of it.")
    agent.ok("DELETE", f"content/{agent.history(task)[-1]['note_id']}")
    assert agent.task(task)["result"] == "Half of it."


def chain(agent):
    return agent.post_tasks(["1", {"title": "2", "after": ["1"]}, {"title": "3", "after": ["2"]}])


def test_a_task_is_done_before_its_dependencies_only_by_force(agent):
    first, second, third = chain(agent)
    assert agent.move(second, "done")["blocked_by"][0]["id"] == first
    assert agent.tool("awareness_record", task_id=second, status="done")["status"] == "conflict"
    assert first in agent.submit(completed_tasks=[second])["insights_skipped"][0]["reasons"][0]
    dragged = {"status": "done", "dragged": ""}
    page = agent.browser().post(f"/memories/{agent.memory_id}/tasks/{second}/change", dragged)
    assert (page.status_code, "It waits for: 1." in page.text) == (409, True)
    late = agent.move(agent.post_task("4"), "done", depends_on=[first])
    assert late["reason"] == "dependencies_not_done"
    posted = {"title": "5", "status": "done", "depends_on": [first]}
    assert agent.send("POST", "insights/action-items", posted).status_code == 400
    assert agent.task(third)["blocked_by"] == [second]

    assert agent.on_board("POST", "", posted | {"force": True})["status"] == "done"
    assert agent.move(second, "done", force=True)["status"] == "done"


def test_an_approval_needs_force_once_a_dependency_is_open_again(agent):
    first, second, _ = chain(agent)
    agent.move(first, "done")
    token = agent.claim(second, "w", review=True)
    agent.move(first, "open")
    agent.move(second, "doing", claim_token=token)
    assert agent.move(second, "done", claim_token=token)["reason"] == "dependencies_not_done"
    agent.move(first, "done")
    agent.move(second, "doing", claim_token=token)
    agent.move(first, "open")
    # Work that has begun can always be finished.
    assert agent.move(second, "done", claim_token=token)["stage"] == "review"
    assert agent.send("POST", f"insights/action-items/{second}/approve").status_code == 409
    assert agent.lead(second, "approve", force=True)["status"] == "done"


def test_a_plugin_may_list_completed_tasks_in_any_order(agent):
    assert agent.submit(completed_tasks=chain(agent)[::-1])["tasks_auto_completed"] == 3


def test_a_save_changes_only_what_differs(agent):
    needs = agent.post_tasks([{"title": x, "status": "done"} for x in "abc"])[::-1]
    fields = {"detail": "One\r\ntwo", "depends_on": needs, "touches": ["b", "a"]}
    before = agent.task(task := agent.post_task("Two\nlines", **fields))
    same = {"detail": "One\ntwo", "depends_on": needs[::-1], "touches": ["a", "b"]}
    assert agent.narrowed().move(task, "open", review=False, **same) == before

    form = {"title": "Twolines", "priority": "high", **same}
    agent.browser().post(f"/memories/{agent.memory_id}/tasks/{task}/edit", form)
    assert agent.history(task)[-1]["fields"] == ["priority"]
    assert agent.claim_next(only_from=[agent.key_id])["task"]["depends_on"] == needs


def test_a_schedule_keeps_its_author_when_another_only_tunes_it(agent):
    def author():
        return str(Schedule.across_tenants.get().key_id)

    whole, other = {"title": "Tidy", "cron": "@daily"}, agent.narrowed()
    agent.ok("POST", "schedules", whole)
    other.ok("PATCH", "schedules/Tidy", whole | {"priority": "high"})
    other.ok("POST", "schedules", {"name": "Tidy", "paused": True})
    assert author() == agent.key_id
    other.ok("PATCH", "schedules/Tidy", {"paused": False})
    assert author() == other.key_id
    agent.ok("POST", "schedules", whole)
    assert author() == agent.key_id
