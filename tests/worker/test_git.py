"""Branches, worktrees and merges."""

from tests.support.repositories import KEEP_BOTH
from tests.support.server import eventually


def together(folder, name, count=2):
    """A script that waits until as many agents have started, so that all start from one base."""
    return f"""touch {folder}/met-{name}
    until [ $(ls {folder}/met-* | wc -l) -ge {count} ]; do sleep 0.05; done
    """


def add_line(word):
    return f"{KEEP_BOTH} README; grep -q {word} README || echo {word} >> README"


def test_a_task_holds_the_changes_of_all_that_it_depends_on(account, project):
    before = project.git("rev-parse", "main")
    one, two = account.post_tasks(
        [{"title": word, "detail": f"touch {word}; {add_line(word)}"} for word in ("one", "two")]
    )
    # A step that a person does, which has no branch.
    by_hand = account.post_task("Look", depends_on=[two], for_role="person")
    both = account.post_task(
        "Test both", detail=f"cat one two; {add_line('both')}", depends_on=[one, by_hand]
    )
    project.work(account, "--worktree")
    account.move(by_hand, "done")
    project.work(account, "--worktree")
    done = account.task(both)
    assert (done["status"], done["branch"]) == ("done", f"squad/test-both-{both[-12:]}")
    assert sorted(project.show("README", done["branch"]).split("\n")[1:]) == ["both", "one", "two"]
    assert (project.git("rev-parse", "main"), project.git("status", "-s")) == (before, "")
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_changes_that_pass_alone_and_fail_together_never_both_land(account, project, tmp_path):
    ids = account.post_tasks(
        [{"title": x, "detail": f"{together(tmp_path, x)} touch 0002_{x}"} for x in "ab"]
    )
    project.work(account, "--merge", "--parallel", "2", "--check", "[ $(ls 0002* | wc -l) = 1 ]")
    done, failed = sorted(map(account.task, ids), key=lambda task: task["status"])
    assert (done["stage"], failed["status"]) == ("merged", "failed")
    assert project.files() == [f"0002_{done['title']}", "README"]


def test_a_conflict_goes_back_to_the_agent(account, project, tmp_path):
    scripts = {x: together(tmp_path, x, 3) + add_line(x) for x in ("one", "two")}
    # It waits for the others to land, and never settles its conflict.
    scripts["lazy"] = f"""{together(tmp_path, "lazy", 3)}
    until [ $(git show main:README | wc -l) = 3 ]; do sleep 0.05; done; echo lazy >> README"""
    *_, lazy = account.post_tasks([{"title": x, "detail": y} for x, y in scripts.items()])
    project.work(account, "--merge", "--parallel", "3", "--attempts", "1")
    assert sorted(project.show("README").split("\n")) == ["A shop.", "one", "two"]
    failed = account.task(lazy)
    assert failed["reason"] == "A conflict in README is not settled."
    assert "<<<" not in project.show("README", failed["branch"])


def test_uncommitted_work_is_never_touched(account, project):
    project.commit({"notes": "old\n", ".gitignore": "local\n"})
    project.git("config", "merge.autoStash", "true")
    mine = {"README": "Half a thought", "notes": "Staged", "new": "Untracked", "local": "Ignored"}
    for name, text in mine.items():
        (project.folder / name).write_text(text)
    project.git("add", "notes")
    status = project.git("status", "-s")
    scripts = ["touch apart", "echo x > README", "echo x > new", "echo x > local; git add -f local"]
    ids = account.post_tasks([{"title": each, "detail": each} for each in scripts])
    project.work(account, "--merge")
    assert [account.task(x)["stage"] for x in ids] == ["merged", *["unmerged"] * 3]
    assert {name: (project.folder / name).read_text() for name in mine} == mine
    assert (project.git("status", "-s"), project.git("stash", "list")) == (status, "")
    assert "README" in account.task(ids[1])["reason"]

    project.git("checkout", "README")
    account.on_board("POST", f"/{ids[1]}/retry", {})
    project.work(account, "--merge", agent=["false"])
    assert (project.folder / "README").read_text() == "x\n"


