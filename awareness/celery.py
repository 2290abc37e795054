"""The Celery application: `celery -A awareness.celery worker`, and likewise `beat`."""

import contextlib
import os
from typing import Any

from celery import Celery
from celery.signals import task_failure
from django.db import Error

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "awareness.settings")

app = Celery("awareness")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
# Web threads look for the default application, not the current one.
app.set_default()


@task_failure.connect
def note_failure(sender: Any, exception: BaseException, **_: object) -> None:
    from awareness.core import jobs

    # The database may be what failed. The log has it either way.
    with contextlib.suppress(Error):
        jobs.note_failure(sender.name, exception)
