"""A long job keeps no other kind waiting, however few threads the worker's pool has."""

import threading
from collections import Counter
from types import SimpleNamespace

from celery.app.trace import build_tracer
from celery.fixups.django import DjangoWorkerFixup
from django.conf import settings
from django.db import connection

from awareness.celery import app
from awareness.core import lanes
from memories.health import has_worker
from tests.support.server import eventually

CLOCK = ("squads.tasks.fire_schedules", "squads.tasks.end_lapsed_leases")


def test_the_clock_goes_on_while_every_other_job_hangs(clean, monkeypatch):
    runs, over = Counter(), threading.Event()

    def deliver(name):
        """What a worker's pool does with a message."""
        build_tracer(name, app.tasks[name], app=app)("id", (), {}, {})

    def body_of(name):
        return lambda: runs.update([name]) or name in CLOCK or over.wait()

    app.loader.import_default_modules()
    for name in settings.CELERY_BEAT_SCHEDULE:
        monkeypatch.setattr(app.tasks[name], "run", body_of(name))
    long_jobs = settings.CELERY_BEAT_SCHEDULE.keys() - set(CLOCK)
    try:
        for tick in range(1, 5):
            for name in settings.CELERY_BEAT_SCHEDULE:
                deliver(name)
            expected = dict.fromkeys(long_jobs, 1) | dict.fromkeys(CLOCK, tick)
            eventually(lambda expected=expected: runs == expected)
        assert has_worker()
        over.set()
        # All that came meanwhile are served by one more run.
        eventually(lambda: runs == expected | dict.fromkeys(long_jobs, 2))
    finally:
        over.set()
        lanes.finish_those_begun()


def test_a_prefork_worker_leaves_the_pool_open_for_the_jobs_that_are_running(db):
    fixup, pool = DjangoWorkerFixup(app), connection.pool
    fixup.worker = SimpleNamespace(pool_cls="prefork")
    fixup.close_database()
    assert not pool.closed
