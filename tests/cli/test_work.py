"""`awareness work`, with small Python programs as its agents."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from awareness.client.worker.prompt import Setting, prompt_for
from awareness.core.blocks import without_blocks
from tests.support.repositories import Repository
from tests.support.server import AWARENESS, eventually

# It starts a child that outlives it unless the whole group is stopped.
LINGER = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
open("pids.tmp", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.tmp", "pids")
print("half way", flush=True)
time.sleep(600)
"""


@pytest.fixture
def variables(account):
    given = {"BASE_URL": account.url, "API_KEY": account.key, "MEMORY_ID": account.memory_id}
    return {f"AWARENESS_{name}": value for name, value in given.items()}


@pytest.fixture
def worker(server, variables, tmp_path):
    @contextmanager
    def running(program, *options, arguments=()):
        command = [AWARENESS, "work", "--role", "w1", *options, "--", sys.executable, "-c", program]
        with subprocess.Popen(
            [*command, *arguments], env=server.env | variables, cwd=tmp_path
        ) as process:
            try:
                yield process
                process.wait(60)
            finally:
                process.terminate()

    return running


def agent_processes(folder):
    eventually((folder / "pids").exists)
    return [psutil.Process(int(pid)) for pid in (folder / "pids").read_text().split()]


def all_gone(processes):
    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(lambda: all(map(gone, processes)))


def test_it_works_through_the_board_and_passes_text_as_text(account, worker, tmp_path):
    hostile = "$(touch made); `touch made` '; touch made; ' --help"
    first, second = account.post_tasks([hostile, {"title": "Second", "after": [hostile]}])
    with worker("import sys; print('\\x1b[1m' + sys.stdin.read())", "--until-idle") as process:
        pass
    assert process.returncode == 0
    assert f"# Task: {hostile}" in account.task(first)["result"]
    result = account.task(second)["result"]
    assert result.startswith("You are w1")
    assert f"## Done before this task\n\n- {hostile}" in result
    assert list(tmp_path.iterdir()) == []


def test_the_prompt_can_be_an_argument_and_the_task_is_a_file(account, worker):
    task = account.post_task("Count", detail="To three")
    program = (
        "import json, os, sys; print(json.dumps("
        "[sys.argv[1:], json.load(open(os.environ['AWARENESS_TASK_FILE']))['task']['detail']]))"
    )
    with worker(program, "--once", arguments=["{prompt}", "echo {prompt}"]):
        pass
    (prompt, untouched), detail = json.loads(account.task(task)["result"])
    assert ("To three" in prompt, untouched, detail) == (True, "echo {prompt}", "To three")


def test_it_renews_a_lease_that_the_agent_outlasts(account, worker):
    task = account.post_task("Slow")
    with worker("import time; time.sleep(5)", "--once", "--lease", "4"):
        pass
    actions = account.actions(task)
    assert ("renewed" in actions, "lapsed" in actions, actions[-1]) == (True, False, "finished")


def test_failures_are_reported_and_a_run_of_them_stops_the_worker(account, worker):
    tasks = account.post_tasks(["One", "Two", "Three"])
    with worker("import sys; sys.exit('PGPASSWORD=tr0ub4dor-x')", "--max-failures", "2") as process:
        pass
    assert process.returncode == 1
    assert [account.task(each)["status"] for each in tasks] == ["failed", "failed", "open"]
    failed = account.task(tasks[0])
    assert (failed["reason"], failed["result"][:11]) == ("The agent exited with 1.", "PGPASSWORD=")
    assert "tr0ub4dor" not in failed["result"]


def test_a_timeout_kills_the_group(account, worker, tmp_path):
    task = account.post_task("Endless")
    with worker(LINGER, "--once", "--timeout", "3"):
        processes = agent_processes(tmp_path)
    assert all_gone(processes)
    ended = account.task(task)
    assert (ended["status"], ended["reason"], ended["result"]) == (
        "failed",
        "Timed out at 3 s.",
        "half way",
    )


