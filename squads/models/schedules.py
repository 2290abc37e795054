"""Schedules, and their runs."""

from django.db import models
from django.db.models import Q

from awareness.core.limits import LABEL_CHARS
from awareness.core.tenancy import TenantForeignKey
from memories.models import CascadingRow, DerivedRow, Edited
from squads.models.board import Task


class Schedule(DerivedRow, Edited):
    """Puts a task on the board when it is due, on behalf of whoever saved it last."""

    name = models.CharField(max_length=LABEL_CHARS)
    title = models.TextField()
    detail = models.TextField(default="")
    priority = models.SmallIntegerField(choices=Task.Priority, default=Task.Priority.MEDIUM)
    timeout_seconds = models.IntegerField(default=600)
    # It has a cron expression or, to run once, a time.
    cron = models.TextField(default="")
    run_at = models.DateTimeField(null=True)
    timezone = models.TextField(default="UTC")
    paused = models.BooleanField(default=False)
    # Why the server paused it.
    reason = models.TextField(default="")
    member_id = models.UUIDField()
    next_run_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "name", "workspace"], name="one_schedule_per_name"
            )
        ]


class Run(CascadingRow):
    class Outcome(models.TextChoices):
        # Its task is on the board.
        POSTED = "posted"
        # The task of the run before it was unfinished.
        SKIPPED = "skipped"
        REFUSED = "refused"
        DONE = "done"
        FAILED = "failed"
        DELETED = "deleted"

    schedule = TenantForeignKey(Schedule, models.CASCADE, related_name="+", db_index=False)
    due_at = models.DateTimeField()
    outcome = models.CharField(max_length=8, choices=Outcome)
    task_id = models.UUIDField(null=True)
    flagged = models.BooleanField(default=False)

    # Only on runs that were read through `outcomes.with_outcomes`.
    task_status: str | None
    outcome_now: str

    class Meta:
        indexes = [
            models.Index(fields=["memory"], condition=Q(outcome="posted"), name="run_unsettled"),
            models.Index(fields=["memory"], name="run_of_memory"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["schedule", "due_at", "workspace"], name="one_run_when_due"
            )
        ]
