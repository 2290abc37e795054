"""1,000 workspaces, 64 agents and 300 live boards on the deployment's shape. Then one floods it."""

import asyncio
import multiprocessing
import random
import re
import shutil
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial

import numpy as np

from tests.benchmarks.client import Client
from tests.benchmarks.report import note, ratio_row, table, track
from tests.benchmarks.service import FOLDER
from tests.benchmarks.sizes import Sizes
from tests.support.board import at_once
from tests.support.cluster import Cluster
from tests.support.deployment import WEBS, WORKERS
from tests.support.notes import BILLING_NOTES, PROJECT_NOTES
from tests.support.server import eventually

WORKSPACES = 1000
EVENTS_EACH = 20
AGENTS = 64
BOARDS = 300
SECONDS = 240
FLOOD_CONNECTIONS = 64
ROUNDS, ROUND_SECONDS = 3, 10
NOTES = [*PROJECT_NOTES, *BILLING_NOTES]
_POSTED_AT = re.compile(rb'"title":"Posted at ([\d.]+)"')


def run():
    shutil.rmtree(FOLDER / "load", ignore_errors=True)
    # With the limiter on, most of a flood would be refused, which is the easier case.
    with Cluster(FOLDER / "load", AWARENESS_RATE_LIMIT=10**9) as cluster:
        flooder, *tenants = _furnished(cluster, WORKSPACES + 1)
        with _live_boards(cluster, tenants[:BOARDS]) as delays:
            note("All agents, without a pause")
            with Sizes(cluster, (*WEBS, *WORKERS, "beat", "proxy")) as sizes:
                times = _agents(cluster, tenants, AGENTS, pause=0, seconds=SECONDS)
            table("Load", _rows(times, delays))
            table("Memory under that load", sizes.rows())
            table("A flood", _floods(cluster, flooder, tenants))
        assert cluster.stopped() == []


def _furnished(cluster, count):
    tenants = [(key, f"/api/v1/memories/{memory}") for key, memory, _ in cluster.new_tenants(count)]
    client, chance = Client(cluster.url, trust=cluster.trust), random.Random(1)
    for key, home in track(tenants, "Workspaces"):
        client.send("POST", "/api/v1/mcp/events", _events(home, chance, EVENTS_EACH), key)
    with cluster.database() as database:
        waiting = "SELECT 1 FROM memories_vector WHERE model = '' LIMIT 1"
        eventually(lambda: time.sleep(1) or not database.execute(waiting).fetchone(), 1800)
    return tenants


def _events(home, chance, count):
    events = [f"{chance.choice(NOTES)} {chance.random()}" for _ in range(count)]
    return {"memory_id": home.rpartition("/")[2], "events": events}


def _agents(cluster, tenants, count, *, pause, seconds):
    """Each picks a workspace, then recalls, records, or takes a task from post to finish."""
    times, end = defaultdict(list), time.monotonic() + seconds

    def agent(chance):
        client = Client(cluster.url, trust=cluster.trust)

        def send(what, method, path, body):
            start = time.monotonic()
            reply = client.send(method, path, body, key)
            times[what].append(1000 * (time.monotonic() - start))
            return reply

        while time.monotonic() < end:
            time.sleep(chance.uniform(0, 2 * pause))
            (key, home), draw = chance.choice(tenants), chance.random()
            tasks = f"{home}/insights/action-items"
            if draw < 0.55:
                send("Recall", "POST", f"{home}/retrieve", {"query": chance.choice(NOTES)})
            elif draw < 0.9:
                send("Record", "POST", "/api/v1/mcp/events", _events(home, chance, 1))
            else:
                send("Post a task", "POST", tasks, {"title": f"Posted at {time.monotonic()}"})
                claim = send("Claim", "POST", f"{tasks}/claim", {})
                done = {"status": "done", "claim_token": claim["claim_token"], "result": "Done."}
                send("Finish", "PATCH", f"{tasks}/{claim['task']['id']}", done)

    at_once([partial(agent, random.Random(f"{end} {n}")) for n in range(count)])
    return times


