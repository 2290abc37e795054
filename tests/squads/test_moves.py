"""One task at a time: claims, leases, handoffs and attestation."""

from datetime import UTC, datetime

import pytest

from squads.jobs import end_lapsed_leases
from squads.models import Task
from tests.support.api import run_out_lease, send, tool_call, tool_result, whole_database

HANDOFF = {"goal": "Split the parser", "files": ["lex.py"], "open_questions": ["Keep tabs?"]}


@pytest.fixture
def task(agent):
    return agent.post_task("Split the parser", agent_role="lead")


def minutes_left(reply):
    left = datetime.fromisoformat(reply["lease_expires_at"]) - datetime.now(UTC)
    return round(left.total_seconds() / 60)


def test_the_steps_of_the_protocol(agent, task):
    claimed = agent.move(task, "claimed", expect_status="pending", agent_role="worker-1")
    assert (claimed["claimed"], claimed["agent_role"]) == (True, "worker-1")
    assert minutes_left(claimed) == 60
    # The plugin fills in its default role after the claim.
    started = agent.move(task, "in_progress", expect_status="claimed", agent_role="builder_agent")
    renewed = agent.move(task, "doing", expect_status="doing")
    assert claimed["lease_expires_at"] < started["lease_expires_at"] < renewed["lease_expires_at"]

    handed = agent.move(task, "open", expect_status="doing", handoff=HANDOFF)
    assert not handed.keys() & {"holder_role", "lease_expires_at"}
    again = agent.move(task, "doing", expect_status="open", agent_role="worker-2")
    assert again["handoff"] == again["briefing"]["handoff"] == HANDOFF
    done = agent.move(task, "completed", expect_status="doing", result="Split in two.")
    assert (done["status"], done["agent_role"]) == ("done", "worker-2")
    assert "lease_expires_at" not in done
    assert agent.move(task, verified_by="lead")["status"] == "done"
    assert agent.actions(task) == [
        *("created", "claimed", "started", "renewed", "handed_off"),
        *("claimed", "finished", "attested"),
    ]
    assert [x["handoff"] for x in agent.history(task) if "handoff" in x] == [HANDOFF]


def test_a_lost_claim_names_the_holder(agent, task):
    agent.claim(task, "worker-1")
    lost = agent.move(task, "claimed", agent_role="worker-2", force=True)
    expected = {"status": "conflict", "claimed": False, "current_agent_role": "worker-1"}
    assert lost.items() >= {**expected, "task_id": task, "current_status": "claimed"}.items()


@pytest.mark.parametrize("second_role", ["b", "a"])
@pytest.mark.parametrize("status", ["done", "failed", "doing", "open", ""])
def test_a_stalled_worker_cannot_touch_the_next_holders_claim(agent, task, second_role, status):
    stale = agent.claim(task, "a")
    run_out_lease(task)
    assert agent.move(task, status, claim_token=stale)["reason"] == "claim_lost"
    agent.claim(task, second_role)
    before = agent.task(task), agent.history(task)
    late = agent.move(task, status, claim_token=stale, agent_role="a", result="stale zebra")
    assert (late["status"], late["current_agent_role"]) == ("conflict", second_role)
    assert (agent.task(task), agent.history(task)) == before
    assert "zebra" not in whole_database()


def test_with_no_token_workers_are_told_apart_by_key_and_role(agent, task):
    holder = agent.narrowed()
    holder.claim(task, "worker-1")
    assert agent.move(task, "done", agent_role="worker-1")["reason"] == "held_by_another"
    assert holder.move(task, "done", agent_role="worker-2")["reason"] == "held_by_another"
    assert agent.move(task, "open", handoff=HANDOFF)["reason"] == "held_by_another"
    refused = agent.submit(completed_tasks=[task])
    assert refused["tasks_auto_completed"] == 0
    assert "holds this task" in refused["insights_skipped"][0]["reasons"][0]
    assert holder.submit(completed_tasks=[task])["tasks_auto_completed"] == 1


def test_force_overrules_the_holder_and_is_on_record(agent, task):
    token = agent.narrowed().claim(task, "worker-1")
    assert agent.move(task, "failed", force=True, agent_role="lead")["status"] == "failed"
    assert agent.history(task)[-1]["forced"]
    assert agent.move(task, "failed", claim_token=token)["status"] == "conflict"