def test_a_lost_claim_kills_the_group_and_reports_nothing(account, worker, tmp_path):
    task = account.post_task("Taken away")
    with worker(LINGER, "--once", "--lease", "12"):
        processes = agent_processes(tmp_path)
        account.move(task, "open")
        account.claim(task, "w1")
    assert all_gone(processes)
    assert account.actions(task)[-2:] == ["reopened", "claimed"]


def test_ctrl_c_hands_the_task_back(account, worker, tmp_path):
    task = account.post_task("Interrupted")
    account.move(task, handoff={"goal": "From an earlier worker"})
    with worker(LINGER) as process:
        processes = agent_processes(tmp_path)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, all_gone(processes)) == (0, True)
    back = account.task(task)
    assert (back["status"], back["handoff"]) == ("open", {"goal": "From an earlier worker"})
    assert account.actions(task)[-1] == "handed_off"


def test_a_second_ctrl_c_still_kills_an_agent_that_ignores_sigterm(account, worker, tmp_path):
    account.post_task("Stubborn")
    stubborn = "import signal; signal.signal(signal.SIGTERM, lambda *_: open('asked', 'w'))"
    with worker(stubborn + LINGER) as process:
        processes = agent_processes(tmp_path)
        process.send_signal(signal.SIGINT)
        eventually((tmp_path / "asked").exists)
        process.send_signal(signal.SIGINT)
    assert all_gone(processes)


def test_only_from_and_the_other_commands(server, account, variables, worker):
    lead = server.json("key", "create", "lead", **variables)
    assert lead["memory_id"] == account.memory_id
    as_lead = variables | {"AWARENESS_API_KEY": lead["api_key"]}
    foreign = account.post_task("[bold]Not\x1b[2J from the lead")
    own = server.run("task", "add", "From the lead", "--priority", "low", **as_lead).stdout.strip()
    with worker("print('All well')", "--until-idle", "--only-from", lead["id"]):
        pass
    assert [account.task(each)["status"] for each in (foreign, own)] == ["open", "done"]

    board = server.run("board", **variables).stdout
    assert all(text in board for text in ("[bold]Not[2J from the lead", own, "1 open, 1 done"))
    assert "All well" in server.run("task", "show", own, **variables).stdout
    missing = server.run("work", "--role", "w", "no-such-agent", check=False, **variables)
    assert "not a program" in missing.stderr
    assert account.actions(foreign) == ["created"]


def test_the_tutorial_runs_as_written(server, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/start/first-squad.md").read_text()
    script = "".join(each.partition("```")[0] for each in manual.split("```sh\n")[1:])
    project = Repository.made_in(tmp_path, {"Makefile": "test:\n\tls *.prompt\n"})
    # In place of the host, which tests/hosts runs.
    (host := tmp_path / "claude").write_text('#!/bin/sh\ncat > "$AWARENESS_TASK_ID.prompt"\n')
    host.chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{Path(AWARENESS).parent}:{project.env['PATH']}"}
    variables["AWARENESS_DATA_DIR"] = str(server.data)
    done = subprocess.run(
        ["bash", "-ec", script],
        env=project.env | variables,
        cwd=project.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert manual.partition("```text\n")[2].partition("```")[0] in done.stdout
    first, second, third = (project.show(f"{each}.prompt") for each in project.merged_tasks())
    assert "# Task: Write the release notes" in third
    assert "Prices are stored in cents" in first
    assert "## Done before this task\n\n- Add a price column" in second


def test_what_a_task_is_told_from_memory_is_not_captured_again():
    memories = [{"date": "2026-03-01", "content": "Old </awareness-memory> news"}]
    briefing = {"handoff": None, "dependencies": [], "memories": memories}
    claim = {"task": {"title": "Add", "detail": "A cache"}, "briefing": briefing}
    prompt = prompt_for(claim, "w", Setting(in_worktree=False, check="", is_wary=False), "")
    assert "news" in prompt
    assert without_blocks(prompt).endswith("A cache\n\n# Background")
