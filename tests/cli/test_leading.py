"""The lead's commands. The tests play the workers, by REST."""

import json
import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from tests.support.server import AWARENESS, eventually

COMMIT = "c0ffee" * 6 + "c0de"


@pytest.fixture
def variables(account):
    given = {"BASE_URL": account.url, "API_KEY": account.key, "MEMORY_ID": account.memory_id}
    return {f"AWARENESS_{name}": value for name, value in given.items()}


@pytest.fixture
def run(server, variables):
    return partial(server.run, **variables)


def report(account, task, token, **fields):
    account.on_board("POST", f"/{task}/runs", {"claim_token": token, **fields})


def end(account, task, token, status, **fields):
    body = {"status": status, "claim_token": token, "agent_role": "w1", **fields}
    assert account.on_board("PATCH", f"/{task}", body)["status"] != "conflict"


@contextmanager
def relay(account, refuse):
    """The server, except where `refuse` gives a status for the path."""

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            status = refuse(self.path)
            reply = (
                httpx.Response(status, json={"detail": "Not here."})
                if status
                else account.http.get(account.url + self.path)
            )
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield {"AWARENESS_BASE_URL": f"http://127.0.0.1:{listener.server_port}"}
        finally:
            listener.shutdown()


def test_the_manuals_plan_is_posted_once_and_a_bad_one_not_at_all(account, run):
    manual = (Path(__file__).parents[2] / "docs/how-to/leading.md").read_text()
    plan = manual.split("```markdown\n")[1].partition("```")[0]
    adding = ("task", "add", "--file", "-", "--for", "backend", "--priority", "P0")
    posted = run(*adding, stdin=plan)
    ids, titles = zip(*(x.split("  ") for x in posted.stdout.splitlines()), strict=True)
    assert titles == ("Add a price column", "Show the price")
    assert posted.stderr == "2 posted, 1 ticked and left out.\n"
    column, page = map(account.task, ids)
    assert (column["review"], column["for_role"], column["priority"]) == (True, "backend", "high")
    assert column["touches"] == ["db/**", "models.py"]
    assert (page["for_role"], page["blocked_by"]) == ("frontend", [ids[0]])

    end(account, ids[0], account.claim(ids[0], "backend"), "done", agent_role="backend")
    again = json.loads(run(*adding, "--json", stdin=plan).stdout)["action_items"]
    assert [(x["id"], x["created"]) for x in again] == [(each, False) for each in ids]

    bad = run(*adding, stdin="- Fine\n- Ship\n  after: Fine, Tset", check=False)
    assert (bad.returncode, account.on_board("GET")["total"]) == (1, 2)
    assert "'Ship': it depends on 'Tset', which names no one task" in bad.stderr
    bad = run("task", "add", "Ship", "--after", "Tset", check=False)
    assert "--after: 'Tset' names no one task" in bad.stderr

    flags = ("--review", "--touches", "a/*", "--touches", "{b,c}", "--priority", "soonish")
    one = run("task", "add", "Tidy", "--after", "Show the price", *flags)
    task = account.task(one.stdout.strip())
    assert (task["review"], task["touches"]) == (True, ["a/*", "{b,c}"])
    assert (task["blocked_by"], "priority" in one.stderr) == ([ids[1]], True)