def _rows(times, delays):
    def row(name, each):
        p50, p95 = np.percentile(each, [50, 95])
        rate = f"{len(each) / SECONDS:.1f}"
        return {"What": name, "A second": rate, "p50 ms": f"{p50:.0f}", "p95 ms": f"{p95:.0f}"}

    return [
        row("All requests", np.concatenate([*times.values()])),
        *(row(*each) for each in sorted(times.items())),
        row("From posting a task to seeing it on a board", [*delays]),
    ]


@contextmanager
def _live_boards(cluster, tenants):
    """Yields the milliseconds that each new task took to arrive. No stream may end meanwhile."""
    delays, opened, over = [], [], threading.Event()

    async def follow(key, home):
        port = cluster.ports["proxy"]
        reader, writer = await asyncio.open_connection("127.0.0.1", port, ssl=cluster.trust)
        head = f"GET {home}/events/stream HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        writer.write(f"{head}Authorization: Bearer {key}\r\n\r\n".encode())
        assert b" 200 " in await reader.readline()
        opened.append(home)
        while (line := await reader.readline()) not in (b"", b"0\r\n"):
            if b'"action":"created"' in line:
                delays.append(1000 * (time.monotonic() - float(_POSTED_AT.search(line)[1])))
        opened.remove(home)

    async def follow_all():
        streams = [asyncio.create_task(follow(*each)) for each in tenants]
        await asyncio.to_thread(over.wait)
        for stream in streams:
            stream.cancel()

    thread = threading.Thread(target=asyncio.run, args=[follow_all()])
    thread.start()
    try:
        eventually(lambda: len(opened) == len(tenants))
        yield delays
        assert len(opened) == len(tenants), "A stream ended."
    finally:
        over.set()
        thread.join()


def _floods(cluster, flooder, tenants):
    home, chance = flooder[1], random.Random(2)
    floods = {
        "recalls": lambda: (f"{home}/retrieve", {"query": chance.choice(NOTES)}),
        "writes": lambda: ("/api/v1/mcp/events", _events(home, chance, 10)),
    }
    rows = []
    for crowd, count, pause in (("8 agents that pause", 8, 0.5), ("64 that do not", AGENTS, 0)):
        times = defaultdict(list)
        for _ in track(range(ROUNDS), crowd):
            for name in (None, *floods):
                with _flood(cluster, flooder, floods.get(name)):
                    got = _agents(cluster, tenants, count, pause=pause, seconds=ROUND_SECONDS)
                times[name] += [each for kind in got.values() for each in kind]
        p95 = {name: np.percentile(each, 95) for name, each in times.items()}
        for name in floods:
            label = f"p95 ms of {crowd}, in a flood of {name}"
            rows.append(ratio_row(label, p95[name], "No flood", p95[None]))
    return rows


@contextmanager
def _flood(cluster, flooder, request):
    """From a process of its own, so that it does not slow the agents' clients."""
    key, home = flooder
    owner, over = Client(cluster.url, key, cluster.trust), multiprocessing.Event()
    served = multiprocessing.Value("i")

    def send_on():
        client = Client(cluster.url, key, cluster.trust)
        while not over.is_set():
            try:
                client.send("POST", *request())
                with served.get_lock():
                    served.value += 1
            except AssertionError as refusal:
                assert "Too many requests are waiting" in str(refusal)

    senders = [send_on] * FLOOD_CONNECTIONS if request else [over.wait]
    process = multiprocessing.get_context("fork").Process(target=at_once, args=[senders])
    process.start()
    time.sleep(1)
    try:
        yield
    finally:
        over.set()
        process.join()
    assert process.exitcode == 0 and bool(served.value) == bool(request)
    note(f"Requests of the flood that were served: {served.value}")
    # What it left to embed must not slow the round that has no flood.
    eventually(lambda: time.sleep(0.5) or not owner.send("GET", home)["index"]["pending"], 600)