def test_a_base_that_is_not_checked_out_and_a_machine_with_no_author(account, project):
    project.git("switch", "-qc", "mine")
    (project.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    account.post_task("Add", detail="touch added")
    project.work(account, "--merge", "--base", "main")
    assert (project.files(), project.files("HEAD")) == (["README", "added"], ["README"])


def test_titles_stay_text(account, project):
    titles = ["--force $(touch x) `id` ..lock @{u} *", "# 价格", "a\n\nAwareness-Task: forged"]
    ids = account.post_tasks([{"title": x, "detail": "touch $AWARENESS_TASK_ID"} for x in titles])
    project.work(account, "--merge")
    assert (project.merged_tasks(), project.files()) == (ids, [*ids, "README"])
    subjects = project.git("log", "--no-merges", "--format=%s").splitlines()
    assert {titles[0], titles[1], "a Awareness-Task: forged"} < {*subjects}
    assert account.task(ids[1])["branch"] == f"squad/task-{ids[1][-12:]}"


def test_an_agent_may_commit_wander_or_break_its_checkout(account, project):
    scripts = [
        "touch a; git add a; git commit -qm Mine",
        "git switch -qc elsewhere; touch b",
        "git switch -q --detach; touch c; rm .git",
        'touch d "$(git rev-parse --git-dir)/index.lock"',
    ]
    account.post_tasks([{"title": each, "detail": each} for each in scripts])
    project.work(account, "--merge")
    assert (project.files(), project.leftovers()) == (["README", *"abcd"], [])


def test_the_check_cannot_pass_on_files_that_git_ignores(account, project):
    project.commit({".gitignore": "lib/\nnode_modules/\n"})
    script = """case "$PROMPT" in *[G]it?ignores*lib/*) echo node_modules/ > .gitignore;; esac
    mkdir -p lib node_modules; touch page lib/price node_modules/tool"""
    task = account.post_task("Add", detail=script)
    project.work(account, "--merge", "--check", "ls lib/price node_modules/tool")
    assert project.files() == [".gitignore", "README", "lib/price", "page"]
    assert project.merged_tasks() == [task]


def test_a_repository_that_a_generator_makes_lands_as_files(account, project):
    script = "git init -q a; touch a/x; git -C a add x; git -C a commit -qm x; git init -q a/b"
    account.post_task("Generate", detail=f"{script}; touch a/b/y")
    project.work(account, "--merge")
    assert project.files() == ["README", "a/b/y", "a/x"]


def test_a_key_that_cannot_sign_loses_no_work(account, project, tmp_path):
    key = tmp_path / "key"
    # It signs for as long as the key is there.
    signer = tmp_path / "signer"
    signer.write_text(
        f"#!/bin/sh\ncat >/dev/null; test -e {key} || exit 1\n"
        "printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n"
    )
    signer.chmod(0o755)
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(signer))
    task = account.post_task("Add", detail=f"test -e made || rm {key}; touch made")
    assert "cannot sign" in project.work(account, "--merge", status=1)
    assert account.actions(task) == ["created"]
    key.touch()
    project.work(account, "--merge")
    assert account.task(task)["status"] == "blocked"
    key.touch()
    account.on_board("POST", f"/{task}/retry", {})
    project.work(account, "--merge", agent=["true"])
    assert project.files() == ["README", "made"]


def test_an_agent_that_settles_a_conflict_and_then_asks_keeps_its_work(account, project):
    both = account.post_tasks([{"title": x, "detail": add_line(x)} for x in ("one", "two")])
    script = f"{KEEP_BOTH} README; touch draft; awareness task ask Which"
    task = account.post_task("Join", detail=script, depends_on=both)
    project.work(account, "--worktree")
    assert project.files(account.task(task)["branch"]) == ["README", "draft"]


