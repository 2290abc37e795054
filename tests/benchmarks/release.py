"""Is this code faster than the release? Both serve the same lived-in memory, and take turns."""

import json
import time
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from urllib.parse import urlencode

import numpy as np

from tests.benchmarks.client import Client
from tests.benchmarks.lived_in import EVENTS, RELEASE, remarks
from tests.benchmarks.report import table, target_cells, track
from tests.support.board import at_once

ROUNDS = 4
CLIENTS = 8
WARM_UP = 20


@dataclass
class Tally:
    """One server's part in one measure."""

    milliseconds: list[float] = field(default_factory=list)
    seconds: float = 0
    replies: list[dict] = field(default_factory=list)

    def send(self, memory, requests, clients):
        """The clients share the requests, and none pauses."""
        waiting = iter(requests)

        def work_through(client):
            for request in waiting:
                start = time.perf_counter()
                reply = client.send(*request)
                self.milliseconds.append(1000 * (time.perf_counter() - start))
                self.replies.append(reply)

        start = time.perf_counter()
        at_once([partial(work_through, Client(memory.url, memory.key)) for _ in range(clients)])
        self.seconds += time.perf_counter() - start


def fields_of(reply, path=""):
    """The path to each value. An empty list or object has none."""
    if isinstance(reply, dict):
        return {x for name, value in reply.items() for x in fields_of(value, f"{path}.{name}")}
    if isinstance(reply, list):
        return {x for value in reply for x in fields_of(value, path)}
    return set() if reply is None else {path.lstrip(".")}


