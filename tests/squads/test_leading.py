"""Stages, review, and what a lead does to tasks."""

import json

import pytest

from squads.board.transitions import Stage, Status
from tests.support.api import run_out_lease, whole_database

MERGES = {"merges": True, "commit": "a" * 40}


@pytest.fixture
def task(agent):
    return agent.post_task("Split the parser", review=True)


def standing(reply):
    return reply["status"], reply.get("stage", "")


def refusal(agent, task, action, **fields):
    reply = agent.send("POST", f"insights/action-items/{task}/{action}", fields)
    assert reply.status_code in (400, 409), reply.text
    return reply.json()["detail"]


def finish(agent, task, role="w", **fields):
    return agent.move(task, "done", claim_token=agent.claim(task, role), result="Split.", **fields)


def test_a_move_names_only_a_stage_of_its_status(agent):
    accepted = set()
    for stage in Stage:
        for status in ("", *Status):
            path = f"insights/action-items/{agent.post_task(f'{status} {stage}')}"
            reply = agent.send("PATCH", path, {"status": status, "stage": stage})
            if reply.status_code == 200:
                accepted.add(standing(reply.json()))
            else:
                assert reply.json()["detail"].startswith("stage:")
    assert accepted == {
        *(("doing", each) for each in ("running", "checking", "merging", "landing")),
        *(("blocked", each) for each in ("review", "question", "unmerged")),
        ("done", "merged"),
    }


def test_stages_stand_in_the_history_and_record_no_event(agent):
    task = agent.post_task("Plain")
    assert agent.task(agent.post_task("Later", depends_on=[task]))["stage"] == "waiting"
    token = agent.claim(task)
    for stage in ("running", "checking", ""):
        assert agent.move(task, "doing", stage=stage, claim_token=token)["stage"] == (
            stage or "checking"
        )
    # As its agent might, with the worker's key.
    assert agent.move(task, "done")["reason"] == "run_by_worker"
    run_out_lease(task)
    assert standing(agent.task(task)) == ("open", "")
    assert [(x["action"], x.get("stage")) for x in agent.history(task)[2:]] == [
        *(("started", "running"), ("advanced", "checking")),
        *(("renewed", "checking"), ("lapsed", None)),
    ]
    assert agent.contents() == []


@pytest.mark.parametrize(
    "close",
    [
        lambda agent, task, token: agent.move(task, "done", claim_token=token, result="Split."),
        lambda agent, task, token: agent.move(task, "completed", force=True, result="Split."),
        lambda agent, task, token: agent.submit(completed_tasks=[{"id": task, "result": "Split."}]),
        lambda agent, task, token: agent.tool(
            "awareness_record", task_id=task, status="done", result="Split."
        ),
    ],
)
def test_done_waits_for_a_review_whoever_says_it(agent, task, close):
    later, token = agent.post_task("Later", depends_on=[task]), agent.claim(task, "w")
    close(agent, task, token)
    held = agent.task(task)
    close(agent, task, token)
    assert agent.task(task) == held and standing(held) == ("blocked", "review")
    assert agent.move(task, "done", force=True)["reason"] == "needs_review"
    assert agent.contents() == ["Task in review: Split the parser\nSplit."]
    assert not agent.claim_next()["claimed"]

    done = agent.lead(task, "approve", agent_role="lead")
    assert (standing(done), done["result"], done["verified_by"]) == (("done", ""), "Split.", "lead")
    assert agent.actions(task)[-1] == "approved"
    claim = agent.claim_next()
    assert (claim["task"]["id"], claim["briefing"]["dependencies"][0]["result"]) == (
        later,
        "Split.",
    )


def test_a_review_cannot_be_got_round_by_the_order_of_things(agent):
    assert standing(agent.task(agent.post_task("A", review=True, status="done")))[1] == "review"
    assert standing(agent.move(agent.post_task("B"), "done", review=True))[1] == "review"
    token = agent.claim(task := agent.post_task("C"))
    agent.move(task, "blocked", stage="unmerged", claim_token=token)
    assert "awaits_merge" not in agent.move(task, review=True)
    assert standing(agent.lead(task, "retry")) == ("open", "")


