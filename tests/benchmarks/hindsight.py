"""Recall beside Hindsight, which the caller runs, and which is sent the same events."""

import json
import time
from hashlib import sha256

import numpy as np

from tests.benchmarks.client import Client
from tests.benchmarks.report import note, table, target_cells, timed, track
from tests.benchmarks.speed import searcher

TARGET = 10
EVENTS_PER_REQUEST = 100
QUERIES_PER_TURN = 20


class Bank:
    """Hindsight's name for a memory. One that was loaded earlier is used again."""

    def __init__(self, url, events):
        self.client, self.events = Client(url), events
        self.path = f"/v1/default/banks/{sha256(json.dumps(events).encode()).hexdigest()[:16]}"

    def load(self):
        # A document that is sent again replaces itself, so a load can be interrupted.
        items = [
            {"content": event["content"], "timestamp": event["timestamp"], "document_id": str(n)}
            for n, event in enumerate(self.events)
            if event["content"].strip()
        ]
        self.client.send("PUT", self.path, {})
        if (stored := self._documents()) < len(items):
            starts = range(stored - stored % EVENTS_PER_REQUEST, len(items), EVENTS_PER_REQUEST)
            for start in track(starts, "Hundreds of events for Hindsight"):
                batch = {"items": items[start : start + EVENTS_PER_REQUEST]}
                self.client.send("POST", f"{self.path}/memories", batch)
        assert self._documents() == len(items)
        while self.client.send("GET", f"{self.path}/stats")["pending_operations"]:
            note("Hindsight is still at work")
            time.sleep(10)

    def search(self, query):
        return self.client.send("POST", f"{self.path}/memories/recall", {"query": query})["results"]

    def _documents(self):
        return self.client.send("GET", f"{self.path}/documents?limit=1")["total"]


def run(lived_in, url):
    work, bank = lived_in.work, Bank(url, lived_in.work.events(lived_in.size))
    bank.load()
    with lived_in.under_this_code() as ours:
        searches = [bank.search, searcher(ours.memory)]
        for search in searches:
            assert all(map(search, work.warm_up[:QUERIES_PER_TURN])), "A search found nothing."
        times = {search: [] for search in searches}
        for start in track(range(0, len(work.queries), QUERIES_PER_TURN), "Timing recall"):
            searches.reverse()
            for search in searches:
                times[search] += timed(search, work.queries[start : start + QUERIES_PER_TURN])
    rows = []
    for rank, target in ((50, TARGET), (95, None)):
        theirs, own = (np.percentile(each, rank) for each in times.values())
        figures = {"Measure": f"Recall, p{rank} ms", "Hindsight": f"{theirs:.1f}"}
        rows.append(figures | {"Ours": f"{own:.1f}"} | target_cells(theirs / own, target))
    table(f"Beside Hindsight, at {lived_in.size:,} events", rows)
