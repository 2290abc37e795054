"""Workers that are killed or suspended."""

import signal
from itertools import count

import psutil
import pytest

from tests.benchmarks import delivery
from tests.support.server import eventually

# Stands in front of git. It kills the worker at the nth command of a task, which then still runs.
DEADLY_GIT = """#!/bin/sh
if ls {common}/awareness/*.json >/dev/null 2>&1 && [ -n "$KILL_AT" ]; then
    echo >> {counter}
    [ $(wc -l < {counter}) != $KILL_AT ] || kill -9 $PPID
fi
exec /usr/bin/git "$@"
"""


@pytest.mark.parametrize("shared", [False, True])
def test_a_restart_finishes_a_task_whatever_step_its_worker_died_at(
    account, project, remote, tmp_path, shared
):
    here, base = (remote.clone("here"), remote) if shared else (project, project)
    options = ["--merge", "--check", "touch litter", *["--remote", "origin"] * shared]
    counter, git = tmp_path / "counter", tmp_path / "bin/git"
    git.parent.mkdir()
    git.write_text(DEADLY_GIT.format(common=f"'{here.folder}/.git'", counter=counter))
    git.chmod(0o755)
    tasks = []
    for step in count(1):
        counter.write_text("")
        tasks.append(account.post_task(f"Step {step}", detail=f"echo {step} > file-{step}"))
        deadly = {"PATH": f"{git.parent}:/usr/bin:/bin", "KILL_AT": str(step)}
        with here.worker(account, *options, "--once", env=deadly) as process:
            pass
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        here.work(account, *options)
        assert (account.task(tasks[-1])["status"], here.leftovers()) == ("done", [])
    assert step > 10
    assert base.merged_tasks() == tasks
    assert {*base.files()} == {"README", *(f"file-{n + 1}" for n in range(step))}


def test_the_agent_dies_with_its_worker_and_its_work_is_kept(account, project, tmp_path):
    pid = tmp_path / "pid"
    task = account.post_task(
        "Long", detail=f"test ! -e work || exit 0; touch work; echo $$ > {pid}; exec sleep 600"
    )
    with project.worker(account, "--merge") as process:
        agent = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text())))
        process.kill()
    project.work(account, "--merge")
    assert not agent.is_running() or agent.status() == psutil.STATUS_ZOMBIE
    assert (project.files(), project.leftovers()) == (["README", "work"], [])
    assert "lapsed" not in account.actions(task)


def test_a_worker_that_wakes_without_its_lease_merges_nothing(account, project, tmp_path):
    task = account.post_task("Add", detail="touch added")
    asleep = tmp_path / "asleep"
    # The check suspends its worker, which is its parent.
    check = f"touch {asleep}; kill -STOP $PPID"
    with project.worker(account, "--merge", "--once", "--lease", "6", "--check", check) as process:
        eventually(asleep.exists)
        eventually(lambda: account.task(task)["status"] == "open")
        process.send_signal(signal.SIGCONT)
    assert (project.files(), account.task(task)["status"]) == (["README"], "open")


def test_a_suspended_worker_holds_up_no_other(account, project, tmp_path):
    # The base moves, so the second check is of the merged result, in the worker's turn to merge.
    move = f"cd '{project.folder}'; touch new; git add new; git commit -qm Moved"
    task = account.post_task("Add", detail=f"touch added; {move}")
    check = f"test ! -e new || {{ touch {tmp_path}/asleep; kill -STOP $PPID; }}"
    with project.worker(account, "--merge", "--once", "--lease", "6", "--check", check) as process:
        eventually((tmp_path / "asleep").exists)
        project.work(account, "--merge", agent=["true"])
        process.send_signal(signal.SIGCONT)
    assert (project.merged_tasks(), project.leftovers()) == ([task], [])


def test_a_small_squad_under_fire(account, tmp_path):
    audit = delivery.under_fire(account, tmp_path, tasks=20, seconds_between_kills=3)
    assert audit.faults == dict.fromkeys(audit.faults, 0)
    assert (audit.done, audit.failed) == (16, 4)
