"""Does the start-of-session context cost more in a memory a hundred times the size?"""

import subprocess
from functools import partial
from urllib.parse import urlencode

import numpy as np

from tests.benchmarks.client import Client
from tests.benchmarks.report import ratio_row, table, timed, track
from tests.benchmarks.service import FOLDER, kept_server, wait_until_indexed, wait_until_scored
from tests.benchmarks.speed import DAYS, LARGE, SMALL, Workload

EVENTS_PER_CARD = 20
CATEGORIES = ["decision", "pitfall", "workflow", "key_point", "personal_preference"]


def run(corpora):
    work = Workload(corpora)
    if (FOLDER / "crowded").exists() and not (FOLDER / "context").exists():
        # The same events, without loading them again.
        subprocess.run(["cp", "-a", FOLDER / "crowded", FOLDER / "context"], check=True)
    work.load("context", (LARGE, SMALL))
    with kept_server("context", cache_vectors=True) as server:
        memories = [_with_cards(work.memory(server, n), work.turns[:n]) for n in (LARGE, SMALL)]
        searches = [partial(_context, Client(x.url, x.key), x.memory_id) for x in memories]
        rows = []
        for name, queries in {"": [""] * len(work.queries), ", with a query": work.queries}.items():
            times = [[timed(search, [query])[0] for search in searches] for query in queries]
            label = f"p50 ms at 100,000 events and 5,000 cards{name}"
            large, small = np.median(times, axis=0)
            rows.append(ratio_row(label, large, "A hundredth of them", small))
    table("Context", rows)


def _with_cards(memory, turns):
    texts = list(
        dict.fromkeys(x.text.strip() for x in turns if x.actor == "user" and len(x.text) < 500)
    )
    cards = [
        {"summary": text, "category": CATEGORIES[n % len(CATEGORIES)], "pinned": n < 5}
        for n, text in enumerate(texts[: len(turns) // EVENTS_PER_CARD])
    ]
    insights = f"/memories/{memory.memory_id}/insights"
    stored = memory.call("GET", f"{insights}/knowledge-cards?limit=1")["total"]
    for start in track(range(stored, len(cards), 100), "Hundreds of cards"):
        memory.call("POST", f"{insights}/submit", {"knowledge_cards": cards[start : start + 100]})
    wait_until_indexed(memory)
    wait_until_scored(memory)
    return memory


def _context(client, memory_id, query):
    parameters = urlencode({"query": query, "days": 90})
    reply = client.send("GET", f"/api/v1/memories/{memory_id}/context?{parameters}")
    assert len(reply["recent_days"]) >= DAYS, f"The kept corpus is too old. Delete {FOLDER}."
