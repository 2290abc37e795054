"""Does recall stay quick in a memory of a million events, and beside a thousand indexed ones?

Embedding a million texts would take hours, so the large memories are copies of a real one, made in
SQL. The product's own worker then packs their keyword lists and builds the million's HNSW index.
"""

from collections import defaultdict
from uuid import uuid4

import numpy as np
import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector

from awareness.core.ids import digest
from awareness.runtime.embedded import backing_services
from awareness.runtime.folders import DataFolder
from tests.benchmarks.report import note, ratio_row, table, timed, track
from tests.benchmarks.service import kept_server, loaded, tenant, wait_until_indexed
from tests.benchmarks.speed import MEDIUM, SMALL, searcher

COPIES = 100
NEIGHBOURS = 1000
NEIGHBOUR_EVENTS = 50
EVENT_CHARS = 500
# A copy's vector has about this cosine with the real one.
LIKENESS = 0.9
EXACT_QUERIES = 20
BLOCK_PASSAGES = 8192
# Each copy's ids are the real ones, shifted by a multiple of this.
_SHIFT = 10**6

_COPY = """
INSERT INTO memories_thread (id, workspace_id, memory_id, key, passages, length, last_at)
SELECT id + %(shift)s, %(workspace)s, %(memory)s, key || %(mark)s, passages, length, last_at
FROM memories_thread WHERE id IN (SELECT thread_id FROM chosen);

INSERT INTO memories_event SELECT (jsonb_populate_record(e, jsonb_build_object(
    'id', md5(e.id || %(mark)s), 'identity', md5(identity || %(mark)s),
    'workspace_id', %(workspace)s, 'memory_id', %(memory)s, 'thread_id', e.thread_id + %(shift)s,
    'session_id', session_id || %(mark)s, 'external_id', external_id || %(mark)s
))).* FROM memories_event e JOIN chosen ON e.id = chosen.event_id;

INSERT INTO memories_passage (id, workspace_id, memory_id, event_id, thread_id, position, text,
                              text_digest, occurred_at, lexemes, length, block)
SELECT id + %(shift)s, %(workspace)s, %(memory)s, md5(event_id || %(mark)s)::uuid,
       thread_id + %(shift)s, position, text, text_digest # %(shift)s, occurred_at, lexemes, length,
       (%(before)s + row_number() OVER (ORDER BY id)) / %(block)s
FROM chosen;

INSERT INTO memories_unpackedpassage (workspace_id, memory_id, passage_id)
SELECT %(workspace)s, %(memory)s, id + %(shift)s FROM chosen
"""
_VECTORS = """
COPY memories_vector (workspace_id, memory_id, passage_id, model, draw, attempts, embedding)
FROM STDIN (FORMAT binary)
"""
_NEW_MEMORY = """
INSERT INTO memories_memory
SELECT (jsonb_populate_record(m, jsonb_build_object('id', %s::uuid, 'external_id', ''))).*
FROM memories_memory m WHERE id = %s
"""
# It counts as large, so that the worker leaves its index alone.
_INDEX = """
INSERT INTO memories_searchstate
    (workspace_id, memory_id, hnsw_model, packed, passages, threads, length)
VALUES (%(workspace)s, %(memory)s, %(model)s, 0, 3001, 0, 0);
CREATE INDEX hnsw_{name} ON {partition}
USING hnsw ((embedding::halfvec({dimensions})) halfvec_ip_ops)
WHERE workspace_id = %(workspace)s AND memory_id = %(memory)s AND model = %(model)s
"""


def run(work):
    prepare(work)
    with (
        kept_server("scale", cache_vectors=False) as crowded,
        kept_server("scale-alone", cache_vectors=False) as alone,
    ):
        memories = {
            "alone": _real(work, alone, SMALL),
            "small": _real(work, crowded, SMALL),
            "medium": _real(work, crowded, MEDIUM),
            "million": tenant(crowded, "million"),
        }
        searches = {name: searcher(memory) for name, memory in memories.items()}
        for name, search in searches.items():
            wait_until_indexed(memories[name])
            timed(search, [turn.text[:80] for turn in work.unseen[-1000:]])
        times = defaultdict(list)
        for start in track(range(0, len(work.queries), 10), "Timing recall"):
            for name, search in searches.items():
                times[name] += timed(search, work.queries[start : start + 10])
        shared = _shared_with_exact(memories["million"], work.queries[:EXACT_QUERIES])
    crowded = f"{SMALL:,} events beside {NEIGHBOURS:,} indexed memories"
    compared = [
        (f"{COPIES * MEDIUM:,} events", times["million"], f"{MEDIUM:,} events", times["medium"], 2),
        (crowded, times["small"], "Alone", times["alone"], 1.2),
    ]
    rows = [
        _row(f"p{n} ms at {name}", np.percentile(own, n), baseline, np.percentile(base, n), most)
        for name, own, baseline, base, most in compared
        for n in (50, 95)
    ]
    table("Recall at scale", rows)
    print(f"\nOf the million's top 10 texts, {shared:.0%} are those of exact search.")


