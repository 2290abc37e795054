"""Add a release's folder: `.venv/bin/python -m tests.compatibility.make NAME`."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.compatibility import contents, integrations
from tests.compatibility.dashboard import Visitor
from tests.compatibility.facts import FOLDER, ask, events_digest, found_by
from tests.support.notes import PARAPHRASE
from tests.support.server import Server
from tests.support.stripe import Stripe, signed

CARDS, TASKS = "insights/knowledge-cards", "insights/action-items"
OWNER = {"email": "owner@example.com", "password": "a throwaway password"}
STAFF = {"email": "staff@example.com", "password": "another throwaway password"}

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


class Release(Server):
    """A checkout's own server, which sells plans and sends its mail nowhere."""

    def __init__(self, folder, checkout, stripe):
        settings = {**stripe.settings, "EMAIL_URL": "dummymail://", "WEBHOOK_ALLOW": "127.0.0.0/8"}
        variables = {f"AWARENESS_{name}": value for name, value in settings.items()}
        program = checkout / ".venv/bin/awareness"
        super().__init__(folder, program=program, no_proxy="127.0.0.1", **variables)
        self.checkout, self.stripe = checkout, stripe

    def by_operator(self, function, *arguments):
        code = f"{(FOLDER / 'by_operator.py').read_text()}\n{function}(*{arguments!r})"
        shell = [self.checkout / ".venv/bin/python", "manage.py", "shell", "-v0", "-c", code]
        return subprocess.check_output(shell, env=self.env, cwd=self.checkout, text=True)

    @contextmanager
    def worker_paused(self):
        worker = self.children()["Worker"]
        worker.suspend()
        try:
            yield
        finally:
            worker.resume()


def subscribe(server, owner, plan_id):
    def deliver(event):
        body, headers = signed(event)
        httpx.post(f"{server.url}/billing/stripe", content=body, headers=headers, trust_env=False)

    server.stripe.deliver = deliver
    owner.submit("/usage/pay", plan=plan_id)
    server.by_operator("run_jobs", "billing.tasks.follow_stripe")


def admit_people(server, owner):
    def invite():
        return re.search(
            r"/invitations/[\w-]{20,}", owner.submit("/members/invite", role="admin").text
        )[0]

    with Visitor(server) as guest:
        guest.get(invite())
        passwords = dict.fromkeys(("password1", "password2"), STAFF["password"])
        guest.submit("/accounts/signup/", email=STAFF["email"], **passwords)
    return {
        "staff": STAFF | json.loads(server.by_operator("equip", STAFF["email"])),
        "invitation": invite(),
        "login_link": httpx.URL(server.run("login-link", OWNER["email"]).stdout.strip()).path,
        "session": owner.cookies["awareness_session"],
    }


def issue_keys(account):
    def issue(**fields):
        return account.call("POST", "/apikeys", {"name": "Kept", **fields})

    revoked = issue()
    account.call("DELETE", f"/apikeys/{revoked['id']}")
    return {
        "read": issue(access="read")["api_key"],
        "one_memory": issue(memory_id=account.memory_id)["api_key"],
        "token": account.token(),
        "revoked": revoked["api_key"],
    }


def leave_unfinished(small, large):
    """What a client began before the upgrade, and may finish after it."""
    note = {"memory_id": small.memory_id, "content": PARAPHRASE[0], "skip_duplicates": False}
    request = {"path": "/mcp/events", "body": note, "headers": {"Idempotency-Key": "once"}}
    held = large.post_task("Dredge the channel")
    waiting = large.post_task("Reopen the channel", depends_on=[held])
    return {
        "retry": {"request": request, "id": small.call("POST", **request)["id"]},
        "lease": {"task": held, "claim_token": large.claim(held, "diver"), "waiting": waiting},
        "device": small.call("POST", "/auth/device/init", {"client_id": "A laptop"})["device_code"],
    }


def searched(account, name):
    # Weak hits are left out: which of them come is chance.
    found = [(x, found_by(account, x, least_score=0.5)[:3]) for x in contents.SEARCHES[name]]
    return {
        "api_key": account.key,
        "memory_id": account.memory_id,
        "content": events_digest(account),
        "searches": [{"search": search, "hits": hits} for search, hits in found],
    }


def make(release, server):
    made = server.json("workspace", "create", "Harbour", "--owner", OWNER["email"])
    plan_id = int(server.by_operator("prepare", OWNER))
    with server, Visitor(server) as owner:
        owner.sign_in(OWNER)
        subscribe(server, owner, plan_id)
        small = contents.fill_small(server, made["api_key"])
        large, neighbour = small.new_memory("Yard"), server.new_account("Neighbour")
        contents.fill_large(large)
        contents.fill_neighbour(neighbour)
        # That is its plan's limit, so its owner is warned.
        neighbour.new_memory(), neighbour.new_memory()
        facts = {
            "owner": OWNER,
            "api_key": small.key,
            "memory_id": small.memory_id,
            "deleted": contents.DELETED,
            "by_meaning": dict(zip(("content", "query"), PARAPHRASE, strict=True)),
            "keys": issue_keys(small),
            **admit_people(server, owner),
            **leave_unfinished(small, large),
            "public_url": server.url,
            "webhook": integrations.add_webhook(small),
            "app": integrations.connect_app(owner, small.memory_id),
        }
        server.run("record", "--personal", contents.PREFERENCE)
        small.call("PUT", "/workspace/retention", {"days": contents.KEPT_DAYS})
        owner.submit(f"/memories/{small.memory_id}/import/uploads", files='[["notes.md", 1, 0]]')
        memories = {"small": small, "large": large, "neighbour": neighbour}
        for account in memories.values():
            contents.settle(account)
        jobs = ("billing.tasks.gather_usage", "awareness.workflows.tasks.warn_owners")
        server.by_operator("run_jobs", *jobs)
        server.by_operator("put_off_expiry")
        with server.worker_paused():
            large.record(contents.UNEMBEDDED)
            facts["emptied_memory_id"] = contents.begin_a_long_deletion(small.new_memory("Hull"))
            server.run("backup", release / "backup.zip")
        contents.settle(large)
        server.run("export", release / "export.zip", AWARENESS_MEMORY_ID=small.memory_id)
        facts |= {
            "memories": {name: searched(account, name) for name, account in memories.items()},
            "in_both": observe(small, QUESTIONS),
            "in_backup": observe(small, by_id(small)),
        }
    (release / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
    for contract in (server.checkout / "docs").glob("*.json"):
        shutil.copy(contract, release)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of the new folder, such as the version")
    parser.add_argument(
        "--checkout",
        type=Path,
        default=FOLDER.parents[1],
        help="whose code writes the fixture, after `make .venv/installed` there",
    )
    options = parser.parse_args()
    (FOLDER / options.name).mkdir()
    with tempfile.TemporaryDirectory() as scratch, Stripe() as stripe:
        make(FOLDER / options.name, Release(scratch, options.checkout.resolve(), stripe))
