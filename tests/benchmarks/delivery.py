"""Workers that deliver code: what reaches the base while they are killed, and what they cost."""

import random
import shutil
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import median

from tests.benchmarks.report import ratio_row, table
from tests.benchmarks.service import CHECKOUT, FOLDER
from tests.support.repositories import KEEP_BOTH, Repository
from tests.support.server import Server

WORKERS_PER_CLONE = 2
ROUNDS, TASKS_PER_ROUND = 5, 12
LONGEST_SECONDS = 900
# No task is broken, no conflict is left, and no two rivals have taken the same number.
CHECK = """! ls broken-* 2>/dev/null && ! grep -qE '^(<{7}|>{7})' ledger-* \
&& [ -z "$(ls | grep ^rival | cut -d- -f2 | uniq -d)" ]"""
_QUICK_AGENT = ["sh", "-c", "echo x > $AWARENESS_TASK_ID"]


@dataclass
class Audit:
    done: int
    failed: int
    kills: int
    conflicts: int
    failed_checks: int
    faults: dict


def run():
    shutil.rmtree(FOLDER / "delivery", ignore_errors=True)
    with Server(FOLDER / "delivery", AWARENESS_RATE_LIMIT=10**9) as server:
        owner = server.first_account()
        audit = under_fire(owner.new_memory(), server.folder / "fire", tasks=60)
        counts = {name.replace("_", " ").capitalize(): x for name, x in vars(audit).items()}
        del counts["Faults"]
        table("Four workers on two clones", [counts | audit.faults])
        rows = [
            _overhead(owner.new_memory(), server.folder / f"{size}-{shared}", size, shared)
            for size in ("this project", "one file")
            for shared in (False, True)
        ]
        table("A worker's time for each task, beside bare git", rows)
    return any(audit.faults.values())


def _plan(count, chance):
    """Of every ten, one fails its check once, one always, and two cannot both land."""
    tasks, sound = [], []
    for number in range(count):
        needs = chance.sample(sound[-12:], min(len(sound), chance.randrange(3)))
        ledger = f"ledger-{number % 3}"
        twist = {
            6: f"rm -f broken-{number}; test -e task-{number} || touch broken-{number}",
            7: f"touch broken-{number}",
            8: f"touch rival-{number // 10}-a",
            9: f"touch rival-{number // 10}-b",
        }
        lines = [
            *(f"test -e task-{each}" for each in needs),
            "sleep 0.5",
            twist.get(number % 10, ""),
            f"touch task-{number}; {KEEP_BOTH} ledger-*",
            f"grep -qx {number} {ledger} || echo {number} >> {ledger}",
        ]
        about = {"title": f"Task {number}", "ref": str(number), "detail": "\n".join(lines)}
        tasks.append(about | {"depends_on": [*map(str, needs)]})
        sound += [number] * (number % 10 < 7)
    return tasks


def under_fire(memory, folder, tasks, seconds_between_kills=2):
    chance = random.Random(1)
    origin = Repository.made_in(folder, {f"ledger-{n}": "" for n in range(3)})
    remote = origin.clone("shared.git", "--bare")
    clones = [remote.clone(name) for name in ("here", "there")] * WORKERS_PER_CLONE
    ids = memory.post_tasks(_plan(tasks, chance))
    options = ("--merge", "--remote", "origin", "--check", CHECK, "--max-failures", "0")

    def start(number):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        own = ("--role", f"w{number}", "--lease", "30")
        return clones[number].start_worker(memory, *options, *own, **quiet)

    workers, kills = [start(number) for number in range(len(clones))], 0
    deadline = time.monotonic() + LONGEST_SECONDS
    try:
        while memory.board("status=open,in_progress&limit=1")["total"]:
            assert time.monotonic() < deadline, memory.board()
            time.sleep(chance.uniform(0.5, 1.5) * seconds_between_kills)
            number = chance.randrange(len(workers))
            assert workers[number].poll() is None, "A worker has stopped by itself."
            workers[number].kill()
            workers[number].wait()
            workers[number], kills = start(number), kills + 1
    finally:
        for each in workers:
            each.kill()
            each.wait()
    for clone in clones[:2]:
        clone.work(memory, *options)
    return _audit(memory, ids, remote.clone("audit"), clones[:2], kills)


