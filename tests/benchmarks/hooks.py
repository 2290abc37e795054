"""Through `awareness hook`: what a prompt is told, and how long a host waits."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count, product
from pathlib import Path
from random import Random

from tests.benchmarks import metrics
from tests.benchmarks.report import table, track
from tests.benchmarks.service import as_event, kept_server, loaded, tenant, wait_until_indexed
from tests.hosts.user import Project, User
from tests.support.server import AWARENESS, eventually
from tests.support.stand_in import StandIn
from tests.support.transcripts import claude, write_lines

OTHER_QUESTIONS = 100
ROUNDS = 40
TRANSCRIPT_BYTES = 50 * 10**6
_ROUTINE = Path(__file__).with_name("routine_prompts.txt").read_text().splitlines()[1:]
_sessions = (f"asking-{n}" for n in count())


def run(sets):
    with kept_server("quality", cache_vectors=True) as server, tempfile.TemporaryDirectory() as at:
        user = User(Path(at), tenant(server, "quality"))
        # Each set's first corpus, where that has enough questions of its own.
        chosen = {name: x[0] for name, x in sets.items() if len(x[0].questions) >= 40}
        table(
            "Injection: a gold conversation, and silence on other prompts",
            [_injection(user, name, x, sets) for name, x in chosen.items()],
        )
        table("A hook's time, apart from the server's", _speed(user))


def _injection(user, name, corpus, sets):
    memory = loaded(user.account, [as_event(turn) for turn in corpus.turns])
    wait_until_indexed(memory)
    folder = user.repository(name)
    user.run(folder, "connect", "--memory", memory.memory_id, **user.signed_in())
    project = Project(user, folder, memory.memory_id)

    def told(prompt):
        # With capture off, so that the kept memory stays as it is.
        options = {"prompt": prompt, "env": {"AWARENESS_CAPTURE": "0"}}
        return project.hook("UserPromptSubmit", next(_sessions), **options)

    def sessions_in(text):
        path = f"/memories/{memory.memory_id}/content"
        ids = re.findall(r"^- .{0,60}\(id ([\w-]{36})\)", text, re.MULTILINE)
        return {memory.call("GET", f"{path}/{each}")["session_id"] for each in ids}

    texts = [told(question.text) for question in track(corpus.questions, name)]
    golden = (
        sessions_in(x) & y.gold_sessions for x, y in zip(texts, corpus.questions, strict=True)
    )
    row = {"Memory": name, "Questions": len(texts), "Gold": metrics.percent(map(bool, golden))}
    row["Most bytes"] = max(len(text.encode()) for text in texts)
    for label, prompts in {
        "Routine, seen": _ROUTINE[:50],
        "Routine, unseen": _ROUTINE[50:],
    }.items():
        row[label] = metrics.percent(not told(prompt) for prompt in prompts)
    for other, corpora in sets.items():
        questions = [x.text for each in corpora for x in each.questions if other != name]
        sample = Random(0).sample(questions, min(len(questions), OTHER_QUESTIONS))
        row[other] = metrics.percent(not told(x) for x in track(sample, f"{other} of {name}"))
    assert not user.json(folder, "status")["hosts"]["claude-code"]["last_error"]
    return row


class _AtOnce(StandIn):
    """A server that takes no time to think."""

    def answer(self, method, path, fields):
        if path.endswith("/import"):
            return {"results": [{"outcome": "added"}] * len(fields["records"])}
        return {"text": "x" * 1500, "told": {"ids": [f"{n:036}" for n in range(30)]}}


def _speed(user):
    project, rows = user.project("speed"), []
    work = [claude(2, "user", [{"type": "tool_result", "content": "x" * 5000}])]
    talk = [claude(0, "user", "Move invoices to cents."), claude(1, "assistant", "Moved.")]
    transcripts = {"2 lines": talk, "50 MB": talk + work * (TRANSCRIPT_BYTES // 5000)}
    cases = [*product(transcripts, ("SessionStart", "UserPromptSubmit", "Stop"), [False])]
    cases.append(("2 lines", "PreToolUse", False))
    for name, event, remote in [*cases, ("2 lines", "UserPromptSubmit", True)]:
        payload = {
            "hook_event_name": event,
            "session_id": name,
            "cwd": str(project.folder),
            "transcript_path": str(write_lines(user.folder / f"{name}.jsonl", transcripts[name])),
            "prompt": "How do we store invoice totals?",
            "last_assistant_message": "Moved.",
            "tool_name": "Read",
            "tool_input": {"file_path": "{round}.py"},
        }
        with _AtOnce() as stand_in:
            # Under a name that the hook does not know for this machine, it takes the long way.
            user.point_at(
                stand_in.url.replace("127.0.0.1", "LOCALHOST") if remote else stand_in.url
            )
            bare, hook = _rounds(user, project, json.dumps(payload))
        row = {"Server": "Remote" if remote else "Local", "Transcript": name, "Event": event}
        times = {"Hook, ms": f"{hook:.1f}", "python -c pass, ms": f"{bare:.1f}"}
        rows.append({**row, **times, "Ratio": f"{hook / bare:.1f}"})
    assert not project.status()["last_error"]
    return rows


def _rounds(user, project, payload):
    """Medians, of the two in turn. Each round waits for the sender to finish."""

    def timed(*command, given=""):
        start = time.perf_counter()
        subprocess.run(command, input=given.encode(), env=user.env, capture_output=True, check=True)
        return 1000 * (time.perf_counter() - start)

    bare, hook = [], []
    for n in range(ROUNDS):
        bare.append(timed(sys.executable, "-c", "pass"))
        # A file that was asked about before would need no request.
        given = payload.replace("{round}", str(n))
        hook.append(timed(AWARENESS, "hook", "claude-code", "--data-dir", user.data, given=given))
        eventually(lambda: not project.spooled("notes", "outbox"))
        time.sleep(0.2)
    return statistics.median(bare), statistics.median(hook)
