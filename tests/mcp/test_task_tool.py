"""A lead who works through the tools, full or lean."""

from uuid import uuid4

import pytest

from awareness.mcp.task_tool import TaskToolInput
from tests.support.api import tool_call


@pytest.fixture(params=["/mcp", "/mcp/lean"])
def use(request, agent):
    """Calls awareness_task, and gives the reply's text."""

    def call(action, name="awareness_task", **arguments):
        if action == "list" and request.param == "/mcp":
            name = "awareness_task_board"
        body = tool_call(name, action=action, memory_id=agent.memory_id, **arguments)
        reply = agent.ok("POST", request.param, body, User_Agent="codex-mcp-client")
        (block,) = reply["result"]["content"]
        assert len(block["text"].encode()) <= 9000
        return block["text"]

    return call


def test_a_lead_posts_steers_and_approves(agent, use):
    use("create", title="Split it", review=True, for_role="w", touches=["src"], priority=0)
    (posted,) = agent.board()["action_items"]
    assert (posted["touches"], posted["for_role"], posted["priority"]) == (["src"], "w", "high")
    task = {"task_id": posted["id"]}
    use("comment", **task, reason="Mind the tabs.")
    assert "Mind the tabs." in use("next", agent_role="w")
    # A model fills in every argument.
    use("update", **task, status="done", agent_role="w", review=False, touches=[], for_role="")
    assert agent.task(posted["id"]).items() >= {"stage": "review", "for_role": "w"}.items()
    assert "its own work" in use("approve", **task, agent_role="w")

    use("reject", **task, reason="Not yet.")
    use("cancel", **task, reason="Out of time.")
    use("retry", **task)
    assert "Out of time." in use("next", agent_role="w")
    use("update", **task, status="done", agent_role="w")
    use("approve", **task, agent_role="lead")
    assert agent.task(posted["id"])["verified_by"] == "lead"


def test_a_task_is_read_with_its_comments_its_runs_and_the_end_of_its_log(agent, use):
    token = agent.claim(task := agent.post_task("Noisy"))
    log = "".join(f'\x1b[1m"línea" {n}\n' for n in range(20_000))
    check = {"passed": False, "output": "x " * 9000 + "2 failed"}
    agent.report(task, token, log=log, files=[f"f{n}.py" for n in range(900)], check=check)
    agent.lead(task, "comments", text="Hurry.")
    whole = use("get", task_id=task)
    assert all(each in whole for each in ("Hurry.", "2 failed", "and 880 more"))
    shown = use("logs", task_id=task)
    assert " 19999" in shown and " 19950" in shown
    reader = agent.narrowed(access="read")
    first = reader.tool("awareness_task", action="logs", task_id=task, after="0")
    assert first["more"] and log.startswith(first["pieces"][0]["text"])


def test_the_listing_has_the_account_even_on_a_crowded_board(agent, use):
    broken = agent.post_task("Broken", status="failed")
    agent.post_tasks([{"title": f"Task {n} " * 30, "after": [broken]} for n in range(200)])
    agent.move(
        agent.post_task("Asking", priority="high"), "blocked", stage="question", reason="Tabs?"
    )
    agent.ok("PUT", f"workers/{uuid4()}", {"roles": ["night-shift"]})
    listing = use("list")
    for expected in ("question", "It asks: Tabs?", "which has failed", "night-shift", "more"):
        assert expected in listing


def test_no_tool_waits_for_as_long_as_a_host_does():
    assert TaskToolInput.parse({"wait_seconds": 100}).wait_seconds < 60
