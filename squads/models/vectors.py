"""What is worked out for a task ahead of its claim."""

from django.db import models
from django.db.models import Q

from awareness.core.tenancy import TenantForeignKey
from memories.models import CascadingRow
from squads.models.board import Task


class TaskVector(CascadingRow):
    """The embedding with which the briefing of an open task will search."""

    task = TenantForeignKey(Task, models.CASCADE, related_name="+", db_index=False)
    # Both are empty until the worker has filled them in.
    model = models.TextField(default="")
    text = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["memory", "task"], name="task_vector_of_memory"),
            models.Index(fields=["id"], condition=Q(model=""), name="task_vector_empty"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["task", "workspace"], name="one_vector_per_task")
        ]
