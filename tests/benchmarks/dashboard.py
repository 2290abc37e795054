"""Does any page of the dashboard take longer in a memory a hundred times the size?"""

import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import sha256
from itertools import pairwise
from urllib.parse import quote_plus

import httpx
import numpy as np

from awareness.runtime.folders import DataFolder
from tests.benchmarks.report import table, timed, track
from tests.benchmarks.service import (
    kept_server,
    tenant,
    wait_until_idle,
    wait_until_indexed,
    wait_until_scored,
)
from tests.benchmarks.speed import LARGE, SMALL, Workload
from tests.support.databases import query
from tests.support.tour import LATER, kind_of, tour

ROUNDS = 25
TARGET = 2
DAYS = 90
# For each task, card, file and injection.
EVENTS_EACH = 20
HOSTS = ("claude-code", "codex", "gemini", "opencode")
CATEGORIES = ("decision", "pitfall", "workflow", "key_point", "risk")
SEARCHES = (
    "search?q=",
    "search?scope=insights&q=",
    "search?file=src/package_3&q=",
    "search?role=worker-1&q=",
    "search?tags=unused&q=",
    "cards?query=",
    "preview?query=",
)


def run(corpora):
    work = Workload(corpora)
    for size in (LARGE, SMALL):
        load(work, size)
    # A server for each, so that a scan of a whole table slows only the large one.
    with ExitStack() as stack:
        large, small = (_visitor(stack, work, size) for size in (LARGE, SMALL))
        rows = []
        for kind in track(sorted(large), "Pages"):
            # A list that needs no second page in the small memory is compared with its first.
            first = re.sub(rf"{LATER}&|[?&]{LATER}$", "", kind)
            pair = large[kind], small.get(kind) or small[first]
            times = [[timed(ask, [n])[0] for ask in pair] for n in range(ROUNDS + 3)]
            slow, quick = np.median(times[3:], axis=0)
            cells = f"{slow:.1f}", f"{quick:.1f}", f"{slow / quick:.2f}"
            names = "Median ms, large", "Median ms, small", "Ratio"
            rows.append({"Page": f"`{kind or '/'}`", **dict(zip(names, cells, strict=True))})
    table("Dashboard", sorted(rows, key=lambda row: -float(row["Ratio"])))
    return any(float(row["Ratio"]) > TARGET for row in rows)


