"""A server whose data is kept between runs, and corpora loaded into it through the API."""

import json
import os
import time
from hashlib import sha256
from pathlib import Path

from tests.benchmarks.report import note, track
from tests.support.server import Account, Server

CHECKOUT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("BENCH_FOLDER") or CHECKOUT / ".bench").resolve()
EVENTS_PER_REQUEST = 1000


def kept_server(name, *, cache_vectors, build_indexes=True):
    # So that another model can be measured.
    variables = {key: os.environ[key] for key in os.environ if "AWARENESS_EMBEDDING_" in key}
    if cache_vectors:
        variables |= {
            "DJANGO_SETTINGS_MODULE": "tests.benchmarks.caching_settings",
            "PYTHONPATH": CHECKOUT,
            "BENCH_FOLDER": FOLDER,
            "BENCH_BUILD_INDEXES": int(build_indexes),
        }
    # The limiter still counts each request; one client here outruns its default.
    return Server(FOLDER / name, AWARENESS_RATE_LIMIT=10**9, **variables)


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
