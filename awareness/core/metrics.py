"""What a web process counts for Prometheus. No label names a tenant."""

import os
from collections.abc import Iterable
from pathlib import Path

import psutil
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, multiprocess
from prometheus_client.metrics_core import Metric

# Where processes that share a port keep their counts, so that any of them can report the sum.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

REQUESTS = Counter("awareness_requests", "Requests answered.", ["route", "method", "status"])
DURATION = Histogram(
    "awareness_request_seconds",
    "From a request's arrival to its first answer, with its time in the queue.",
    ["route"],
    buckets=_SECONDS,
)
QUEUED = Gauge("awareness_queued_requests", "Waiting for a thread.", multiprocess_mode="livesum")
HELD = Gauge("awareness_held_clients", "Open streams and long polls.", multiprocess_mode="livesum")


def counted() -> Iterable[Metric]:
    if not (folder := os.environ.get(SHARED_FOLDER)):
        return REGISTRY.collect()
    for file in Path(folder).glob("gauge_livesum_*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return registry.collect()