def load(work, size):
    with kept_server(f"dashboard-{size}", cache_vectors=True, build_indexes=False) as server:
        memory = tenant(server, "owner")
        home = f"/memories/{memory.memory_id}"
        if memory.call("GET", home)["description"] != "loaded":
            turns = work.turns[:size]
            remarks = [*dict.fromkeys(x.text.strip() for x in turns if 40 < len(x.text) < 500)]
            _add_conversations(memory, turns)
            _add_knowledge(memory, remarks[: size // EVENTS_EACH])
            _add_tasks(memory, remarks[-size // EVENTS_EACH :])
            wait_until_indexed(memory, settled=False)
            for turn in track(turns[::EVENTS_EACH], "Injections"):
                asked = {"session_id": turn.session, "host": HOSTS[0], "opening": "start"}
                memory.call("POST", f"{home}/inject", {**asked, "token_budget": 400})
            memory.call("PATCH", home, {"description": "loaded"})


def _visitor(stack, work, size):
    """For each kind of page, a function that asks for it, given the round's number."""
    server = stack.enter_context(kept_server(f"dashboard-{size}", cache_vectors=False))
    memory = tenant(server, "owner")
    wait_until_indexed(memory)
    wait_until_scored(memory)
    database = DataFolder(server.data).database_url
    query(database, "VACUUM ANALYZE")
    ((owner,),) = query(database, "SELECT email FROM accounts_user ORDER BY id DESC LIMIT 1")
    wait_until_idle(server)
    browser = stack.enter_context(httpx.Client(base_url=server.url, trust_env=False, timeout=120))
    browser.get(server.run("login-link", owner).stdout.strip())
    home = f"/memories/{memory.memory_id}"
    addresses = tour(browser.get, home, f"{home}/board?q=the", f"{home}/files?q=module")
    for start in SEARCHES:
        asked = [f"{home}/{start}{quote_plus(each)}" for each in work.queries]
        addresses[kind_of(asked[0])] = asked

    def ask(alike, number):
        browser.get(alike[number % len(alike)]).raise_for_status()

    return {kind.removeprefix("/memories/ID"): partial(ask, x) for kind, x in addresses.items()}


def _file(number, of):
    number %= of // EVENTS_EACH
    return f"src/package_{number % 40}/module_{number}.py"


def _hash(*parts):
    return sha256(repr(parts).encode()).hexdigest()[:40]


def _add_conversations(memory, turns):
    """Every second turn changes a file, and a commit follows every fiftieth."""
    start, size = datetime.now(UTC) - timedelta(days=DAYS), len(turns)
    records = [
        {
            "content": turn.text,
            "actor": turn.actor,
            "session_id": turn.session,
            "external_id": str(n),
            "timestamp": (start + timedelta(days=DAYS * n / size)).isoformat(),
            "source": HOSTS[len(turn.session) % len(HOSTS)],
            "branch": "main",
            "files": [_file(n // 2, size)] if n % 2 else [],
            "captured": True,
        }
        for n, turn in enumerate(turns)
    ]
    commits = [
        {"content": f"Change {x['files'][0]}", "commit": _hash(n), "external_id": f"git:{n}"}
        | {name: x[name] for name in ("files", "timestamp")}
        for n, x in enumerate(records[1::50])
    ]
    for kind, every in {"turn": records, "commit": commits}.items():
        for first in track(range(0, len(every), 500), f"Batches of {kind}s"):
            batch = {"type": kind, "records": every[first : first + 500]}
            memory.call("POST", f"/memories/{memory.memory_id}/import", batch)


def _add_knowledge(memory, texts):
    home, size = f"/memories/{memory.memory_id}", len(texts) * EVENTS_EACH
    cards = [
        {
            "summary": text,
            "category": CATEGORIES[n % len(CATEGORIES)],
            "pinned": n < 3,
            "citations": [{"path": _file(n, size), "from": 1, "to": 9, "fingerprint": _hash(n)}],
        }
        for n, text in enumerate(texts)
    ]
    for first in track(range(0, len(cards), 50), "Batches of cards"):
        pairs = ((f"part {n // 3}", f"part {n + 1}") for n in range(first // 5, first // 5 + 10))
        insights = {
            "knowledge_cards": cards[first : first + 50],
            "relations": [{"source": a, "predicate": "uses", "target": b} for a, b in pairs],
            "skills": [{"name": f"Skill {first}", "methods": texts[first : first + 3]}],
        }
        memory.call("POST", f"{home}/insights/submit", insights)
    for n, text in enumerate(track(texts[::5], "Journal entries")):
        memory.call("POST", f"{home}/journal", {"topic": f"topic {n % 20}", "content": text})


def _add_tasks(memory, texts):
    """Of every ten, four are done, one has failed, one is in review, and two wait for others."""
    size = len(texts) * EVENTS_EACH
    for first in track(range(0, len(texts), 10), "Tens of tasks"):
        tasks = [
            {"title": f"{n}: {texts[n][:70]}", "detail": texts[n], "review": n % 10 == 5}
            for n in range(first, min(first + 10, len(texts)))
        ]
        for earlier, later in pairwise(tasks[7:]):
            later["depends_on"] = [earlier["title"]]
        for n, task in enumerate(memory.post_tasks(tasks)[:6], first):
            run = {"files": [_file(n, size)], "log": texts[n] * 5, "cost": 0.1, "commit": _hash(n)}
            token = memory.claim(task, "worker-1", token_budget=100)
            status = "failed" if n % 10 == 4 else "done"
            memory.move(task, status, claim_token=token, run=run, result=f"Finished {n}.")
