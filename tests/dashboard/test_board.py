"""The board and a task's panel: what they show, what they offer, and what they refuse."""

import re
from itertools import combinations
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from awareness.accounts.models import Member
from awareness.dashboard.board import layout
from squads.board import graph, rows
from tests.support.board_pages import buttons_in, ended, form_on, handle, page_of


def email_of(agent):
    return Member.across_tenants.get(id=agent.caller.member_id).user.email


def resubmit(agent, task):
    agent.lead(task, "reject", reason="Again", agent_role="other-lead")
    agent.move(task, "done", claim_token=agent.claim(task, "worker-2"), result="Changed.")


@pytest.mark.parametrize(
    ("form", "fields"),
    [
        ("decide-{}", {"decision": "approve"}),
        ("decide-{}", {"decision": "reject", "reason": "No"}),
        ("decide-{}", {"decision": "cancel"}),
        ("move", {"status": "failed"}),
        ("delete", {"delete": ""}),
    ],
)
def test_nothing_is_done_to_work_that_was_resubmitted_since_it_was_seen(agent, form, fields):
    task = ended(agent, "Split it", "done", review=True, result="Changed.")
    send = form_on(agent, f"tasks/{task}", form.format(task))
    resubmit(agent, task)
    before = agent.task(task)
    status, page = send(**fields)
    assert (status, "worker-2 changed “Split it”, which is now in review" in page) == (409, True)
    assert agent.task(task) == before
    assert form_on(agent, f"tasks/{task}", form.format(task))(**fields)[0] == 200


def test_a_comment_answers_only_the_question_that_was_seen(agent):
    task = agent.post_task("Deploy")
    comment = form_on(agent, f"tasks/{task}", f"decide-{task}")
    token = agent.claim(task, "worker-1")
    assert comment(reason="Take care")[0] == 200
    agent.move(task, "blocked", stage="question", reason="Which port?", claim_token=token)
    assert comment(reason="Good luck")[0] == 409
    answer = form_on(agent, f"tasks/{task}", f"decide-{task}")
    agent.move(task, "blocked", reason="May I drop the database?")
    assert (answer(reason="Yes")[0], agent.task(task)["stage"]) == (409, "question")
    _, page = form_on(agent, f"tasks/{task}", f"decide-{task}")(reason="No")
    assert "Answered. “Deploy” is now open." in page


def test_a_worker_can_be_stopped_while_it_goes_from_stage_to_stage(agent):
    token = agent.claim(task := agent.post_task("Busy"), "worker-1")
    agent.move(task, "doing", stage="running", claim_token=token)
    send = form_on(agent, f"tasks/{task}", f"decide-{task}")
    agent.move(task, "doing", stage="checking", claim_token=token)
    assert "“Busy” is now cancelled." in send(decision="cancel")[1]


def test_a_task_that_was_edited_since_is_not_deleted(agent):
    send = form_on(agent, f"tasks/{(task := agent.post_task('Junk'))}", "delete")
    agent.move(task, detail="No junk after all", agent_role="planner")
    assert "planner edited “Junk”" in send(delete="")[1]
    assert agent.board()["total"] == 1


def test_an_edit_clashes_only_on_the_field_that_both_changed(agent):
    task = agent.post_task("Old", detail="Old detail", touches=["db"], review=True)
    send = form_on(agent, f"tasks/{task}/edit", "edit-task")
    agent.move(task, detail="Theirs", agent_role="planner")
    shown = {"title": "Old", "detail": "Old detail", "touches": "db", "review": "true"}
    status, page = send(**shown | {"detail": "Mine"})
    assert (status, "planner changed this" in page) == (409, True)
    assert "is unchanged." in send(**shown)[1]
    assert send(**shown | {"title": ""})[0] == 400
    assert "Saved." in send(title="New", detail="Old detail", touches="")[1]
    now = agent.task(task)
    assert (now["title"], now["detail"], {"touches", "review"} & {*now}) == ("New", "Theirs", set())


