"""`make soak`: the faults of the tests, in a random order, for as long as you like."""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter

import django
import numpy as np

from tests.benchmarks.report import hardware, note, table
from tests.benchmarks.sizes import Sizes
from tests.faults.faults import Faults
from tests.faults.reckoning import reckon
from tests.faults.workload import Workload
from tests.support.cluster import Cluster
from tests.support.endpoint import Endpoint

TENANTS = 50
AGENTS = 16
QUICK_SECONDS = 1
# No fault ends these, so a leak would show in them.
SURVIVORS = ("web-2", "worker-2", "beat")


def soak(cluster, endpoint, minutes, seed):
    chance, suffered = random.Random(seed), Counter()
    accounts, end = cluster.new_accounts(TENANTS), time.monotonic() + 60 * minutes
    with Workload(accounts, AGENTS, seed, pause=0.2) as load, Sizes(cluster, SURVIVORS) as sizes:
        faults = Faults(cluster, endpoint, load, enough=60)
        faults.recover()
        while time.monotonic() < end:
            for fault in chance.sample(faults.all, len(faults.all)):
                note(fault.__name__)
                fault()
                faults.recover()
                suffered[fault.__name__.replace("_", " ").capitalize()] += 1
    done, wrong = reckon(cluster, load.tenants)
    table("Faults", [dict(suffered)])
    table("What the agents did, and what went wrong", [done | wrong])
    table("Refusals", [_refusals(*each) for each in load.refusal_seconds.items()])
    table("Memory", sizes.rows())
    quick = np.percentile(load.refusal_seconds["Postgres is dead"], 95) < QUICK_SECONDS
    return not any(wrong.values()) and sizes.are_flat() and quick


def _refusals(phase, seconds):
    p50, p95, worst = (f"{1000 * each:.0f}" for each in np.percentile(seconds, [50, 95, 100]))
    return {"While": phase, "503s": len(seconds), "p50 ms": p50, "p95 ms": p95, "Worst": worst}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from memories.embedding import loader

    folder = tempfile.mkdtemp(prefix="awareness-soak-")
    print(f"Seed {options.seed}, on {hardware()}. The logs stay in {folder}.")
    loader.ensure_downloaded()
    with Endpoint(loader.open_embedder()) as endpoint, Cluster(folder, **endpoint.settings) as run:
        sys.exit(not soak(run, endpoint, options.minutes, options.seed))
