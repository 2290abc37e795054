"""A server whose data is kept between runs, and corpora loaded into it through the API."""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import psutil

from tests.benchmarks.report import note, track
from tests.support.server import AWARENESS, Account, Server

CHECKOUT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("BENCH_FOLDER") or CHECKOUT / ".bench").resolve()
EVENTS_PER_REQUEST = 1000
# Of one core. The periodic jobs of a server with nothing to do take less.
IDLE_SHARE = 0.2


def kept_server(name, *, cache_vectors, build_indexes=True, checkout=CHECKOUT):
    # So that another model can be measured.
    models = ("AWARENESS_EMBEDDING_", "AWARENESS_RERANK_")
    variables = {key: os.environ[key] for key in os.environ if key.startswith(models)}
    if cache_vectors:
        variables |= {
            "DJANGO_SETTINGS_MODULE": "tests.benchmarks.caching_settings",
            "PYTHONPATH": checkout,
            "BENCH_FOLDER": FOLDER,
            "BENCH_BUILD_INDEXES": int(build_indexes),
        }
    program = AWARENESS if checkout == CHECKOUT else checkout / ".venv/bin/awareness"
    # The limiter still counts each request; one client here outruns its default.
    return Server(FOLDER / name, program=program, AWARENESS_RATE_LIMIT=10**9, **variables)


def tenant(server, name):
    """A workspace that is made once."""
    file = server.folder / f"{name}.json"
    if not file.exists():
        file.write_text(json.dumps(server.json("workspace", "create", name)))
    made = json.loads(file.read_text())
    return Account(server.url, made["api_key"], made["memory_id"])


def as_event(turn):
    return {
        "content": turn.text,
        "actor": turn.actor,
        "session_id": turn.session,
        "timestamp": turn.time,
        "metadata": {"turn": turn.id},
    }


def loaded(owner, events):
    """A memory that holds these events. One that was loaded earlier is used again."""
    digest = sha256(json.dumps(events).encode()).hexdigest()
    found = owner.call("POST", "/memories", {"name": "Benchmark", "external_id": digest})
    memory = owner.at(found["id"])
    if found["description"] != "loaded":
        # With ids of their own, events are stored once even if a load was interrupted.
        numbered = [{**event, "external_id": str(n)} for n, event in enumerate(events)]
        starts = range(0, len(events), EVENTS_PER_REQUEST)
        for start in track(starts, "Thousands of events") if len(starts) > 5 else starts:
            memory.record(None, events=numbered[start : start + EVENTS_PER_REQUEST])
        memory.call("PATCH", f"/memories/{memory.memory_id}", {"description": "loaded"})
    return memory


def wait_until_indexed(memory, *, settled=True):
    checks = 0
    while True:
        state = memory.call("GET", f"/memories/{memory.memory_id}")
        if state["index_settled"] or not (settled or state["index"]["pending"]):
            return
        checks += 1
        if checks % 10 == 0:
            note("Indexing: {pending} of {passages} passages wait".format(**state["index"]))
        time.sleep(1)


def wait_until_scored(memory):
    """The oldest card is scored last."""
    cards = f"/memories/{memory.memory_id}/insights/knowledge-cards"
    last = memory.call("GET", f"{cards}?limit=1")["total"] - 1
    oldest = memory.call("GET", f"{cards}?offset={last}")["cards"][0]
    while not memory.call("GET", f"{cards}/{oldest['id']}")["scored_at"]:
        note("The worker is scoring cards")
        time.sleep(10)


def wait_until_idle(server):
    """For work that no reply tells of, such as autovacuum's."""
    while True:
        before = _cpu_seconds(server)
        time.sleep(1)
        if sum(x - before.get(pid, 0) for pid, x in _cpu_seconds(server).items()) < IDLE_SHARE:
            return


def _cpu_seconds(server):
    used = {}
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            used[process.pid] = sum(process.cpu_times()[:2])
    return used