def test_a_new_task_leaves_its_twin_alone(agent):
    first, twin = agent.post_tasks(["First", "Run the tests"])
    before, send = agent.task(twin), form_on(agent, "tasks/new", "new-task")
    status, page = send(title="Run the tests", depends_on=[first], review="true")
    assert (status, "an unfinished task has this very title" in page) == (409, True)
    assert agent.task(twin) == before
    agent.move(twin, "done")
    send(title="Run the tests", depends_on=[first], review="true", touches="a/**\r\nb")
    new = agent.task(agent.board("status=open")["action_items"][-1]["id"])
    assert (new["depends_on"], new["review"], len(new["touches"])) == ([first], True, 2)


def test_a_message_says_where_the_task_really_went(agent):
    task = agent.post_task("Checked", review=True)
    _, page = form_on(agent, f"tasks/{task}", "move")(status="done", reason="<private>x</private>")
    assert ("“Checked” is now in review." in page, "redacted" in page) == (True, True)
    assert form_on(agent, f"tasks/{task}", "move")(status="")[0] == 400


def test_only_what_can_succeed_is_offered(agent):
    def offered(task, to=agent):
        return set(buttons_in(page_of(to, f"tasks/{task}"))) - {"Comment", "Move", "Delete"}

    theirs, mine = ended(agent, "Theirs", "done"), agent.post_task("Mine")
    agent.move(mine, "done", agent_role=email_of(agent))
    assert (offered(theirs), offered(mine)) == ({"Attest", "Reopen"}, {"Reopen"})
    review = ended(agent, "Review", "done", review=True)
    assert offered(review) == {"Approve", "Reject", "Cancel the task"}
    assert offered(ended(agent, "Failed", "failed")) == {"Retry", "Dismiss", "Attest"}
    assert offered(ended(agent, "Landing", "doing", stage="landing")) == set()
    viewer = agent.colleague("viewer")
    for path in ("tasks/new", f"tasks/{review}", f"tasks/{review}/edit"):
        assert buttons_in(page_of(viewer, path)) == []


def test_the_second_to_attest_is_not_told_that_they_did(agent):
    send = form_on(agent, f"tasks/{(task := ended(agent, 'Done', 'done'))}", "attest")
    agent.move(task, verified_by="qa")
    status, page = send(attest="")
    assert (status, "qa has attested “Done” already." in page) == (409, True)


def test_a_history_pages_on_to_its_start_and_names_each_author(agent):
    task = agent.post_task("Long")
    for number in range(105):
        agent.move(task, detail=f"Draft {number}", agent_role="planner")
    first, last = page_of(agent, f"tasks/{task}"), page_of(agent, f"tasks/{task}?history=100")
    assert (first.count("by planner"), "?history=20" in first) == (20, True)
    assert (last.count("by planner"), "by Test" in last) == (5, True)


def test_a_column_pages_on_to_its_end(agent):
    agent.post_tasks([f"Task {n}" for n in range(230)])
    assert "open=20" in page_of(agent, "board")
    last = page_of(agent, "board?open=220")
    assert (last.count('class="task"'), "Task 229" in last, "open=240" in last) == (10, True, False)
    assert "No task has “zebra”" in page_of(agent, "board?q=zebra")


def test_any_task_can_be_found_as_a_dependency_but_the_task_itself(agent):
    oldest, *_ = agent.post_tasks(["Lay the keel", *(f"Task {n}" for n in range(120))])
    agent.move(oldest, "done")
    assert "Lay the keel (done)" in page_of(agent, "tasks/find?q=KEEL lay")
    assert "Nothing matches" in page_of(agent, f"tasks/find?q=keel&besides={oldest}")


