"""How fast are whole HTTP requests? Each figure is a ratio of two taken in the same run."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from threading import Event

import numpy as np
import psutil

from tests.benchmarks.client import Client
from tests.benchmarks.peer import Peer
from tests.benchmarks.report import note, ratio_row, table, timed, track
from tests.benchmarks.service import (
    EVENTS_PER_REQUEST,
    FOLDER,
    as_event,
    kept_server,
    loaded,
    tenant,
    wait_until_indexed,
)

SMALL, MEDIUM, LARGE = 1_000, 10_000, 100_000
DAYS = 7
WRITERS = 8
WRITING_SECONDS = 20
LONG_QUERY_CHARS = 4000
FRESH_WRITES = 20
EXACT_QUERIES = 50
DAEMON = "The Awareness daemon"


class Workload:
    """One set's turns as a single history, and its questions."""

    def __init__(self, corpora):
        self.turns = [
            replace(turn, session=f"{corpus.name}/{turn.session}")
            for corpus in corpora
            for turn in corpus.turns
        ]
        if len(self.turns) < LARGE:
            raise SystemExit(f"The speed run needs {LARGE:,} turns; this has {len(self.turns):,}.")
        self.queries = list({each.text: 0 for corpus in corpora for each in corpus.questions})
        # No memory of MEDIUM size holds these.
        self.unseen = self.turns[MEDIUM:]
        self.warm_up = [turn.text[:80] for turn in self.unseen[-60:]]
        self.long_queries = [
            " ".join(turn.text for turn in self.unseen[n * 50 : n * 50 + 50])[:LONG_QUERY_CHARS]
            for n in range(len(self.queries))
        ]

    def memory(self, server, size, *, settled=True):
        memory = loaded(tenant(server, str(size)), self.events(size))
        wait_until_indexed(memory, settled=settled)
        return memory

    def events(self, size):
        """Spread over the week before the first run, so that a context has them all to cover."""
        first_run = FOLDER / "first-run.txt"
        if not first_run.exists():
            FOLDER.mkdir(exist_ok=True)
            first_run.write_text(datetime.now(UTC).date().isoformat())
        start = datetime.fromisoformat(first_run.read_text()) - timedelta(days=DAYS)
        return [
            as_event(turn) | {"timestamp": (start + timedelta(days=DAYS * n / size)).isoformat()}
            for n, turn in enumerate(self.turns[:size])
        ]

    def load(self, name, sizes):
        with kept_server(name, cache_vectors=True, build_indexes=False) as server:
            for size in sizes:
                self.memory(server, size, settled=False)


def run(corpora, *, peer):
    work = Workload(corpora)
    work.load("crowded", (LARGE, MEDIUM, SMALL))
    work.load("alone", [SMALL])
    with kept_server("crowded", cache_vectors=False) as server:
        small, medium, large = (work.memory(server, size) for size in (SMALL, MEDIUM, LARGE))
        rows = _recall_rows(work, small, medium, large, peer=peer)
        shared = _shared_with_exact(work, large)
        rate = _our_write_rate(work, medium)
        if peer:
            rows.append(
                ratio_row("Writes a second, 8 writers", rate, DAEMON, _peer_write_rate(work))
            )
        wait_until_indexed(medium)
        during, idle, delays = _during_import(work, medium, small, tenant(server, "importer"))
        rows.append(
            ratio_row("p95 ms during another tenant's import", _p95(during), "Idle", _p95(idle))
        )
        figures = shared | {
            "Writes a second, 8 writers": f"{rate:.0f}",
            "Seconds to a fresh write's vector behind that import, median and worst": (
                f"{np.median(delays):.2f}, {max(delays):.2f}"
            ),
            "Memory of all processes (PSS), MB": f"{_pss(server.process.pid) / 1e6:.0f}",
            "Passages in the largest memory": f"{large.index()['passages']:,}",
            "Distinct queries": len(work.queries),
        }
    table("Speed", rows)
    table("Other figures", [{"Figure": name, "Value": value} for name, value in figures.items()])


def _recall_rows(work, small, medium, large, *, peer):
    with ExitStack() as stack:
        alone = work.memory(stack.enter_context(kept_server("alone", cache_vectors=False)), SMALL)
        searches = {
            "alone": searcher(alone),
            "small": searcher(small),
            "medium": searcher(medium),
            "large": searcher(large),
            "filtered": searcher(large, metadata_filter={"actor": "user"}),
        }
        if peer:
            daemon = stack.enter_context(Peer("speed"))
            daemon.load([turn.text for turn in work.turns[:MEDIUM]])
            searches["peer"] = partial(daemon.search, limit=8)
        for search in searches.values():
            timed(search, work.warm_up)
        times = {name: [] for name in [*searches, "long"]}
        # In turns, so that a slow minute on the machine falls on all alike.
        for start in track(range(0, len(work.queries), 20), "Timing recall"):
            for name, search in searches.items():
                times[name] += timed(search, work.queries[start : start + 20])
            times["long"] += timed(searches["medium"], work.long_queries[start : start + 20])
    p50 = {name: np.median(each) for name, each in times.items()}
    rows = [
        ratio_row("p50 ms at 100,000 events", p50["large"], "10,000 events", p50["medium"]),
        ratio_row(
            "p50 ms at 100,000 events, half filtered out",
            p50["filtered"],
            "No filter",
            p50["large"],
        ),
        ratio_row(
            "p50 ms at 1,000 events, among 110,000 of others", p50["small"], "Alone", p50["alone"]
        ),
        ratio_row("p50 ms of a 4,000-character query", p50["long"], "A short query", p50["medium"]),
    ]
    if peer:
        rows[:0] = [
            ratio_row("p50 ms at 10,000 events", p50["medium"], DAEMON, p50["peer"]),
            ratio_row(
                "p95 ms at 10,000 events", _p95(times["medium"]), DAEMON, _p95(times["peer"])
            ),
        ]
    return rows


