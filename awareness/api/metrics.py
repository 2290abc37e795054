"""Prometheus's metrics, for whoever holds the operator's token."""

import contextlib
from collections.abc import Iterator

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from awareness.core import failed_jobs
from awareness.core.errors import NotFound, Unauthenticated
from awareness.core.metrics import counted
from awareness.core.models import FailedJob
from awareness.core.redis import RedisDown
from awareness.protocol.requests import header
from memories.embedding import queue
from memories.health import check_health


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise NotFound("Metrics are off. Set AWARENESS_METRICS_TOKEN.")
    expected = f"Bearer {settings.METRICS_TOKEN}"
    if not constant_time_compare(header(request, "Authorization"), expected):
        raise Unauthenticated("Send AWARENESS_METRICS_TOKEN, as `Authorization: Bearer …`.")
    return HttpResponse(generate_latest(_Service()), content_type=CONTENT_TYPE_LATEST)


class _Service:
    def collect(self) -> Iterator[Metric]:
        yield from counted()
        up = GaugeMetricFamily("awareness_up", "Whether each part works.", labels=["part"])
        for part, works in vars(check_health()).items():
            up.add_metric([part], works)
        yield up
        # An outage leaves these out, and shows in `awareness_up`.
        for name, meaning, read in (
            ("embedding_backlog", "Passages that wait for a vector.", queue.waiting().count),
            ("failing_passages", "Passages that could not be embedded.", queue.refused().count),
            ("failed_jobs", "Jobs that the console lists as failed.", FailedJob.objects.count),
            ("queued_jobs", "Messages that wait for a worker.", failed_jobs.queue_depth),
        ):
            with contextlib.suppress(Error, RedisDown):
                yield GaugeMetricFamily(f"awareness_{name}", meaning, read())