def test_the_holder_cannot_approve(agent):
    def approves(holder, role, approver, **fields):
        token = holder.claim(task := agent.post_task("Review me", review=True), role)
        holder.move(task, "done", claim_token=token)
        fields = {name: value or token for name, value in fields.items()}
        reply = approver.send("POST", f"insights/action-items/{task}/approve", fields)
        agent.on_board("DELETE", f"/{task}")
        return {200: True, 409: False}[reply.status_code]

    worker = agent.narrowed()
    assert not approves(worker, "w", agent, agent_role="W")
    assert not approves(worker, "w", agent, claim_token="")
    assert not approves(worker, "w", worker, agent_role="lead")
    assert not approves(agent, "", agent)
    assert not approves(agent, "builder_agent", agent)
    assert approves(agent, "w", agent)
    assert approves(agent, "", agent, agent_role="lead")
    assert approves(worker, "", agent)


def test_approved_work_goes_only_to_a_worker_that_merges(agent, task):
    token = agent.claim(task, "w")
    assert agent.move(task, "doing", stage="landing", claim_token=token)["reason"] == "needs_review"
    agent.move(task, "done", claim_token=token, result="Split.", run=MERGES)
    assert standing(agent.lead(task, "approve", agent_role="lead")) == ("open", "mergeable")
    assert not agent.claim_next("w")["claimed"]
    assert agent.move(task, "claimed")["reason"] == "awaits_merge"
    assert agent.move(task, "done")["reason"] == "awaits_merge"
    assert agent.submit(completed_tasks=[task])["tasks_auto_completed"] == 0

    assert agent.claim_next("w", merges=True)["task"]["awaits_merge"]
    run_out_lease(task)
    agent.move(task, "open", claim_token=agent.claim(task, "w", merges=True))
    token = agent.claim(task, "w", merges=True)
    agent.move(task, "blocked", stage="unmerged", reason="Dirty checkout.", claim_token=token)
    assert standing(agent.lead(task, "retry")) == ("open", "mergeable")
    token = agent.claim(task, "w", merges=True)
    agent.move(task, "doing", stage="landing", claim_token=token)
    done = agent.move(task, "done", stage="merged", claim_token=token)
    assert (standing(done), done["result"]) == (("done", "merged"), "Split.")
    assert (done["verified_by"], "awaits_merge" in done) == ("lead", False)


def test_unmerged_work_is_done_only_by_force(agent):
    token = agent.claim(task := agent.post_task("Plain"))
    agent.move(task, "blocked", stage="unmerged", claim_token=token)
    assert agent.move(task, "done")["reason"] == "awaits_merge"
    assert agent.move(task, "done", force=True)["status"] == "done"


def test_work_that_changes_after_its_approval_needs_another(agent, task):
    finish(agent, task, run=MERGES)
    agent.lead(task, "approve")
    token = agent.claim(task, "w", merges=True)
    agent.move(task, "doing", stage="running", claim_token=token)
    assert agent.move(task, "doing", stage="landing", claim_token=token)["reason"] == "needs_review"
    assert "awaits_merge" not in agent.move(task, "blocked", stage="unmerged", claim_token=token)


def test_once_a_task_is_landing_it_is_too_late_to_stop_it(agent):
    token = agent.claim(task := agent.post_task("Plain"))
    assert agent.move(task, "doing", stage="landing", claim_token=token)["awaits_merge"]
    assert "too late" in refusal(agent, task, "cancel")
    for status, force in [("open", False), ("failed", False), ("failed", True)]:
        assert agent.move(task, status, force=force)["reason"] == "too_late"
    run_out_lease(task)
    assert standing(agent.task(task)) == ("open", "mergeable")
    cancelled = agent.lead(task, "cancel")
    assert (standing(cancelled), "awaits_merge" in cancelled) == (("failed", "cancelled"), False)


@pytest.mark.parametrize("approved", [False, True])
def test_a_rejection_sends_the_work_back_with_its_reason(agent, task, approved):
    assert "waits for a review" in refusal(agent, task, "reject", reason="No.")
    finish(agent, task, run=MERGES)
    if approved:
        agent.lead(task, "approve")
    assert refusal(agent, task, "reject", reason=" ").startswith("reason:")
    assert standing(agent.lead(task, "reject", reason="Keep tabs.")) == ("open", "")
    assert "in review" in refusal(agent, task, "approve")
    briefing = agent.claim_next()["briefing"]
    assert (briefing["reopened"], "failed" in briefing) == ("Keep tabs.", False)


