"""32 workers share a board while they are killed at random. And does a long past slow a read?"""

import itertools
import multiprocessing
import random
import shutil
import time
from collections import Counter
from functools import partial

import numpy as np
import psycopg

from awareness.runtime.folders import DataFolder
from tests.benchmarks.audit import audit, whole_log
from tests.benchmarks.client import Client
from tests.benchmarks.report import note, ratio_row, table, timed, track
from tests.benchmarks.service import FOLDER
from tests.benchmarks.squad_worker import work
from tests.support.board import at_once
from tests.support.server import Server

WORKERS = 32
TASKS = 2000
KILL_EVERY_SECONDS = 1
BATCH = 1000

_BARE_CLAIM = """
UPDATE squads_task SET status = 'claimed', lease_expires_at = now() + interval '1 hour'
WHERE id = (SELECT id FROM squads_task
            WHERE memory_id = %s AND status = 'open' AND blocked_by = '{}'
            ORDER BY priority, id LIMIT 1 FOR UPDATE SKIP LOCKED)
"""


def run():
    shutil.rmtree(FOLDER / "squad", ignore_errors=True)
    with (
        Server(FOLDER / "squad", AWARENESS_RATE_LIMIT=10**9) as server,
        server.another_web_process() as second,
    ):
        owner, urls = server.first_account(), [server.url, second]
        rows = [_bare_claims(owner.new_memory(), server), _claims(owner.new_memory(), urls)]
        row, faults = _under_fire(owner.new_memory(), urls, server.folder / "told.txt")
        table("Claims by 32 workers", [*rows, row])
        table("The event log of the last", [faults])
        table("Reading the board", _reading(owner))


def _row(name, seconds, times):
    p50, p95 = np.nanpercentile(times, [50, 95])
    rate = f"{len(times) / seconds:.0f}"
    return {"Run": name, "Claims a second": rate, "p50 ms": f"{p50:.1f}", "p95 ms": f"{p95:.1f}"}


def _post(memory, tasks):
    starts = range(0, len(tasks), BATCH)
    return [
        x for start in track(starts, "Posting") for x in memory.post_tasks(tasks[start:][:BATCH])
    ]


def _drain(name, memory, claimers):
    """Each claimer returns whether it got a task."""
    _post(memory, [f"Task {n}" for n in range(TASKS)])

    def claim_all(claim):
        times, start = [], time.perf_counter()
        while claim():
            times.append(1000 * (time.perf_counter() - start))
            start = time.perf_counter()
        return times

    start = time.perf_counter()
    times = [*itertools.chain(*at_once([partial(claim_all, each) for each in claimers]))]
    assert len(times) == TASKS
    return _row(name, time.perf_counter() - start, times)


def _bare_claims(memory, server):
    url = DataFolder(server.data).database_url
    connections = [psycopg.connect(url, autocommit=True) for _ in range(WORKERS)]
    claimers = [
        lambda x=x: x.execute(_BARE_CLAIM, [memory.memory_id]).rowcount for x in connections
    ]
    row = _drain("The bare SQL update, as the limit", memory, claimers)
    for connection in connections:
        connection.close()
    return row


def _claims(memory, urls):
    path = f"/api/v1/memories/{memory.memory_id}/insights/action-items/claim"
    clients = [Client(urls[n % 2], memory.key) for n in range(WORKERS)]
    return _drain(
        "Claims alone, over HTTP",
        memory,
        [lambda x=x: x.send("POST", path, {})["claimed"] for x in clients],
    )


def _under_fire(memory, urls, told_path):
    chance, ids, needs = random.Random(5), [], {}
    for start in range(0, TASKS, 100):
        earlier = [*ids[-200:], *map(str, range(start, start + 100))]
        tasks = [
            {
                "ref": str(n),
                "title": f"Port module {n} to the new storage layer",
                "priority": chance.choice(["high", "medium", "low"]),
                "depends_on": chance.sample(
                    earlier[: n - start - 100], min(n, chance.randrange(4))
                ),
            }
            for n in range(start, start + 100)
        ]
        ids += memory.post_tasks(tasks)
        for task in tasks:
            needs[ids[int(task["ref"])]] = [
                ids[int(x)] if x.isdigit() else x for x in task["depends_on"]
            ]

    keys = [memory.call("POST", "/apikeys", {})["api_key"] for _ in range(WORKERS)]
    names = itertools.count()

    def hire(n):
        arguments = urls[n % 2], keys[n], memory.memory_id, f"worker-{next(names)}", told_path
        process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
        process.start()
        return process

    start, kills = time.perf_counter(), 0
    workers = [hire(n) for n in range(WORKERS)]
    try:
        while (totals := memory.board("limit=1")["totals"])["done"] < TASKS:
            # Three kills on one task block it, and then a lead reopens it.
            for task in memory.board("status=blocked")["action_items"] if totals["blocked"] else []:
                memory.move(task["id"], "open")
            time.sleep(KILL_EVERY_SECONDS)
            assert all(each.is_alive() for each in workers), "A worker was refused."
            victim = chance.randrange(WORKERS)
            workers[victim].kill()
            workers[victim] = hire(victim)
            if (kills := kills + 1) % 10 == 0:
                note(f"Done: {totals['done']} of {TASKS}")
    finally:
        for each in workers:
            each.kill()
    seconds = time.perf_counter() - start

    entries = whole_log(memory)
    told = [line.split() for line in told_path.read_text().splitlines()]
    claims = [line for line in told if line[0] == "claimed"]
    # What the workers were told is a witness of its own, should the log itself be wrong.
    twice = Counter((what, task, n if what == "claimed" else "") for what, task, n, _ in told)
    faults = audit(entries, needs)
    faults["Held twice"] += sum(n > 1 for (what, *_), n in twice.items() if what != "conflict")
    assert not any(faults.values()), faults
    actions = Counter(entry["action"] for entry in entries)
    counts = {
        "Tasks": TASKS,
        "Dependencies": sum(map(len, needs.values())),
        "Workers killed": kills,
    }
    name = "With briefings, finishes, dependencies and kills"
    return _row(name, seconds, [float(x[3]) for x in claims]), {
        **counts,
        "Lapses": actions["lapsed"],
        "Given back": actions["handed_off"],
        **faults,
    }


def _reading(owner):
    boards = []
    for finished in (100_000, 1000):
        memory = owner.new_memory()
        past = [{"title": f"Old task {n}", "status": "done"} for n in range(finished)]
        _post(memory, [*past, *(f"Task {n}" for n in range(100))])
        boards.append(f"/api/v1/memories/{memory.memory_id}/insights/action-items?")
    client, rows = Client(owner.url, owner.key), []
    for name, query in {"the default page": "", "20 open tasks": "status=open&limit=20"}.items():
        reads = [
            timed(partial(client.send, "GET"), [x + query for x in boards]) for _ in range(100)
        ]
        label = f"p50 ms for {name}, with 100,000 finished"
        many, few = np.median(reads, axis=0)
        rows.append(ratio_row(label, many, "1,000 finished", few))
    return rows
