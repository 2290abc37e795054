"""Add this release's folder: `.venv/bin/python -m tests.compatibility.make`."""

import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from tests.compatibility.facts import FOLDER, ask
from tests.support.notes import PARAPHRASE
from tests.support.server import Account, Server, eventually

CARDS, TASKS = "insights/knowledge-cards", "insights/action-items"
OWNER = {"email": "owner@example.com", "password": "a throwaway password"}
DELETED = {"content": "This note was deleted.", "external_id": "deleted-note"}
_SET_PASSWORD = f"""
from awareness.accounts.models import User
user = User.objects.get()
user.set_password({OWNER["password"]!r})
user.save()
"""

# Each request, with the fields to keep of its reply. None of them changes with the date.
_CARD = "title summary category status version key"
QUESTIONS = {
    "content?limit=200": "content created_at session_id event_type agent_role",
    "journal": {"entries": "title content"},
    "pages": {"pages": _CARD},
    CARDS: {"cards": _CARD},
    "insights/risks": {"risks": "title level mitigation"},
    "insights/flags": {"flags": "summary"},
    TASKS: {"action_items": "title detail priority"},
    f"{TASKS}?status=done": {"action_items": "title result"},
    "schedules": {"schedules": "name title cron timezone paused"},
    "skills": {"skills": "name summary methods pitfalls usage_count"},
    "graph/entities": {"entities": "name"},
    "graph/entities/payments/neighbors": {"relations": "source predicate target"},
}


def kept(reply, fields):
    if isinstance(reply, list):
        return [kept(each, fields) for each in reply]
    if isinstance(fields, dict):
        return {name: kept(reply[name], inner) for name, inner in fields.items()}
    return {name: reply[name] for name in fields.split() if name in reply}


def fill(server, key):
    account = Account(server.url, key, server.run("demo").stdout.split("/")[-1].strip())
    memory = f"/memories/{account.memory_id}"
    note = {"memory_id": account.memory_id, "content": PARAPHRASE[0]}
    account.call("POST", "/mcp/events", note, headers={"Idempotency-Key": "once"})
    account.call("DELETE", f"{memory}/content/{account.record(**DELETED)['id']}")
    (skill,) = account.call("GET", f"{memory}/skills")["skills"]
    account.call("POST", f"{memory}/skills/{skill['id']}/use", {"outcome": "success"})
    soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
    account.call("POST", f"{memory}/schedules", {"name": "once", "title": "Audit", "run_at": soon})
    eventually(lambda: account.call("GET", f"{memory}/schedules/once/runs")["runs"])
    account.call("POST", "/auth/device/init", {"client_id": "A laptop"})
    eventually(lambda: account.call("GET", memory)["index_settled"])
    return account


def observe(account, questions):
    facts = [{"request": f"GET {path}"} for path in questions]
    return [
        fact | {"reply": kept(ask(account, fact), fields)}
        for fact, fields in zip(facts, questions.values(), strict=True)
    ]


def by_id(account):
    """Questions for the backup alone, since an import gives new ids."""
    (card,) = ask(account, {"request": f"GET {CARDS}?key=deploys"})["cards"]
    return {
        f"{CARDS}/{card['id']}/history": {"versions": "id version summary effective_at"},
        TASKS: {"action_items": "id title depends_on"},
        "schedules/once/runs": {"runs": "due_at task_id"},
        **{
            f"{TASKS}/{task['id']}/history": {"history": "number action agent_role"}
            for task in account.board("status=done")["action_items"]
        },
    }


def make(release, scratch):
    release.mkdir()
    server = Server(scratch)
    made = server.json("workspace", "create", "Harbour", "--owner", OWNER["email"])
    manage = [sys.executable, FOLDER.parents[1] / "manage.py", "shell", "-c", _SET_PASSWORD]
    subprocess.run(manage, env=server.env, check=True, capture_output=True)
    with server:
        account = fill(server, made["api_key"])
        facts = {
            "owner": OWNER,
            "api_key": account.key,
            "memory_id": account.memory_id,
            "deleted": DELETED,
            "by_meaning": dict(zip(("content", "query"), PARAPHRASE, strict=True)),
            "in_both": observe(account, QUESTIONS),
            "in_backup": observe(account, by_id(account)),
        }
        server.run("export", release / "export.zip", AWARENESS_MEMORY_ID=account.memory_id)
        server.run("backup", release / "backup.zip")
    (release / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(FOLDER / version("awareness-server"), folder)
