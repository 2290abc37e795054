"""Give each kind of job a thread of its own, so that no long job keeps another kind waiting.

Whatever pool the worker was started with only hands jobs over, and is never full. Every job is a
sweep that asks Postgres what is to be done, so one that is waiting stands for any that follow it.
"""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from celery import Task
from django.db import Error, OperationalError, connection

logger = logging.getLogger(__name__)


class _Lane:
    def __init__(self, name: str) -> None:
        self.thread = ThreadPoolExecutor(1, name)
        self.one_is_waiting = threading.Lock()


_lanes: dict[str, _Lane] = {}


class Job(Task):
    def __call__(self) -> None:
        if self.request.called_directly:
            self.run()
        elif self.request.is_eager:
            self._run_and_report()
        else:
            lane = _lanes.get(self.name) or _lanes.setdefault(self.name, _Lane(self.name))
            if lane.one_is_waiting.acquire(blocking=False):
                lane.thread.submit(self._run_in, lane)

    def _run_in(self, lane: _Lane) -> None:
        lane.one_is_waiting.release()
        with closing(connection):
            self._run_and_report()

    def _run_and_report(self) -> None:
        try:
            self.run()
        except Exception as error:
            note_failure(self.name, error)


def note_failure(name: str, error: Exception) -> None:
    # Celery loads this module before Django has loaded its models.
    from awareness.core import failed_jobs

    if isinstance(error, OperationalError):
        logger.warning("The job %s lost Postgres, and will come round again.", name)
    else:
        logger.error("The job %s failed.", name, exc_info=error)
    # The database may be what failed.
    with suppress(Error):
        failed_jobs.note_failure(name, error)


def finish_those_begun() -> None:
    for lane in _lanes.values():
        lane.thread.shutdown(wait=False, cancel_futures=True)
    while _lanes:
        _lanes.popitem()[1].thread.shutdown()
