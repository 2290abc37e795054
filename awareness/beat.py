"""Beat's scheduler, for machines whose clocks jump or disagree."""

import json
from contextlib import suppress
from typing import Any

from celery.beat import ScheduleEntry, Scheduler

from awareness.celery import show_pulse
from awareness.core.redis import RedisDown, redis_client

_MESSAGES_READ = 200


class SweepScheduler(Scheduler):
    """Every job is a sweep that can run at any time, so it needs no file of past runs."""

    def tick(self, *arguments: Any, **options: Any) -> Any:
        now = self.app.now()
        for entry in self.schedule.values():
            # The clock was set back, and Celery would wait for it to come round again.
            if entry.last_run_at and entry.last_run_at > now:
                entry.last_run_at, self._heap = now, None
        return super().tick(*arguments, **options)

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        """Jobs must not pile up while no worker runs.

        Celery's `expires` would do, but it compares beat's clock with the worker's.
        """
        with suppress(RedisDown):
            if entry.task in self._waiting_jobs():
                show_pulse()
            else:
                super().apply_entry(entry, producer)

    def _waiting_jobs(self) -> set[str]:
        with redis_client() as redis:
            messages = redis.lrange(self.app.conf.task_default_queue, 0, _MESSAGES_READ)
        names = set()
        for message in messages:
            with suppress(ValueError, KeyError, TypeError):
                names.add(json.loads(message)["headers"]["task"])
        return names
