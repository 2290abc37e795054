"""What workers report: their runs of tasks, and that they are alive."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from awareness.core.tenancy import TenantForeignKey
from memories.models import CascadingRow, DerivedRow
from squads.models.board import Task


class TaskRun(DerivedRow):
    """What a worker did under one claim. The board's log says when it began and how it ended."""

    task = TenantForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    # Which of the task's claims, from 1, and the token that may still add to it.
    claim = models.IntegerField()
    claim_digest = models.CharField(max_length=64, default="")

    agent = models.TextField(default="")
    machine = models.TextField(default="")
    branch = models.TextField(default="")
    commit = models.TextField(default="")
    merge_commit = models.TextField(default="")
    # Its worker merges what is approved.
    merges = models.BooleanField(default=False)
    commits = ArrayField(models.TextField(), default=list)
    files = ArrayField(models.TextField(), default=list)
    # The check's command, whether it passed, and its output.
    last_check = models.JSONField(default=dict)
    attempts = models.IntegerField(default=0)
    answer = models.TextField(default="")
    denied = ArrayField(models.TextField(), default=list)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(default=0)

    log = models.TextField(default="")
    # In characters: how many its worker has sent, and how many have left the start of `log`.
    log_received = models.BigIntegerField(default=0)
    log_dropped = models.BigIntegerField(default=0)
    # The bytes of its log and its answer, which count as stored text.
    size = models.IntegerField(default=0)
    # Its words were deleted, so a late report stores none.
    forgotten = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "task", "claim"], name="task_run_of_memory"),
            GinIndex(fields=["files"], condition=~models.Q(files=[]), name="task_run_files"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["task", "claim", "workspace"], name="one_run_per_claim")
        ]


class Worker(CascadingRow):
    """A process that takes tasks, under one role or several."""

    # Chosen by the process.
    process_id = models.UUIDField()
    roles = ArrayField(models.TextField(), default=list)
    acts_as = models.TextField(default="")
    agent = models.TextField(default="")
    machine = models.TextField(default="")
    merges = models.BooleanField(default=False)
    only_from = ArrayField(models.UUIDField(), default=list)
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "process_id", "workspace"], name="one_worker_per_process"
            )
        ]