def test_a_panel_shows_each_run_and_what_all_of_them_cost(agent):
    check = {"command": "make test", "passed": False, "output": "1 <b>failed</b>"}
    first = {"cost": 0.25, "files": ["a/__init__.py"], "check": check, "log": "x" * 30_000 + "END"}
    task = ended(agent, "Twice", "failed", run=first)
    agent.lead(task, "retry")
    agent.report(task, agent.claim(task, "worker-2"), cost=1.5, log="<script>second</script>")
    raw = agent.browser().get(f"/memories/{agent.memory_id}/tasks/{task}/run").text
    assert all(x in raw for x in ("$1.50", "$1.75", "&lt;script&gt;second", 'hx-trigger="every'))
    earlier = page_of(agent, f"tasks/{task}?run=1")
    wanted = ("$0.25", "a/__init__.py", "Check failed", "make test", "The end of the log", "xEND")
    assert [each for each in wanted if each not in earlier] == []
    whole = agent.browser().get(f"/memories/{agent.memory_id}/tasks/{task}/log?claim=1")
    assert (whole.text, whole["Content-Type"]) == (first["log"], "text/plain; charset=utf-8")


def test_the_graph_is_bounded_and_says_what_it_leaves_out(agent):
    assert "No task depends on another." in page_of(agent, "board?view=graph")
    parts = agent.post_tasks([f"Part {n}" for n in range(100)])
    whole = agent.post_task("Whole", depends_on=parts)
    agent.post_tasks([{"title": f"After {n}", "depends_on": [whole]} for n in range(100)])
    for query in ("", f"&around={whole}"):
        page = page_of(agent, f"board?view=graph{query}")
        assert (page.count('class="node '), "not drawn" in page) == (graph.MOST_TASKS, True)
    assert "The chains go on" in page
    assert "has been deleted" in page_of(agent, f"board?view=graph&around={uuid4()}")


def test_each_task_is_drawn_after_those_it_needs_and_over_no_other(agent):
    after = {"a": "", "b": "a", "c": "a", "d": "bc", "e": "ad", "f": "", "g": "f", "h": "ce"}
    ids = agent.post_tasks([{"title": x, "depends_on": [*needs]} for x, needs in after.items()])
    memory = handle(agent)
    drawing = layout.draw(graph.with_their_needs(memory, graph.dependent_tasks(memory)))
    boxes = {box.task.title: box for box in drawing.boxes}
    assert (boxes.keys(), len(drawing.arrows)) == (after.keys(), 9)
    assert all(boxes[y].x + layout.WIDTH < boxes[x].x for x, needs in after.items() for y in needs)
    assert all(
        x.x != y.x or abs(x.y - y.y) > layout.HEIGHT for x, y in combinations(drawing.boxes, 2)
    )
    assert all(0 < box.y < drawing.height - layout.HEIGHT for box in drawing.boxes)
    around = graph.around(memory, rows.find_task(memory, ids[1]))
    assert ({x.title for x in around.tasks.values()}, around.is_partial) == ({*"abdeh"}, False)


@pytest.mark.parametrize("path", ["board", "board?view=graph", "board?q=task", "needs-you"])
def test_a_page_reads_no_more_of_a_large_board_than_of_a_small_one(agent, path):
    def fill(start, stop):
        failed = [{"title": f"Task {n}", "status": "failed"} for n in range(start, stop)]
        waiting = [{"title": f"Task after {x['title']}", "after": [x["title"]]} for x in failed]
        agent.post_tasks(failed + waiting)

    def cost():
        with CaptureQueriesContext(connection) as captured:
            page = page_of(agent, path)
        return len(captured), len(re.findall('id="(?:task|need)-', page))

    agent.stay_signed_in()
    fill(0, 110)
    cost()
    small = cost()
    fill(110, 400)
    assert cost() == small


def test_a_script_that_says_it_dragged_gets_no_content(agent):
    task, fields = agent.post_task("Port it"), {"status": "blocked", "dragged": ""}
    response = agent.browser().post(f"/memories/{agent.memory_id}/tasks/{task}/change", fields)
    assert (response.status_code, agent.task(task)["status"]) == (204, "blocked")
