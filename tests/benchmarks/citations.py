"""What the checking of citations adds to a hook, against a real server and this project's code."""

import json
import shutil
import statistics
import subprocess
import time
from itertools import count

from tests.benchmarks.report import ratio_row, table
from tests.benchmarks.service import CHECKOUT, FOLDER
from tests.hosts.user import Project, User
from tests.support.server import AWARENESS, Server

ROUNDS = 40
PROMPT = "What should I know about the payment gateway and its retries?"
NOTES = {
    "awareness/settings.py": "The payment gateway bans a card after six retries.",
    "memories/catalog.py": "Retries of the payment gateway carry an idempotency key.",
    "squads/board/claims.py": "Support is paged when payment gateway retries pile up.",
}
EDITS = {
    "fresh": lambda text: text,
    "moved": lambda text: "# A new first line\n" + text,
    "changed": lambda text: text.replace("\n", " # edited\n"),
}
_sessions = (f"asking-{n}" for n in count())


def run():
    shutil.rmtree(folder := FOLDER / "citations", ignore_errors=True)
    with Server(folder, AWARENESS_RATE_LIMIT=10**9) as server:
        (home := server.folder / "user").mkdir()
        user = User(home, server.first_account())
        plain, citing = _project(user, "plain", cites=False), _project(user, "citing", cites=True)
        rows = []
        for state, edit in EDITS.items():
            for name in NOTES:
                (citing.folder / name).write_text(edit((plain.folder / name).read_text()))
            pairs = [(_timed(citing, state), _timed(plain)) for _ in range(ROUNDS)]
            cited, bare = map(statistics.median, zip(*pairs, strict=True))
            label = f"p50 ms, three notes whose code is {state}"
            rows.append(ratio_row(label, cited, "No citations", bare))
        table("A prompt's hook, with citations and without", rows)


def _project(user, name, *, cites):
    folder = user.folder / name
    subprocess.run(["git", "clone", "-q", CHECKOUT, folder], env=user.env, check=True)
    project = Project(user, folder, user.json(folder, "connect", **user.signed_in())["memory_id"])
    for path, note in NOTES.items():
        cite = ["--cite", f"{path}:20-40"] if cites else []
        user.run(folder, "record", "--category", "decision", *cite, note)
    project.memory.wait_for_vectors()
    # Until the index is a second newer than the files, git reads every one of them.
    time.sleep(1)
    subprocess.run(["git", "update-index", "--refresh"], cwd=folder, env=user.env, check=True)
    return project


def _timed(project, state=None):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": next(_sessions), "prompt": PROMPT}
    start = time.perf_counter()
    printed = subprocess.run(
        [AWARENESS, "hook", "claude-code"],
        input=json.dumps(event | {"cwd": str(project.folder)}),
        env=project.user.env | {"AWARENESS_CAPTURE": "0"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    taken = 1000 * (time.perf_counter() - start)
    mark = {None: "(id ", "changed": "[WARNING"}.get(state, "[cites")
    assert printed.count(mark) == len(NOTES), printed
    return taken
