from django.db import models
from django.db.models import ExpressionWrapper, Q
from django.utils import timezone

from memories.models import DerivedRow


class Task(DerivedRow):
    class Status(models.TextChoices):
        OPEN = "open"
        CLAIMED = "claimed"
        DOING = "doing"
        BLOCKED = "blocked"
        DONE = "done"
        FAILED = "failed"

    class Priority(models.IntegerChoices):
        HIGH = 1, "high"
        MEDIUM = 2, "medium"
        LOW = 3, "low"

    title = models.TextField()
    detail = models.TextField(default="")
    context = models.TextField(default="")
    estimated_effort = models.TextField(default="")
    priority = models.SmallIntegerField(choices=Priority, default=Priority.MEDIUM)
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    finished = models.GeneratedField(
        expression=ExpressionWrapper(Q(status__in=["done", "failed"]), models.BooleanField()),
        output_field=models.BooleanField(),
        db_persist=True,
    )
    # The role that last took it from `open`.
    holder_role = models.TextField(default="")
    result = models.TextField(default="")
    # The event that the result was drawn from, with which it is forgotten.
    result_event_id = models.UUIDField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["memory", "finished", "priority", "id"], name="task_board")]
