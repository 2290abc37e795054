"""What a worker reports of a run, and how its log is read."""

import pytest

from billing.models import Usage
from squads.runs.logs import DROPPED, MOST_BYTES
from tests.support.api import run_out_lease, whole_database
from tests.support.statements import statements

A, B, C = (digit * 40 for digit in "abc")
REPORT = {
    "agent": "codex",
    "machine": "laptop",
    "branch": "work/split-the-parser",
    "commit": A,
    "merge_commit": B,
    "merges": True,
    "commits": [C, A],
    "files": ["lex.py", "a, b.py"],
    "check": {"command": "make test", "passed": False, "output": "  1 failed\n"},
    "attempts": 2,
    "answer": "Split.",
    "denied": ["Bash(rm)", "Bash(rm)"],
    "input_tokens": 3_000_000_000,
    "output_tokens": 20,
    "cost": 0.25,
}


@pytest.fixture
def task(agent):
    return agent.post_task("Split the parser")


def whole_log(agent, task, parameters=""):
    text, part = "", {"next": "", "more": True}
    while part["more"]:
        part = agent.logs(task, f"after={part['next']}&{parameters}")
        text += "".join(each["text"] for each in part["pieces"])
    return text


def stored_bytes():
    return sum(Usage.across_tenants.values_list("growth", flat=True))


def test_a_run_keeps_what_was_reported_and_says_how_it_ended(agent, task):
    token = agent.claim(task, "w")
    before = agent.history(task), agent.task(task)["lease_expires_at"]
    assert agent.report(task, token, **REPORT) == {"holding": True, "status": "claimed"}
    assert (agent.history(task), agent.task(task)["lease_expires_at"]) == before
    assert not agent.runs(task)[0].keys() & {"ended_at", "outcome", "log"}

    done = agent.move(task, "done", stage="merged", claim_token=token, run={"commit": C})
    assert (done["stage"], done["branch"], done["commit"]) == ("merged", REPORT["branch"], C)
    (run,) = agent.runs(task)
    claimed, finished = agent.history(task)[1:]
    assert run.pop("seconds") > 0
    assert run == REPORT | {
        "commit": C,
        "claim": 1,
        "agent_role": "w",
        "outcome": "merged",
        "started_at": claimed["at"],
        "ended_at": finished["at"],
    }


def test_each_claim_has_a_run_and_an_ended_one_still_adds_to_its_own(agent, task):
    first = agent.claim(task)
    agent.report(task, first, log="one\n", commit=A)
    run_out_lease(task)
    assert agent.report(task, first) == {"holding": False, "status": "open"}
    second = agent.claim(task)
    agent.report(task, second, log="two\n", commit=B)
    assert not agent.report(task, first, log="late\n", commit=C, cost=1)["holding"]
    agent.report(task, "a stranger's", log="forged\n", commit=C)
    assert agent.logs(task)["live"]
    agent.move(task, "failed", claim_token=second)

    assert agent.task(task)["commit"] == B
    runs = [(x["outcome"], x["commit"], x.get("cost")) for x in agent.runs(task)]
    assert runs == [("lapsed", C, 1), ("failed", B, None)]
    logs = agent.logs(task)
    assert logs["pieces"] == [{"claim": 1, "text": "one\nlate\n"}, {"claim": 2, "text": "two\n"}]
    assert (logs["live"], logs["more"], whole_log(agent, task, "claim=2")) == (
        False,
        False,
        "two\n",
    )


def test_a_lost_move_stores_no_report(agent, task):
    token = agent.claim(task)
    run = {"commit": A, "log": "zebra"}
    lost = agent.move(task, "done", expect_status="doing", claim_token=token, run=run)
    assert (lost["status"], agent.runs(task)) == ("conflict", [])
    assert "commit" not in agent.task(task)


def test_a_repeated_part_of_a_log_adds_nothing_and_a_follower_sees_each_part_once(agent, task):
    token, seen, cursor = agent.claim(task), [], ""
    for offset, text in [
        (0, " a\n"),
        (0, " a\n"),
        (0, " a\n🙂b\n"),
        (3, "🙂b\n"),
        (6, "c\0\ud800"),
    ]:
        agent.report(task, token, log=text, log_offset=offset)
        part = agent.logs(task, f"after={cursor}")
        cursor, seen = part["next"], [*seen, *(each["text"] for each in part["pieces"])]
    assert seen == [" a\n", "🙂b\n", "c\ufffd\ufffd"]


def test_a_log_keeps_its_last_mebibyte_which_counts_as_stored(agent, task):
    token = agent.claim(task)
    lines = [f"línea {n}\n" for n in range(120_000)]
    agent.report(task, token, log="".join(lines[:60_000]))
    early = agent.logs(task)["next"]
    agent.report(task, token, log="".join(lines[60_000:]), answer="Done.")
    log = whole_log(agent, task)
    assert log.startswith(DROPPED) and "".join(lines).endswith(kept := log.removeprefix(DROPPED))
    assert MOST_BYTES - 2 <= len(log.encode()) <= MOST_BYTES
    assert agent.logs(task, f"after={early}")["pieces"][0]["text"].startswith(DROPPED)
    assert agent.runs(task)[0]["log_truncated"]
    assert stored_bytes() == len(kept.encode()) + len("Done.")
    agent.on_board("DELETE", f"/{task}")
    assert stored_bytes() == 0
    assert "línea" not in whole_database()


