"""What makes a task done, failed or blocked."""

import json

import pytest

from tests.support.repositories import Repository
from tests.support.server import eventually


def runs(account, task):
    return account.on_board("GET", f"/{task}/runs")["runs"]


def log(account, task):
    return "".join(x["text"] for x in account.on_board("GET", f"/{task}/logs")["pieces"])


def state(account, task):
    found = account.task(task)
    return found["status"], found.get("stage", "")


def test_an_agent_says_how_it_went_and_the_check_has_the_last_word(account, project):
    scripts = {
        "changes": "touch made; echo I made it",
        "silent": "echo All done",
        "needs no change": "awareness task done - It was there already",
        "gives up": "touch half; awareness task fail No such table",
        "boasts": "touch broken; awareness task done Perfect",
        "crashes": "touch part; awareness task done; exit 3",
    }
    ids = account.post_tasks([{"title": x, "detail": y} for x, y in scripts.items()])
    release = account.post_task("Release", detail="touch released", depends_on=[ids[3]])
    printed = project.work(account, "--merge", "--check", "echo checked; test ! -e broken")
    assert [(x["status"], x.get("reason", x.get("result"))) for x in map(account.task, ids)] == [
        ("done", "I made it"),
        ("failed", "The agent changed nothing, and did not run `awareness task done`."),
        ("done", "- It was there already"),
        ("failed", "No such table"),
        ("failed", "The check failed with status 1."),
        ("failed", "The agent exited with 3."),
    ]
    assert (project.files(), account.task(release)["status"]) == (["README", "made"], "open")
    (boast,) = runs(account, ids[4])
    assert (boast["attempts"], boast["files"]) == (2, ["broken"])
    assert (boast["check"]["passed"], boast["check"]["output"]) == (False, "checked")
    stuck = printed.partition("Stuck (1)")[2].partition("Needs you")[0]
    assert ("Release" in stuck, "gives up" in stuck) == (True, True)


def test_a_failed_check_goes_back_to_the_agent_without_what_it_left(account, project):
    mend = 'case "$PROMPT" in *[N]o?such?file*) touch price;; *) touch page;; esac'
    task = account.post_task("Show prices", detail=mend)
    check = "touch coverage; echo x >> README; ls price"
    project.work(account, "--merge", "--check", check)
    assert (project.files(), project.show("README")) == (["README", "page", "price"], "A shop.")
    (run,) = runs(account, task)
    assert (run["attempts"], run["check"]["passed"], len(run["commits"])) == (2, True, 2)
    assert (run["merge_commit"], run["outcome"]) == (project.git("rev-parse", "main"), "merged")
    assert "No such file" in log(account, task)


def test_an_agent_that_takes_its_change_out_again_has_done_nothing(account, project):
    script = "if test -e broken; then rm broken; else touch broken; awareness task done Added; fi"
    task = account.post_task("Add", detail=script)
    options = ("--merge", "--check", "test ! -e broken")
    project.work(account, *options)
    assert account.task(task)["reason"].startswith("The agent changed nothing")
    # The same, with the two turns in runs of their own.
    for _ in range(2):
        account.on_board("POST", f"/{task}/retry", {})
        project.work(account, *options, "--attempts", "1")
    assert account.task(task)["reason"].startswith("The agent changed nothing")
    assert project.merged_tasks() == []


def test_a_scripts_own_output_is_the_result_of_a_bare_done(account, project):
    task = account.post_task("Look", detail="echo All is well; awareness task done")
    project.work(account, "--worktree")
    assert account.task(task)["result"] == "All is well"


def test_the_account_is_given_when_it_stops_for_failures(account, project):
    account.post_task("Doomed", detail="exit 1")
    assert "Needs you (1)" in project.work(account, "--max-failures", "1", status=1)


def test_it_does_not_wait_for_a_task_that_nobody_holds(account, project):
    account.move(begun := account.post_task("Begun"), "doing")
    account.post_task("Next", depends_on=[begun])
    assert "started by hand" in project.work(account)


def test_a_task_whose_review_is_waived_while_it_runs_is_merged(account, project, tmp_path):
    script = f"touch made; echo Begun; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    task = account.post_task("Add", detail=script, review=True)
    with project.worker(account, "--merge", "--once"):
        eventually(lambda: state(account, task) == ("doing", "running"))
        account.on_board("PATCH", f"/{task}", {"review": False})
        (tmp_path / "go").touch()
    assert (state(account, task), project.files()) == (("done", "merged"), ["README", "made"])


def test_an_approval_outlasts_a_reviewer_who_is_still_on_the_branch(account, project):
    task = account.post_task("Add", detail="touch made", review=True)
    project.work(account, "--merge")
    project.git("switch", "-q", account.task(task)["branch"])
    account.on_board("POST", f"/{task}/approve", {})
    assert "is a task's branch" in project.work(account, "--merge", status=1)
    project.work(account, "--merge", "--base", "main")
    assert state(account, task) == ("blocked", "unmerged")
    project.git("switch", "-q", "main")
    account.on_board("POST", f"/{task}/retry", {})
    project.work(account, "--merge", agent=["false"])
    assert project.merged_tasks() == [task]


