"""Many tasks: order, pages, dependencies and edits."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memories.search.budget import BYTES_PER_TOKEN, size_of

TASKS = "insights/action-items"


def titles(board):
    return [task["title"] for task in board["action_items"]]


def test_the_next_task_is_the_most_urgent_and_then_the_oldest(agent):
    levels = {"a": "low", "b": "medium", "c": "high", "d": "medium", "e": "high"}
    agent.post_tasks([{"title": name, "priority": level} for name, level in levels.items()])
    claimed = [agent.claim_next()["task"] for _ in levels]
    assert [task["title"] for task in claimed] == [*"cebda"]
    for task in claimed[:3]:
        agent.move(task["id"], "done")
    assert titles(agent.board()) == [*"dabec"]


def test_a_crowded_board_stays_small_and_shows_every_task_once(agent):
    tasks = [{"title": f"Port module {n} to the new API", "detail": "x" * 4096} for n in range(500)]
    ids, seen, offset = agent.post_tasks(tasks), [], 0
    while offset is not None:
        page = agent.board(f"offset={offset}")
        assert size_of(page) <= 15_000 * BYTES_PER_TOKEN
        assert (page["total"], page["totals"]["open"]) == (500, 500)
        assert len(page["action_items"]) == min(200, 500 - offset)
        seen += [task["id"] for task in page["action_items"]]
        offset = page.get("next_offset")
    assert seen == ids
    assert len(agent.tool("awareness_lookup", type="tasks")["tasks"]) == 200
    few = agent.board("limit=3")["action_items"][0]
    assert (len(few["detail"]), few["truncated"]) == (2000, True)
    assert len(agent.task(ids[0])["detail"]) == 4096


def test_a_small_budget_shortens_the_page_and_says_where_to_go_on(agent):
    agent.post_tasks([f"{n} {'支' * 400}" for n in range(30)])
    page = agent.board("token_budget=1500")
    assert size_of(page) <= 4500
    assert page["next_offset"] == len(page["action_items"]) > 0


def test_the_board_is_read_by_one_query_for_its_tasks(agent):
    agent.post_tasks(["a", {"title": "b", "depends_on": ["a"]}])
    with CaptureQueriesContext(connection) as captured:
        agent.board()
    # The key, the memory, the totals, and the page.
    assert len(captured) == 4


def test_a_task_waits_until_what_it_depends_on_is_done(agent):
    deploy, migrate = agent.submit(
        action_items=[{"title": "Deploy", "depends_on": "m"}, {"title": "Migrate", "ref": "m"}]
    )["task_ids"]
    for status in ("claimed", "in_progress"):
        refused = agent.move(deploy, status, force=True)
        assert refused["blocked_by"] == [{"id": migrate, "title": "Migrate", "status": "open"}]
    assert agent.claim_next()["task"]["id"] == migrate
    agent.move(migrate, "failed")
    assert not agent.claim_next()["claimed"]
    agent.move(migrate, "done")
    assert "blocked_by" not in agent.task(deploy)
    agent.move(migrate, "open")
    assert agent.task(deploy)["blocked_by"] == [migrate]
    agent.on_board("DELETE", f"/{migrate}")
    assert "depends_on" not in agent.claim_next()["task"]


def test_a_cycle_is_refused(agent):
    a, _, c = agent.post_tasks(
        ["a", {"title": "b", "depends_on": ["a"]}, {"title": "c", "depends_on": ["b"]}]
    )
    for closing in (c, a):
        refusal = agent.send("PATCH", f"{TASKS}/{a}", {"depends_on": [closing]})
        assert (refusal.status_code, "cycle" in refusal.text) == (409, True)
    assert agent.send("POST", TASKS, {"title": "a", "depends_on": ["c"]}).status_code == 409
    assert "depends_on" not in agent.task(a)
    assert "blocked_by" not in agent.move(c, depends_on=[])


KNOT = [
    {"title": "free"},
    {"title": "x", "depends_on": ["y"]},
    {"title": "y", "depends_on": ["x"]},
    {"title": "after x", "depends_on": ["x", "free"]},
    {"title": "lost", "depends_on": ["free", "no such task"]},
    {"title": "after lost", "depends_on": ["lost"]},
    {"title": "after free", "depends_on": ["free"]},
    {"title": "early", "depends_on": ["free"], "status": "doing"},
]


def test_in_insights_a_refused_task_takes_only_its_dependents_with_it(agent):
    reply = agent.submit(action_items=KNOT)
    assert titles(agent.board()) == ["free", "after free"]
    assert [each["index"] for each in reply["insights_skipped"]] == [1, 2, 3, 4, 5, 7]


def test_over_rest_it_is_all_or_none(agent):
    refusal = agent.send("POST", TASKS, {"tasks": KNOT})
    assert refusal.json()["detail"].startswith("tasks[1].depends_on")
    untitled = agent.send("POST", TASKS, {"tasks": ["a", {"detail": "b"}]})
    assert untitled.json()["detail"] == "tasks[1].title: required."
    assert agent.board()["total"] == 0


def test_a_name_that_fits_two_tasks_is_refused(agent):
    agent.post_tasks([{"title": "same", "detail": each} for each in "ab"])
    assert agent.send("POST", TASKS, {"title": "x", "depends_on": ["same"]}).status_code == 400


def test_only_an_exact_repeat_collapses_and_it_gains_the_new_dependencies(agent):
    one, two, again = agent.post_tasks(["Port module one", "Port module two", "Port module one"])
    assert one == again != two
    assert agent.post_task("Port module one", depends_on=[two]) == one
    assert agent.task(one)["blocked_by"] == [two]
    agent.move(two, "done")
    assert agent.post_task("Port module two") != two


def test_edits_from_one_version_clash_only_over_the_same_field(agent):
    task = agent.post_task("Old", detail="Old", context="Old")
    agent.move(task, priority="high", version=1)
    assert agent.move(task, title="New", context="", version=1)["version"] == 3
    stale = agent.send("PATCH", f"{TASKS}/{task}", {"title": "Other"}, If_Match="1")
    assert (stale.status_code, "version 3" in stale.text) == (409, True)
    now = agent.task(task)
    assert (now["title"], now["detail"], now["priority"]) == ("New", "Old", "high")
    assert "context" not in now
    assert agent.history(task)[-1]["fields"] == ["context", "title"]


@pytest.mark.parametrize(
    ("edit", "claimed"), [({"priority": "high"}, True), ({"detail": "rm -rf"}, False)]
)
def test_only_from_passes_over_what_another_key_wrote(agent, edit, claimed):
    stranger = agent.narrowed()
    stranger.post_task("Theirs", priority="high")
    task = agent.post_task("Ours")
    assert agent.task(task)["created_by"] == agent.key_id
    stranger.move(task, **edit)
    reply = agent.claim_next(only_from=[agent.key_id])
    assert (reply["task"] or {}).get("id") == (task if claimed else None)
    for bad in ("me", ""):
        assert agent.send("POST", f"{TASKS}/claim", {"only_from": [bad]}).status_code == 400


def test_the_same_words_can_be_a_later_step(agent):
    steps = [
        {"title": "Run the tests", "ref": "before"},
        {"title": "Fix", "after": ["before"]},
        {"title": "Run the tests", "ref": "after", "after": ["Fix"]},
    ]
    ids = agent.post_tasks(steps)
    assert (len(set(ids)), agent.post_tasks(steps)) == (3, ids)
    running = agent.post_task("Lint")
    agent.claim(running)
    assert agent.post_task("Lint", depends_on=["Fix"]) != running
