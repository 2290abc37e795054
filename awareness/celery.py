"""The Celery application: `celery -A awareness.celery worker`, and likewise `beat`."""

import gc
import os
import sys
import time
from pathlib import Path
from typing import Any

from celery import Celery
from celery.signals import (
    after_task_publish,
    task_postrun,
    worker_process_shutdown,
    worker_shutdown,
)
from kombu.transport.virtual import Channel

from awareness.core import lanes, shutdown
from awareness.runtime import environment

COLLECT_EVERY_SECONDS = 20
_next_collection = 0.0

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")

_import_path = sys.path[:]
app = Celery("awareness", task_cls=lanes.Job)
# Celery puts the working folder first, where a project's own `billing` would hide ours. It does
# not do so again while the folder is anywhere on the path.
sys.path[:] = [*_import_path, str(Path.cwd())]
app.config_from_object("django.conf:settings", namespace="CELERY")
# Here a task is what stands on a board. The jobs keep the names under which they were released.
app.autodiscover_tasks(related_name="jobs")
# Web threads look for the default application, not the current one.
app.set_default()
# A message is only a wake-up, so none is put back when a connection closes. Trying to, when
# Redis has just gone, crashes the worker.
Channel.do_restore = False


@task_postrun.connect
def show_heartbeat(sender: Any, **_: object) -> None:
    """A periodic job has been handed over, which vouches for beat as well as for the worker."""
    from memories.health import report_worker_alive

    if sender.name in app.conf.beat_schedule:
        report_worker_alive()


@worker_shutdown.connect
@worker_process_shutdown.connect
def finish_jobs(**_: object) -> None:
    shutdown.begun.set()
    lanes.finish_those_begun()


@task_postrun.connect
@after_task_publish.connect
def show_pulse(**_: object) -> None:
    """A worker or beat has no port. Its health check looks at the age of this file."""
    if path := environment.text("PULSE_FILE"):
        Path(path).touch()


@task_postrun.connect
def free_cycles(**_: object) -> None:
    """Failed jobs and HTTP replies leave a few large cycles. Python waits for many small ones."""
    global _next_collection
    if time.monotonic() > _next_collection:
        _next_collection = time.monotonic() + COLLECT_EVERY_SECONDS
        gc.collect()