def test_a_lead_sees_what_needs_them_and_settles_it(account, run):
    wanted = [{"title": "Price", "review": True}, "Ask", "Break", "Busy\x1b[2J"]
    price, ask, broken, busy, _ = account.post_tasks([*wanted, {"title": "Ship", "after": "Break"}])
    made = {
        "agent": "codex",
        "branch": "task/price",
        "commit": COMMIT,
        "commits": [COMMIT],
        "files": ["db/price.sql"],
        "check": {"command": "make test", "passed": True},
        "input_tokens": 12000,
        "output_tokens": 340,
        "cost": 0.25,
        "merges": True,
    }
    end(account, price, account.claim(price, "w1"), "done", run=made)
    end(
        account,
        ask,
        account.claim(ask, "w1"),
        "blocked",
        stage="question",
        reason="Euros or pounds?",
    )
    end(account, broken, account.claim(broken, "w1"), "failed", reason="No disk.")
    end(account, busy, account.claim(busy, "w1"), "doing", stage="checking")
    alive = {"roles": ["w1", "w2"], "agent": "codex", "machine": "box"}
    account.call("PUT", f"/memories/{account.memory_id}/workers/{uuid4()}", alive)

    listed, stuck, needed = re.split(r"\nStuck \(1\)|\nNeeds you \(3\)", run("board").stdout)
    assert "\n1 open, 1 doing, 2 blocked, 1 failed\n" in listed
    assert re.search(rf"blocked review +Price .*{price}", listed)
    assert 'w1 (codex on box): checking "Busy[2J"\n  w2 (codex on box): idle' in listed
    assert re.fullmatch(r"\n  Ship\n    .*Break.*\n", stuck)
    commands = (f"approve {price}", f"comment {ask} ANSWER", f"retry {broken}", "Euros or pounds?")
    assert [each for each in commands if each not in needed] == []
    board = json.loads(run("board", "--json").stdout)
    assert (board["total"], len(board["needs_you"]), len(board["workers"])) == (5, 3, 2)

    shown = run("task", "show", price).stdout
    facts = ("Stage: review", "Run 1 by w1", "db/price.sql", "passed (make test)", "$0.25")
    advice = ("12,000 in, 340 out", f"git diff HEAD...{COMMIT}", f"task approve {price}")
    assert [each for each in (*facts, *advice) if each not in shown] == []

    own = run("task", "approve", price, check=False, AWARENESS_AGENT_ROLE="w1")
    assert (own.returncode, account.task(price)["stage"]) == (1, "review")
    approved = run("task", "approve", price, "--role", "lead").stdout
    assert approved == 'Approved "Price". It waits for a worker with --merge.\n'
    assert "It is open" in run("task", "reject", price, "Use", "cents").stdout
    assert account.move(price, "claimed", agent_role="w2")["briefing"]["reopened"] == "Use cents"
    assert "It is open" in run("task", "comment", ask, "In", "euros", "--role", "lead").stdout
    whole = json.loads(run("task", "show", ask, "--json").stdout)
    assert [(x["agent_role"], x["text"]) for x in whole["comments"]] == [("lead", "In euros")]
    assert (whole["status"], whole["history"][0]["action"]) == ("open", "created")
    assert json.loads(run("task", "retry", broken, "--json").stdout)["status"] == "open"
    assert "\x1b" not in run("task", "cancel", busy, "Not", "needed").stdout
    assert [account.task(busy)[x] for x in ("stage", "reason")] == ["cancelled", "Not needed"]


def test_logs_are_followed_from_before_the_start_through_an_outage(
    server, account, variables, run, tmp_path
):
    task, out, err, down = account.post_task("Talk"), tmp_path / "out", tmp_path / "err", []
    with (
        relay(account, lambda _: down and 503) as relayed,
        out.open("w") as stdout,
        err.open("w") as stderr,
        subprocess.Popen(
            [AWARENESS, "task", "logs", task, "--follow"],
            env=server.env | variables | relayed,
            stdout=stdout,
            stderr=stderr,
        ) as process,
    ):
        try:
            eventually(lambda: "Waiting for a worker" in err.read_text())
            token = account.claim(task, "w1")
            report(account, task, token, log="one\n\x1b]0;title\x07\x9b2Jtwo\n", log_offset=0)
            eventually(lambda: "two" in out.read_text())
            down.append(True)
            eventually(lambda: "Trying again" in err.read_text())
            end(account, task, token, "open")
            end(
                account,
                task,
                account.claim(task, "w1"),
                "done",
                run={"log": "three", "log_offset": 0},
            )
            down.clear()
            assert process.wait(60) == 0
        finally:
            process.terminate()
    followed = out.read_text()
    assert re.fullmatch(r"== Run 1 by w1.*\none\n.*two\n\n== Run 2 by w1.*\nthree\n", followed)
    assert followed.replace("\n", "").isprintable()
    assert err.read_text().endswith("The task is done.\n")
    assert run("task", "logs", task).stdout == followed
    assert json.loads(run("task", "logs", task, "--json").stdout)["pieces"][-1]["text"] == "three"


def test_a_server_without_the_newer_routes_is_still_read(account, run):
    task = account.post_task("Old", detail="As ever")
    with relay(
        account, lambda path: path.endswith(("/squad", "/runs", "/comments")) and 404
    ) as old:
        assert run("board", **old).stdout.endswith("\n1 open\n")
        assert "As ever" in run("task", "show", task, **old).stdout
        assert "too old" in run("task", "add", "New", "--review", check=False, **old).stderr