def _audit(memory, ids, base, clones, kills):
    statuses = [memory.task(each)["status"] for each in ids]
    merges, files = Counter(base.merged_tasks()), base.files()
    lines = Counter(x for n in range(3) for x in base.show(f"ledger-{n}").split())
    found = [(merges[x], lines[str(n)], files.count(f"task-{n}")) for n, x in enumerate(ids)]
    outcomes = [*zip(statuses, found, strict=True)]
    red = 0
    for commit in base.git("rev-list", "--first-parent", "main").split():
        base.git("checkout", "-q", commit)
        red += bool(subprocess.run(["sh", "-c", CHECK], cwd=base.folder).returncode)
    faults = {
        "Merges that fail the check": red,
        "Done, but not there once": sum(x == "done" and y != (1, 1, 1) for x, y in outcomes),
        "Failed, but there": sum(x == "failed" and any(y) for x, y in outcomes),
        "Unfinished": sum(each not in ("done", "failed") for each in statuses),
        "Worktrees left": sum(len(x.git("worktree", "list").splitlines()) - 1 for x in clones),
    }
    pieces = (x for each in ids for x in memory.on_board("GET", f"/{each}/logs")["pieces"])
    logs = "".join(piece["text"] for piece in pieces)
    conflicts, failed_checks = logs.count("came of merging"), logs.count("failed with status")
    done, failed = statuses.count("done"), statuses.count("failed")
    return Audit(done, failed, kills, conflicts, failed_checks, faults)


def _overhead(memory, folder, size, shared):
    files = {"README": ""}
    if size == "this project":
        names = Repository(CHECKOUT, folder).git("grep", "-Il", "").splitlines()
        files = {name: (CHECKOUT / name).read_text() for name in names}
    project = Repository.made_in(folder, files)
    if shared:
        project = project.clone("shared.git", "--bare").clone("here")
    ours, bare = [], []
    for _ in range(ROUNDS):
        ours += _by_a_worker(memory, project, shared)
        bare += [_by_hand(project, shared) for _ in range(TASKS_PER_ROUND)]
    where = "through a remote" if shared else "locally"
    name = f"ms for a task in {len(files)} files, merged {where}"
    return ratio_row(name, 1000 * median(ours), "Git alone", 1000 * median(bare))


def _by_a_worker(memory, project, shared):
    """From each claim to the next, so that nothing the worker does is left out."""
    ids = memory.post_tasks([f"Task {number}" for number in range(TASKS_PER_ROUND + 1)])
    project.work(memory, "--merge", *["--remote", "origin"] * shared, agent=_QUICK_AGENT)
    assert {memory.task(each).get("stage") for each in ids} == {"merged"}
    entries = (x for each in ids for x in memory.history(each) if x["action"] == "claimed")
    times = sorted(datetime.fromisoformat(entry["at"]).timestamp() for entry in entries)
    return [later - earlier for earlier, later in pairwise(times)]


def _by_hand(project, shared):
    name = f"by-hand-{random.randrange(10**12)}"
    worktree = Repository(project.folder.with_name(name), project.home)
    began = time.perf_counter()
    if shared:
        project.git("fetch", "-q", "origin")
    base = "origin/main" if shared else "main"
    project.git("worktree", "add", "-qb", name, worktree.folder, base)
    agent = {"cwd": worktree.folder, "env": project.env | {"AWARENESS_TASK_ID": name}}
    subprocess.run(_QUICK_AGENT, check=True, **agent)
    worktree.git("add", "--all")
    worktree.git("commit", "-qm", name)
    if shared:
        worktree.git("push", "-q", "origin", "HEAD:main")
    else:
        project.git("merge", "-q", "--no-ff", "-m", name, name)
    project.git("worktree", "remove", worktree.folder)
    project.git("branch", "-qD", name)
    return time.perf_counter() - began