def _shared_with_exact(work, memory):
    times = [event["timestamp"] for event in work.events(LARGE)]
    filters = {
        "no filter": {},
        "half of the events": {"metadata_filter": {"actor": "user"}},
        "a tenth": {"since": times[LARGE * 9 // 10]},
        "a hundredth": {"since": times[LARGE * 99 // 100]},
    }
    figures = {}
    for name, chosen in filters.items():
        search, shared, total = searcher(memory, limit=10, token_budget=100_000, **chosen), 0, 0
        for query in track(work.queries[:EXACT_QUERIES], f"Exact search, {name}"):
            exact = {hit["id"] for hit in search(query, exact=True)}
            shared += len(exact.intersection(hit["id"] for hit in search(query)))
            total += len(exact)
        figures[f"Top 10 shared with exact search, {name}"] = f"{shared / total:.1%}"
    return figures


def _our_write_rate(work, memory):
    def write(client, text):
        body = {"memory_id": memory.memory_id, "content": text, "source": "writers"}
        return client.send("POST", "/api/v1/mcp/events", body)["written"]

    try:
        return _write_rate(work, lambda: Client(memory.url, memory.key), write)
    finally:
        _delete_from(memory, source="writers")


def _peer_write_rate(work):
    copy = Peer("writers")
    shutil.rmtree(copy.project, ignore_errors=True)
    shutil.copytree(Peer("speed").project, copy.project)
    with copy:
        copy.search("Load the model.")
        return _write_rate(work, lambda: Client(copy.url), Peer.write)


def _write_rate(work, connect, write):
    note("Timing writes")
    start = time.perf_counter()

    def writer(number):
        client, written = connect(), 0
        for turn in work.unseen[number::WRITERS]:
            if time.perf_counter() - start > WRITING_SECONDS:
                break
            written += bool(write(client, turn.text))
        return written

    with ThreadPoolExecutor(WRITERS) as writers:
        return sum(writers.map(writer, range(WRITERS))) / (time.perf_counter() - start)


def _during_import(work, medium, small, importer):
    """Recall times with and without the import, and how long fresh writes wait behind it."""
    note("Timing recall during an import")
    search, target, stop = searcher(medium), importer.new_memory(), Event()
    # Spread out, so that they meet every phase of an import's request.
    measure = partial(timed, search, work.queries, pause=0.05)
    events = [as_event(turn) for turn in work.unseen]
    bodies = [
        json.dumps({"memory_id": target.memory_id, "events": events[n : n + EVENTS_PER_REQUEST]})
        for n in range(0, len(events), EVENTS_PER_REQUEST)
    ]

    def keep_importing():
        client = Client(importer.url, importer.key)
        for body in bodies:
            if stop.is_set():
                return
            client.send("POST", "/api/v1/mcp/events", body.encode())
        raise AssertionError("The import ended before the measurement did.")

    idle = measure()
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(keep_importing)
        try:
            during = measure()
            delays = [_seconds_to_vector(small, turn.text) for turn in work.unseen[:FRESH_WRITES]]
        finally:
            stop.set()
            importing.result()
            _delete_from(small, source="fresh")
            target.call("DELETE", f"/memories/{target.memory_id}")
    return during, idle, delays


def _seconds_to_vector(memory, text):
    memory.record(text[:500], source="fresh")
    start = time.perf_counter()
    while memory.index()["pending"]:
        time.sleep(0.05)
    return time.perf_counter() - start


def _delete_from(memory, **labels):
    memory.call("POST", f"/memories/{memory.memory_id}/content/delete", {"metadata_filter": labels})


def searcher(memory, **options):
    client, path = Client(memory.url, memory.key), f"/api/v1/memories/{memory.memory_id}/retrieve"

    def search(query, **more):
        reply = client.send("POST", path, {"query": query, **options, **more})
        assert "keywords only" not in reply.get("notice", "")
        return reply["results"]

    return search


def _p95(times):
    return np.percentile(times, 95)


def _pss(pid):
    parent, total = psutil.Process(pid), 0
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total