def test_a_question_blocks_the_task_until_a_comment_answers(account, project):
    script = """case "$PROMPT" in
        *[A]sked:*[W]hich*[E]uros*) test -e draft; touch euros;;
        *) touch draft; echo Unsure; awareness task ask "Which currency?";;
    esac"""
    task = account.post_task("Add prices", detail=script)
    assert "Which currency?" in project.work(account, "--merge").partition("Needs you")[2]
    assert (state(account, task), project.files()) == (("blocked", "question"), ["README"])
    account.on_board("POST", f"/{task}/comments", {"text": "Euros"})
    project.work(account, "--merge")
    assert project.files() == ["README", "draft", "euros"]
    assert "result" not in account.task(task)


def test_a_review_holds_the_merge_and_the_dependants(account, project):
    script = 'case "$PROMPT" in *[T]oo?terse*) echo more >> doc;; *) echo a >doc;; esac; echo Wrote'
    task = account.post_task("Document", detail=script, review=True)
    after = account.post_task("Publish", detail="cp doc published", depends_on=[task])
    project.work(account, "--merge")
    account.on_board("POST", f"/{task}/reject", {"reason": "Too terse"})
    project.work(account, "--merge")
    assert (state(account, task), project.files()) == (("blocked", "review"), ["README"])
    project.commit({"meanwhile": ""})
    account.on_board("POST", f"/{task}/approve", {})
    project.work(account, "--merge", "--check", "test -e meanwhile")
    assert (project.show("published"), project.merged_tasks()) == ("a\nmore", [task, after])
    assert (account.task(task)["result"], project.leftovers()) == ("Wrote", [])


def test_approved_work_that_the_agent_has_to_change_is_reviewed_again(account, project):
    task = account.post_task("Reword", detail="echo A store. > README", review=True)
    project.work(account, "--merge")
    account.on_board("POST", f"/{task}/approve", {})
    project.commit({"README": "A market.\n"})
    project.work(account, "--merge")
    assert (state(account, task), project.show("README")) == (("blocked", "review"), "A market.")


def test_cancel_stops_the_agent_and_a_retry_goes_on_from_the_branch(account, project):
    script = "if test -e begun; then touch ended; else touch begun; echo Thinking; sleep 600; fi"
    task = account.post_task("Slow", detail=script)
    with project.worker(account, "--merge", "--once"):
        eventually(lambda: "Thinking" in log(account, task))
        account.on_board("POST", f"/{task}/cancel", {})
    assert (state(account, task), project.files()) == (("failed", "cancelled"), ["README"])
    account.on_board("POST", f"/{task}/retry", {})
    project.work(account, "--merge")
    assert project.files() == ["README", "begun", "ended"]


def test_parallel_agents_have_roles_of_their_own_and_work_at_once(account, project, tmp_path):
    meet = f"""touch {tmp_path}/$AWARENESS_AGENT_ROLE $AWARENESS_AGENT_ROLE
    until [ $(ls {tmp_path}/w-* | wc -l) = 3 ]; do sleep 0.05; done"""
    account.post_tasks([{"title": f"Meet {n}", "detail": meet, "for": "w"} for n in range(3)])
    account.post_task("Mine", detail="echo $AWARENESS_AGENT_ROLE > mine", for_role="w-2")
    other = account.post_task("Not ours", for_role="designer")
    project.work(account, "--merge", "--role", "w", "--parallel", "3")
    assert project.files() == ["README", "mine", "w-1", "w-2", "w-3"]
    assert (project.show("mine"), account.actions(other)) == ("w-2", ["created"])


def test_a_json_stream_gives_its_answer_and_its_cost(account, project):
    usage = {"input_tokens": 70, "output_tokens": 5}
    result = {"type": "result", "subtype": "success", "is_error": False, "result": "It is done."}
    result |= {"session_id": "s", "total_cost_usd": 0.6, "usage": usage, "permission_denials": []}
    script = f"echo '{json.dumps(result)}'"
    ids = account.post_tasks([{"title": f"Task {n}", "detail": script} for n in range(3)])
    assert "--max-cost is reached" in project.work(account, "--max-cost", "1")
    assert [account.task(x).get("result") for x in ids] == ["It is done.", "It is done.", None]
    (run,) = runs(account, ids[0])
    assert (run["cost"], run["input_tokens"], run["output_tokens"]) == (0.6, 70, 5)
    assert account.actions(ids[2]) == ["created"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--base", "trunk"], "no branch 'trunk'"),
        (["--merge", "--base", "main~0"], "not the name of a branch"),
        (["--remote", "upstream"], "no remote named 'upstream'"),
        (["--remote", "gone"], "cannot be had from gone"),
        (["--check", " "], "must not be blank"),
        (["--agent", "codex"], "'codex' is not a program"),
        (["--agent", "emacs"], "must be one of claude-code, codex, gemini, opencode"),
    ],
)
def test_bad_input_is_refused_before_a_claim(account, project, tmp_path, options, complaint):
    task = account.post_task("Untouched")
    project.git("remote", "add", "gone", str(tmp_path / "nowhere"))
    # With no other program on it, so that no host of this machine's can be found.
    (tmp_path / "git").symlink_to("/usr/bin/git")
    more = {"agent": None, "env": {"PATH": str(tmp_path)}} if "--agent" in options else {}
    assert complaint in project.work(account, *options, status=1, **more)
    assert account.actions(task) == ["created"]


def test_a_worktree_needs_a_repository(account, project):
    elsewhere = Repository(project.home, project.home)
    assert "needs a git repository" in elsewhere.work(account, "--worktree", status=1)