def prepare(work):
    with kept_server("scale-alone", cache_vectors=True) as server:
        wait_until_indexed(_real(work, server, SMALL))
    with (server := kept_server("scale", cache_vectors=True)):
        for size in (SMALL, MEDIUM):
            wait_until_indexed(source := _real(work, server, size))
        million, neighbour = tenant(server, "million"), tenant(server, "neighbours")
    if not (copied := server.folder / "copied").exists():
        # With no worker, which would index the million before it was whole.
        with backing_services(data := DataFolder(server.data)):
            with psycopg.connect(data.database_url, cursor_factory=psycopg.ClientCursor) as db:
                _multiply(db, source.memory_id, million.memory_id, neighbour.memory_id)
            copied.touch()
    if not (ready := server.folder / "ready").exists():
        with kept_server("scale", cache_vectors=False) as server:
            wait_until_indexed(tenant(server, "million"))
            with psycopg.connect(DataFolder(server.data).database_url, autocommit=True) as db:
                db.execute("VACUUM ANALYZE")
        ready.touch()


def _real(work, server, size):
    events = [x | {"content": x["content"][:EVENT_CHARS]} for x in work.events(size)]
    return loaded(tenant(server, str(size)), events)


def _multiply(db, source, million, neighbour):
    register_vector(db)
    # So that the graph of a million vectors is built in memory.
    db.execute("ALTER ROLE CURRENT_USER SET maintenance_work_mem = '3GB'")
    db.execute(
        "CREATE TEMP TABLE chosen AS SELECT * FROM memories_passage WHERE memory_id = %s", [source]
    )
    real = db.execute(
        """SELECT passage_id, model, draw, embedding FROM memories_vector
           WHERE memory_id = %s ORDER BY passage_id""",
        [source],
    ).fetchall()
    for number in track(range(COPIES), "Copying events"):
        _copy(db, real, million, number + 1, before=number * len(real))
    real = real[:NEIGHBOUR_EVENTS]
    db.execute("DELETE FROM chosen WHERE id > %s", [real[-1][0]])
    db.execute("ANALYZE chosen")
    for number in track(range(NEIGHBOURS), "Making neighbours"):
        db.execute(_NEW_MEMORY, [memory := uuid4(), neighbour])
        _index(db, _copy(db, real, memory, COPIES + 1 + number, before=0), real[0])
        db.commit()
    note("The worker packs the copies, and builds an index")


def _copy(db, real, memory, number, *, before):
    home = "SELECT workspace_id, id FROM memories_memory WHERE id = %s"
    workspace, memory = db.execute(home, [memory]).fetchone()
    home, shift = {"workspace": workspace, "memory": memory}, number * _SHIFT
    db.execute(
        _COPY,
        home | {"shift": shift, "mark": f"#{number}", "before": before, "block": BLOCK_PASSAGES},
    )
    vectors = np.array([row[3].to_numpy() for row in real], dtype=np.float32)
    noise = np.random.default_rng(number).standard_normal(vectors.shape, dtype=np.float32)
    vectors += noise * np.sqrt((LIKENESS**-2 - 1) / vectors.shape[1])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with db.cursor().copy(_VECTORS) as copy:
        copy.set_types(["uuid", "uuid", "int8", "text", "int2", "int4", "halfvec"])
        for (passage, model, draw, _), vector in zip(real, vectors, strict=True):
            # Another draw, or the sample would be copies of a few texts.
            draw = (draw + 41 * number) % 4096
            copy.write_row((workspace, memory, passage + shift, model, draw, 0, HalfVector(vector)))
    return home


def _index(db, home, sample):
    _, model, _, vector = sample
    find = "SELECT tableoid::regclass::text FROM memories_vector WHERE memory_id = %s LIMIT 1"
    (partition,) = db.execute(find, [home["memory"]]).fetchone()
    name = digest(home["memory"], model)[:40]
    statement = _INDEX.format(name=name, partition=partition, dimensions=vector.dimensions())
    db.execute(statement, home | {"model": model})


def _shared_with_exact(memory, queries):
    """By text, since one copy of it is as good as another."""
    search, shared, total = searcher(memory, limit=10, token_budget=100_000), 0, 0
    for query in track(queries, "Exact search"):
        exact = {hit["content"] for hit in search(query, exact=True)}
        shared += len(exact.intersection(hit["content"] for hit in search(query)))
        total += len(exact)
    return shared / total


def _row(measure, result, baseline, baseline_result, most):
    verdict = "met" if result / baseline_result <= most else "missed"
    return ratio_row(measure, result, baseline, baseline_result) | {"Target": f"{most}: {verdict}"}