class Comparison:
    def __init__(self, lived_in, sides):
        self.work, self.size, self.sides = lived_in.work, lived_in.size, sides
        self.speeds, self.replies = [], []
        # Each is used once, so that no cache of queries or vectors can help either server.
        self._remarks = iter(remarks(self.work.unseen))

    def count(self, at_full_size):
        return max(at_full_size * self.size // EVENTS, CLIENTS * ROUNDS)

    def new_remarks(self, count):
        return [next(self._remarks) for _ in range(count)]

    def measure(self, name, items, requests, check, *, clients=1, rounds=ROUNDS, settle=True):
        """`requests(side, items)` gives a round's requests. Returns each side's tally."""
        tallies = [Tally() for _ in self.sides]
        for number in track(range(rounds), name):
            share = items[number * len(items) // rounds : (number + 1) * len(items) // rounds]
            turns = list(zip(self.sides, tallies, strict=True))
            for side, tally in reversed(turns) if number % 2 else turns:
                tally.send(side.memory, requests(side, share), clients)
                if settle:
                    side.settle()
        for tally in tallies:
            assert all(map(check, tally.replies)), f"{name}: a request did not do its work."
        before, after = (fields_of(each.replies) for each in tallies)
        sizes = [len(json.dumps(each.replies)) // len(each.replies) for each in tallies]
        self.replies.append(
            {"Measure": name, "Requests": len(items), f"Mean bytes, {RELEASE}": sizes[0]}
            | {"Mean bytes, now": sizes[1], "Fields lost": ", ".join(sorted(before - after))}
        )
        return tallies

    def add_times(self, name, tallies, percentiles, target):
        for rank in percentiles:
            before, after = (np.percentile(each.milliseconds, rank) for each in tallies)
            self._add(f"{name}, p{rank} ms", before, after, before / after, target)

    def add_rate(self, name, rates, target):
        self._add(name, *rates, rates[1] / rates[0], target)

    def _add(self, name, before, after, ratio, target):
        figures = {"Measure": name, RELEASE: f"{before:.1f}", "Now": f"{after:.1f}"}
        self.speeds.append(figures | target_cells(ratio, target))


def _home(memory):
    return f"/api/v1/memories/{memory.memory_id}"


def _rates(tallies):
    return [len(each.replies) / each.seconds for each in tallies]


def _reads(comparison):
    def recalls(side, queries):
        return [("POST", f"{_home(side.memory)}/retrieve", {"query": x}) for x in queries]

    def contexts(side, queries):
        return [("GET", f"{_home(side.memory)}/context?{urlencode({'query': x})}") for x in queries]

    def has_vectors(reply):
        return "keywords only" not in reply.get("notice", "")

    def is_fresh(reply):
        assert reply["recent_days"], "The kept memory is too old. Delete the benchmarks' folder."
        return has_vectors(reply)

    count = comparison.count(len(comparison.work.queries))
    for name, queries, requests, check in (
        ("Recall", comparison.work.queries[:count], recalls, has_vectors),
        ("Context", [""] * count, contexts, is_fresh),
        ("Context with a query", comparison.new_remarks(count), contexts, is_fresh),
    ):
        warm_up = comparison.new_remarks(WARM_UP)
        for side in comparison.sides:
            Tally().send(side.memory, requests(side, warm_up), clients=1)
        tallies = comparison.measure(name, queries, requests, check, rounds=10, settle=False)
        comparison.add_times(name, tallies, (50, 95), target=2)


def _claims(comparison):
    # From the memory's own history, so that a briefing has something to say.
    known = remarks(comparison.work.turns[: comparison.size])[::-1]
    count = comparison.count(400)
    _claim_all(comparison, "the lived-in memory", known[:count], lambda x: x.memory, target=2)
    empty = {side.server: side.memory.new_memory() for side in comparison.sides}
    texts = comparison.new_remarks(count)
    _claim_all(comparison, "an empty memory", texts, lambda x: empty[x.server], target=3)


def _claim_all(comparison, where, texts, memory_of, *, target):
    posting = {side.server: 0 for side in comparison.sides}
    tasks = [{"title": f"{n}. {text[:80]}", "detail": text} for n, text in enumerate(texts)]

    def requests(side, share):
        start = time.perf_counter()
        memory_of(side).post_tasks(share)
        posting[side.server] += time.perf_counter() - start
        side.settle()
        return [("POST", f"{_home(memory_of(side))}/insights/action-items/claim", {})] * len(share)

    def is_briefed(reply):
        return reply["claimed"] and "memories" in reply["briefing"]

    name = f"Claims a second in {where}"
    tallies = comparison.measure(name, tasks, requests, is_briefed, clients=CLIENTS)
    comparison.add_rate(name, _rates(tallies), target)
    # It shows any work that was only moved from the claim to the post.
    rates = [len(tasks) / seconds for seconds in posting.values()]
    comparison.add_rate("Those tasks posted a second, in batches", rates, target=None)


def _writes(comparison):
    def records(side, events):
        named = {"memory_id": side.memory.memory_id}
        return [("POST", "/api/v1/mcp/events", named | event) for event in events]

    def is_written(reply):
        return reply["written"] == 1

    def said(count):
        texts = enumerate(comparison.new_remarks(count))
        return [{"content": text, "session_id": f"new-{n // 20}"} for n, text in texts]

    warm_up = said(WARM_UP)
    for side in comparison.sides:
        Tally().send(side.memory, records(side, warm_up), CLIENTS)
        side.settle()
    singles, memory = said(comparison.count(200)), comparison.sides[0].memory
    pitfalls = f"/memories/{memory.memory_id}/insights/knowledge-cards?category=pitfall"
    # Some run into a known pitfall, so that the replies must have a warning.
    for event, card in zip(singles[::20], memory.call("GET", pitfalls)["cards"], strict=False):
        event["content"] = f"Once more: {card['summary']}"
    tallies = comparison.measure("One record", singles, records, is_written)
    assert any(reply.get("perception") for reply in tallies[0].replies)
    comparison.add_times("One record", tallies, [50], target=3)

    name, distinct = "Writes a second, 8 writers", {x.text: x for x in comparison.work.unseen}
    turns = [x for x in distinct.values() if x.text.strip()][-comparison.count(1000) :]
    events = [{"content": x.text, "actor": x.actor, "session_id": x.session} for x in turns]
    # So that the replies must tell of a redaction, even where the versions' rules differ.
    events[0]["content"] += f" postgres://app:{token_hex(12)}@db.internal/app"
    tallies = comparison.measure(name, events, records, is_written, clients=CLIENTS)
    comparison.add_rate(name, _rates(tallies), target=3)


# In this order, so that the reads meet the memory as it was kept.
PARTS = {"reads": _reads, "claims": _claims, "writes": _writes}


def run(lived_in, parts=PARTS):
    """Returns whether a reply lost a field."""
    with lived_in.under_release() as before, lived_in.under_this_code() as after:
        comparison = Comparison(lived_in, [before, after])
        before.settle()
        for name, part in PARTS.items():
            if name in parts:
                part(comparison)
    table(f"Beside {RELEASE}, at {lived_in.size:,} events", comparison.speeds)
    table("Their replies", comparison.replies)
    return any(row["Fields lost"] for row in comparison.replies)