def test_a_dead_workers_task_and_a_reopened_one_are_claimable(agent, task):
    other = agent.post_task("Other")
    worker = agent.narrowed()
    for each in (task, other):
        worker.claim(each, "a")
    run_out_lease(task)
    agent.move(other, "open", agent_role="lead", reason="Wrong approach")

    board = agent.board()
    assert (board["totals"]["open"], board["totals"]["claimed"]) == (2, 0)
    assert not any("holder_role" in each for each in board["action_items"])
    lapse, reopening = agent.history(task)[-1], agent.history(other)[-1]
    assert (lapse["action"], lapse["agent_role"]) == ("lapsed", "a")
    assert "lease ran out" in lapse["reason"]
    assert (reopening["action"], reopening["reason"]) == ("reopened", "Wrong approach")
    assert [agent.claim_next("b")["task"]["id"] for _ in range(2)] == [task, other]


@pytest.mark.parametrize(
    "look",
    [
        lambda agent, task: agent.task(task),
        lambda agent, task: agent.context(),
        lambda agent, task: agent.send("GET", "events/stream"),
        lambda agent, task: end_lapsed_leases(),
    ],
)
def test_whatever_looks_at_the_board_ends_a_lapsed_lease(agent, task, look):
    agent.claim(task)
    run_out_lease(task)
    look(agent, task)
    assert Task.across_tenants.get(id=task).status == "open"


def test_three_lapses_block_a_task_until_it_is_reopened(agent, task):
    for _ in range(3):
        assert agent.claim_next()["claimed"]
        run_out_lease(task)
    assert agent.claim_next() == dict.fromkeys(["task", "claim_token", "briefing"]) | {
        "claimed": False
    }
    assert agent.task(task)["status"] == "blocked"
    assert "3 times" in agent.task(task)["reason"]
    agent.move(task, "open")
    agent.claim(task)
    run_out_lease(task)
    assert agent.task(task)["status"] == "open"


def test_a_client_that_never_claims_gets_no_lease(agent, task):
    assert "lease_expires_at" not in agent.move(task, "in_progress", agent_role="sdk")
    assert agent.narrowed().move(task, "completed", agent_role="other")["status"] == "done"


def test_a_lease_keeps_its_length_until_another_is_named(agent, task):
    token = agent.claim(task, lease_seconds=600)
    assert minutes_left(agent.move(task, "doing", claim_token=token)) == 10
    assert minutes_left(agent.move(task, lease_seconds=10**9)) == 24 * 60


def test_a_retried_finish_succeeds_and_is_remembered_once(agent, task):
    finish = {"claim_token": agent.claim(task), "expect_status": "claimed", "result": "Split."}
    assert agent.move(task, "done", **finish) == agent.move(task, "done", **finish)
    assert agent.move(task, "done")["result"] == "Split."
    assert agent.contents() == ["Task done: Split the parser\nSplit."]
    assert agent.move(task, "failed", **finish)["status"] == "conflict"


def test_the_first_verifier_wins_and_is_never_the_holder(agent, task):
    token = agent.claim(task, "worker-1")
    assert agent.move(task, "done", verified_by="lead", claim_token=token)["reason"] == "own_work"
    agent.move(task, "done")
    for attempt in ({"verified_by": "Worker-1"}, {"verified_by": "x", "agent_role": "worker-1"}):
        assert agent.move(task, **attempt)["reason"] == "own_work"
    assert agent.move(task, verified_by="worker-2")["verified_by"] == "worker-2"
    assert agent.move(task, verified_by="lead")["verified_by"] == "worker-2"
    # It vouched for work that is now to be done again.
    assert "verified_by" not in agent.move(task, "open")


def test_a_token_is_shown_once_and_stored_nowhere(agent, task):
    token = agent.claim(task)
    seen = [agent.board(), agent.task(task), agent.history(task), whole_database()]
    assert token not in str(seen) + agent.send("GET", "events/stream?last_event_id=0").text


def test_secrets_are_redacted_in_all_that_a_worker_says(agent, task):
    said = "ran with PGPASSWORD=tr0ub4dor-x"
    reply = agent.move(task, "blocked", result=said, reason=said, handoff={"notes": [said]})
    assert reply["redactions"] == {"credential": 3}
    assert agent.move(task, detail=said)["redactions"] == {"credential": 1}
    assert "tr0ub4dor" not in whole_database()