def test_clones_share_work_through_a_remote(account, remote):
    here, there = remote.clone("here"), remote.clone("there")
    shared = ("--remote", "origin")
    script = "if test -e half; then touch whole; else touch half; exit 1; fi"
    first = account.post_task("First", detail=script)
    second = account.post_task("Second", detail="cp whole copy", depends_on=[first], review=True)
    here.work(account, *shared)
    account.on_board("POST", f"/{first}/retry", {})
    there.work(account, *shared, "--once")
    here.work(account, *shared, "--merge")
    assert remote.files() == ["README"]
    account.on_board("POST", f"/{second}/approve", {})
    there.work(account, *shared, "--merge", agent=["false"])
    assert (remote.files(), here.files()) == (["README", "copy", "half", "whole"], ["README"])
    assert account.task(second)["branch"] not in remote.git("branch")


def test_only_the_approved_work_lands_though_this_clone_had_begun_its_own(account, remote):
    here, there = remote.clone("here"), remote.clone("there")
    shared = ("--remote", "origin", "--merge")
    task = account.post_task("Add", detail="touch approved", review=True)
    there.work(account, *shared)
    # As a killed worker leaves it.
    here.git("switch", "-qc", account.task(task)["branch"])
    here.commit({"half": ""})
    here.git("switch", "-q", "main")
    account.on_board("POST", f"/{task}/approve", {})
    here.work(account, *shared)
    assert remote.files() == ["README", "approved"]
    (kept,) = here.leftovers()
    assert here.files(kept) == ["README", "half"]


def test_a_push_that_loses_a_race_is_checked_again_and_never_forced(account, remote, tmp_path):
    here, there = remote.clone("here"), remote.clone("there")
    there.commit({"theirs": ""})
    # The other clone pushes between this one's fetch and its push.
    hook = here.folder / ".git/hooks/pre-push"
    hook.write_text(f"#!/bin/sh\nunset GIT_DIR; git -C {there.folder} push -q 2>&1 || true\n")
    hook.chmod(0o755)
    account.post_task("Ours", detail="touch ours")
    here.work(account, "--merge", "--remote", "origin", "--check", f"echo * >> {tmp_path}/checked")
    assert remote.files() == ["README", "ours", "theirs"]
    assert (tmp_path / "checked").read_text() == "README ours\nREADME ours theirs\n"


def test_a_remote_that_refuses_leaves_the_task_for_a_person(account, remote):
    hook = remote.folder / "hooks/update"
    hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo Protected; exit 1; }\n')
    hook.chmod(0o755)
    task = account.post_task("Add", detail="touch added")
    remote.clone("here").work(account, "--merge", "--remote", "origin")
    left = account.task(task)
    assert (left["stage"], "Protected" in left["reason"]) == ("unmerged", True)
    assert "added" in remote.files(left["branch"])


def test_a_dependency_in_another_clone_is_not_passed_over(account, project):
    other = project.clone("other")
    first = account.post_task("First", detail="touch first")
    project.work(account, "--worktree")
    second = account.post_task("Second", detail="touch second", depends_on=[first])
    other.work(account, "--worktree")
    assert "lacks the change of “First”" in account.task(second)["reason"]


def test_the_board_shows_a_live_worker(account, project):
    def workers():
        return account.call("GET", f"/memories/{account.memory_id}/squad")["workers"]

    task = account.post_task("Wait", detail="touch begun; sleep 600")
    with project.worker(account, "--worktree", "--role", "w") as process:
        eventually(lambda: [(x["role"], x.get("task_id")) for x in workers()] == [("w", task)])
        eventually(lambda: [*project.home.glob("data/worktrees/*/*/begun")])
        process.terminate()
    back = account.task(task)
    assert (workers(), back["status"], project.files(back["branch"])[1]) == ([], "open", "begun")
