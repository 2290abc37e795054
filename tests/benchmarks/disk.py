"""How much disk does a megabyte of text take, in the release and now?"""

import json
import shutil
from collections import Counter

from awareness.runtime.folders import DataFolder
from tests.benchmarks.lived_in import RELEASE, Running
from tests.benchmarks.report import note, table
from tests.benchmarks.service import CHECKOUT, EVENTS_PER_REQUEST, FOLDER, kept_server, tenant
from tests.support.databases import query

EVENT_CHARS = 500
EVENTS_PER_SESSION = 20
TARGET = 9
_SMALL_TABLE = 0.05

# With its indexes and its TOAST. A partition counts for its table.
_SIZES = """
SELECT coalesce(pg_partition_root(oid), oid)::regclass::text, sum(pg_total_relation_size(oid))::int8
FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace GROUP BY 1
"""


def run(lived_in):
    text = " ".join(dict.fromkeys(turn.text for turn in lived_in.work.turns[: 2 * lived_in.size]))
    texts = [text[n * EVENT_CHARS : (n + 1) * EVENT_CHARS] for n in range(lived_in.size)]
    assert len(texts[-1]) == EVENT_CHARS
    # The release does not change, so it is measured once.
    kept = FOLDER / f"disk-{RELEASE}-{lived_in.size}.json"
    if not kept.exists():
        kept.write_text(json.dumps(_measure(texts, lived_in.release)))
    stages = zip(json.loads(kept.read_text()), _measure(texts, CHECKOUT), strict=True)
    for before, after in stages:
        title = f"MB of disk for 1 MB of text, at {after['events']:,} events"
        table(title, _rows(before, after))


def _measure(texts, checkout):
    """In a new data folder: with a fifth of the texts, and then with all."""
    shutil.rmtree(FOLDER / "disk", ignore_errors=True)
    events = [
        {"content": text, "session_id": f"session-{n // EVENTS_PER_SESSION}"}
        for n, text in enumerate(texts)
    ]
    stages, fifth = [], len(events) // 5
    with kept_server("disk", cache_vectors=True, checkout=checkout) as server:
        running, url = (
            Running(server, tenant(server, "owner")),
            DataFolder(server.data).database_url,
        )
        # It adds a map of free space to each table that has a row.
        query(url, "VACUUM")
        empty = Counter(dict(query(url, _SIZES)))

        def growth(count):
            text_bytes = sum(len(text.encode()) for text in texts[:count])
            grown = Counter(dict(query(url, _SIZES))) - empty
            return {name: size / text_bytes for name, size in grown.items()}

        for first, count in ((0, fifth), (fifth, len(events))):
            note(f"Writing events up to {count:,}")
            for start in range(first, count, EVENTS_PER_REQUEST):
                batch = events[start : min(start + EVENTS_PER_REQUEST, count)]
                assert running.memory.record(None, events=batch)["written"] == len(batch)
            running.settle()
            stage = {"events": count, "empty": empty.total() / 1e6, "settled": growth(count)}
            query(url, "VACUUM")
            stages.append(stage | {"vacuumed": growth(count)})
    shutil.rmtree(FOLDER / "disk")
    return stages


def _rows(*sides):
    def row(name, figure, target=""):
        before, after = (f"{figure(side):.2f}" for side in sides)
        return {"What": name, RELEASE: before, "Now": after, "Target": target}

    def total(side, state="vacuumed"):
        return sum(side[state].values())

    large = {name for x in sides for name, size in x["vacuumed"].items() if size >= _SMALL_TABLE}
    verdict = "met" if total(sides[1]) <= TARGET else "missed"
    return [
        *(row(name, lambda x, name=name: x["vacuumed"].get(name, 0)) for name in sorted(large)),
        row("Other tables", lambda x: sum(n for y, n in x["vacuumed"].items() if y not in large)),
        row("**All, after VACUUM**", total, f"{TARGET}: {verdict}"),
        row("All, before it", lambda x: total(x, "settled")),
        row("Not counted: MB of the empty tables", lambda x: x["empty"]),
    ]