def test_saying_that_a_task_is_not_done_changes_no_task(agent):
    agent.post_tasks(["Rotate the staging password", "Update the changelog"])
    before = agent.board()
    agent.record("Rotate the staging password is not done yet. Finished, completed, done.")
    assert agent.board() == before


def test_the_keyless_route_has_the_same_moves(agent, task):
    def call(name, **arguments):
        path = f"/k/{token}/localhost/mcp"
        return tool_result(send("POST", path, tool_call(name, **arguments)).json())

    def update(**arguments):
        return call("awareness_record", action="update_task", task_id=task, **arguments)

    token = agent.token().key
    claimed = update(status="claimed", agent_role="w1", title="Not an edit")
    assert (claimed["new_status"], claimed["title"]) == ("claimed", "Split the parser")
    assert update(status="claimed", agent_role="w2")["status"] == "conflict"
    update(status="open", handoff='{"goal": "More"}', claim_token=claimed["claim_token"])
    assert call("awareness_record", task_id=task, status="", verified_by="lead")["verified_by"]
    (listed,) = call("awareness_lookup", type="tasks")["tasks"]
    assert (listed["status"], listed["handoff"]) == ("open", {"goal": "More"})


def test_an_mcp_client_can_lead_and_work(agent):
    tasks = [{"title": "B", "depends_on": ["a"]}, {"title": "A", "ref": "a", "detail": "Do A"}]
    agent.tool("awareness_task", action="create", tasks=tasks)
    claim = agent.tool("awareness_task", action="next", agent_role="w")
    mine = {"task_id": claim["task"]["id"], "claim_token": claim["claim_token"]}
    assert agent.tool("awareness_task", status="done", detail="", **mine)["detail"] == "Do A"
    assert agent.tool("awareness_task_board", status="open")["action_items"][0]["title"] == "B"
    assert len(agent.tool("awareness_task", action="get", **mine)["history"]) == 3
    assert "next" in agent.tool("awareness_task", status="claimed")["error"]
    assert "awareness work" in str(agent.tool("awareness_squad_guide"))


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"status": "finished"}, 400, "status"),
        ({"expect_status": 3}, 400, "expect_status"),
        ({"status": "claimed", "depends_on": ["x"]}, 400, "depends_on"),
        ({"handoff": {"notes": "x" * 40_000}}, 413, "handoff"),
        ({"lease_seconds": "long"}, 400, "lease_seconds"),
        ({"title": " "}, 400, "title"),
        ({"status": "done", "depends_on": ["nothing"]}, 400, "depends_on[0]"),
    ],
)
def test_a_bad_move_is_explained_and_changes_nothing(agent, task, body, status, named):
    refusal = agent.send("PATCH", f"insights/action-items/{task}", body)
    assert (refusal.status_code, refusal.json()["detail"].startswith(named)) == (status, True)
    assert (agent.actions(task), agent.contents()) == (["created"], [])


def test_a_reader_cannot_move_claim_or_post(agent, task):
    reader = agent.narrowed(access="read")
    for method, path in [("PATCH", f"/{task}"), ("POST", "/claim"), ("POST", "")]:
        body = {"status": "done", "title": "x"}
        assert reader.send(method, f"insights/action-items{path}", body).status_code == 403


def test_a_late_worker_or_a_model_cannot_undo_anothers_finish(agent, task):
    late = agent.narrowed()
    late.claim(task, "a")
    run_out_lease(task)
    agent.move(task, "done", claim_token=agent.claim(task, "b"), result="The real work.")
    finished = agent.move(task, verified_by="lead")
    assert [late.move(task, x, result="Late")["status"] for x in ("doing", "done")] == [
        "conflict"
    ] * 2
    agent.submit(completed_tasks=[{"task_id": task, "reason": "It came up."}])
    assert agent.task(task) == finished


def test_blanks_that_a_model_fills_in_change_nothing(agent, task):
    assert agent.move(task, handoff="[WIP] half")["handoff"] == {"notes": "[WIP] half"}
    claimed = agent.move(task, "claimed", lease_seconds=0, handoff={"goal": "", "files": []})
    assert (minutes_left(claimed), claimed["handoff"]) == (60, {"notes": "[WIP] half"})


def test_a_bad_write_beside_a_claim_leaves_the_task_free(agent, task):
    assert agent.tool("awareness_record", task_id=task, status="claimed", content="x", tags=[{}])[
        "error"
    ]
    assert agent.task(task)["status"] == "open"