def test_too_much_is_cut_and_secrets_are_redacted_even_across_two_parts(agent, task):
    token, said = agent.claim(task), "ran with PGPASSWORD=tr0ub4dor-x "
    check = {"command": said, "output": f"{'y ' * 50_000}{said}the end"}
    texts = {"answer": said + "x " * 50_000, "machine": said, "denied": [said], "check": check}
    agent.report(task, token, **texts, files=["f"] * 2000, log=f"{said}\nexport PGPASS")
    agent.report(task, token, log="WORD=tr0ub4dor-x\n")
    (run,) = agent.runs(task)
    assert (len(run["files"]), len(run["answer"])) == (1000, 20_000)
    assert run["check"]["output"].endswith("the end")
    assert "tr0ub4dor" not in whole_database()


@pytest.mark.parametrize(
    ("run", "named"),
    [
        ({"commit": "--upload-pack=x"}, "commit"),
        ({"commits": [A, "HEAD"]}, "commits"),
        ({"cost": -1}, "cost"),
        ({"files": "a.py"}, "files"),
        ({"check": {"passed": "perhaps"}}, "check.passed"),
    ],
)
def test_a_bad_report_is_explained(agent, task, run, named):
    path, token = f"insights/action-items/{task}", agent.claim(task)
    for refusal in (
        agent.send("POST", f"{path}/runs", {"claim_token": token, **run}),
        agent.send("PATCH", path, {"claim_token": token, "status": "done", "run": run}),
    ):
        assert (refusal.status_code, f"{named}:" in refusal.json()["detail"]) == (400, True)
    assert agent.send("PATCH", path, {"run": {"cost": 1}}).status_code == 400
    assert agent.send("GET", f"{path}/logs?after=x").status_code == 400
    assert (agent.task(task)["status"], agent.runs(task)) == ("claimed", [])


def test_a_claim_lists_the_commits_of_all_that_it_builds_on(agent):
    def finish(title, commit="", after=()):
        task = agent.post_task(title, depends_on=after)
        run = {"commit": commit, "branch": commit and f"work/{title}"}
        agent.move(task, "done", claim_token=agent.claim(task), run=run)
        return task

    covered, deep = finish("covered", C), finish("deep", A)
    direct = [finish(f"direct-{n}", B, [covered]) for n in range(25)]
    agent.post_task("Last", depends_on=[finish("no code", after=[deep]), *direct])
    builds_on = agent.claim_next(worktree=True, token_budget=100)["builds_on"]
    assert builds_on[0] == {"id": deep, "title": "deep", "branch": "work/deep", "commit": A}
    assert [each["id"] for each in builds_on] == [deep, *direct]


def test_the_statements_of_a_poll_and_of_a_stage_with_a_report(agent, task):
    def on_the_board(call):
        return len([each for each in statements(call) if "squads_" in each])

    token = agent.claim(task)
    assert on_the_board(lambda: agent.report(task, token)) == 1
    for stage in ("running", "checking"):
        move = {"stage": stage, "claim_token": token, "run": {"log": stage, "commit": A}}
        # Those of a renewal, and reading and writing the run.
        assert on_the_board(lambda: agent.move(task, "doing", **move)) == 6  # noqa: B023


def test_what_a_run_said_goes_with_its_result_its_session_or_its_user(agent):
    def run(word, task, **origin):
        token = agent.claim(task)
        check = {"passed": True, "output": word}
        agent.report(task, token, log=word, answer=word, denied=[word], check=check, commit=A)
        agent.move(task, "failed", claim_token=token, result=word, **origin)
        return token

    task, theirs = agent.post_task("Shared"), agent.post_task("About quokkas", user_id="ann")
    late = run("zebra", task)
    agent.lead(task, "retry", reason="Again.", session_id="lead")
    run("okapi", task, session_id="s2")
    agent.lead(task, "retry")
    run("stays", task)
    agent.lead(task, "comments", text="tapir", session_id="s2")
    token = agent.claim(theirs)
    agent.report(theirs, token, log="Asked about quokkas", branch="work/about-quokkas")
    agent.move(theirs, "done", claim_token=token)
    agent.lead(theirs, "comments", text="More on quokkas", user_id="bob")

    agent.ok("POST", "content/delete", {"session_id": "lead"})
    assert whole_log(agent, task) == "zebraokapistays"
    result = next(x["note_id"] for x in agent.history(task) if x.get("result") == "zebra")
    agent.ok("DELETE", f"content/{result}")
    agent.report(task, late, log="zebra again", answer="zebra", cost=2)
    assert "zebra" not in whole_database()
    agent.ok("POST", "content/delete", {"session_id": "s2"})
    agent.ok("POST", "content/delete", {"user_id": "ann"})
    assert [x for x in ("okapi", "tapir", "quokka") if x in whole_database()] == []
    assert (whole_log(agent, task), agent.runs(task)[0]["cost"]) == ("stays", 2)
    assert agent.on_board("GET", f"/{task}/comments") == {"comments": [], "total": 0}
    agent.on_board("DELETE", f"/{task}")
    assert stored_bytes() == 0