def test_a_cancel_ends_the_lease_and_a_retry_tells_why_the_last_try_ended(agent, task):
    assert "failed or a blocked" in refusal(agent, task, "retry")
    token = agent.narrowed().claim(task, "w")
    agent.report(task, token, agent="codex")
    assert "lease_expires_at" not in agent.lead(task, "cancel", reason="Wrong repo.")
    poll = agent.report(task, token, cost=1)
    assert poll == {"holding": False, "status": "failed", "stage": "cancelled"}
    assert [(x["outcome"], x["cost"]) for x in agent.runs(task)] == [("cancelled", 1)]
    assert "unfinished" in refusal(agent, task, "cancel")

    assert standing(agent.lead(task, "retry", reason="Now here.")) == ("open", "")
    claim = agent.claim_next("w")
    assert (claim["briefing"]["failed"], claim["briefing"]["reopened"]) == (
        "Wrong repo.",
        "Now here.",
    )
    agent.move(task, "done", claim_token=claim["claim_token"])
    assert "Approve it or reject it" in refusal(agent, task, "retry")


def test_anothers_comment_answers_a_question(agent, task):
    token = agent.claim(task, "w")
    agent.move(task, "blocked", stage="question", reason="Tabs or spaces?", claim_token=token)
    own = agent.lead(task, "comments", text="Or both?", agent_role="w")
    assert standing(own) == ("blocked", "question")
    assert standing(agent.lead(task, "comments", text="Tabs. PGPASSWORD=tr0ub4dor-x")) == (
        "open",
        "",
    )
    assert refusal(agent, task, "comments").startswith("text:")

    briefing, listed = agent.claim_next("w")["briefing"], agent.on_board("GET", f"/{task}/comments")
    assert briefing["comments"][1].pop("question") == "Tabs or spaces?"
    assert (briefing["comments"], listed["total"]) == (listed["comments"], 2)
    assert (listed["comments"][0]["agent_role"], listed["comments"][0]["text"]) == ("w", "Or both?")
    assert "failed" not in briefing and "tr0ub4dor" not in whole_database()


@pytest.mark.parametrize("tokens", [100, 300, 2000])
def test_a_short_briefing_keeps_the_newest_comments(agent, task, tokens):
    agent.move(task, "failed", reason="It broke. " * 500)
    agent.lead(task, "retry")
    for n in range(12):
        agent.lead(task, "comments", text=f"No. {n}: {'é and so on ' * 40}")
    briefing = agent.claim_next(token_budget=tokens)["briefing"]
    assert len(json.dumps(briefing, ensure_ascii=False, separators=",:").encode()) <= 3 * tokens
    assert briefing["truncated"] and briefing["failed"].startswith("It broke")
    assert briefing["comments"][-1]["text"].startswith("No. 11")


def test_a_task_for_a_role_goes_only_to_that_role(agent):
    tasks = agent.post_tasks([{"title": str(n), "for": "Backend"} for n in range(4)])
    assert not agent.claim_next("frontend")["claimed"] and not agent.claim_next()["claimed"]
    for status in ("claimed", "doing"):
        assert agent.move(tasks[0], status, agent_role="frontend")["reason"] == "for_another_role"
    assert agent.claim_next("BACKEND")["task"]["for_role"] == "Backend"
    assert agent.claim_next("backend-1", acts_as="backend")["task"]["id"] == tasks[1]
    assert agent.claim(tasks[2], "frontend", force=True)
    agent.move(tasks[3], for_role="")
    assert agent.claim_next("frontend")["claimed"]


@pytest.mark.parametrize("terms", [{"review": True}, {"for_role": "w"}, {"touches": ["src"]}])
def test_a_repeat_adds_its_terms_and_that_counts_as_steering(agent, terms):
    task, other = agent.post_task("Same words"), agent.narrowed()
    assert other.post_task("Same words", **terms) == agent.post_task("Same words") == task
    assert agent.task(task).items() >= terms.items()
    assert not agent.claim_next("w", only_from=[agent.key_id])["claimed"]


def test_the_same_words_for_another_role_are_another_task(agent):
    assert len({agent.post_task("Update the docs", for_role=x) for x in ("a", "b", "A")}) == 2
