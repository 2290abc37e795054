"""Tasks, the board that holds them, and its log."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils import timezone

from awareness.core.limits import LABEL_CHARS
from memories.models import CascadingRow, DerivedRow
from squads.board import transitions

# Unfinished tasks by priority and age, then the finished, the latest first.
BOARD_ORDER = ("-finished_at", "priority", "id")
NEEDS_A_PERSON = Q(status__in=[*transitions.TROUBLE]) & ~Q(stage__in=[*transitions.SETTLED])
# Unmerged work, reviews and questions, then what has no stage. Of each, the latest first.
ORDER_OF_NEED = ("-stage", "-updated_at", "id")
HAS_DEPENDENCIES = ~Q(depends_on=[])


def _stage() -> "models.CharField[str, str]":
    stored = [(x.value, x.label) for x in transitions.Stage if not x.rules.is_derived]
    return models.CharField(max_length=16, choices=stored, blank=True, default="", db_default="")


class Task(DerivedRow):
    Status = transitions.Status

    class Priority(models.IntegerChoices):
        HIGH = 1, "high"
        MEDIUM = 2, "medium"
        LOW = 3, "low"

    UNDER_WAY, FINISHED = transitions.UNDER_WAY, transitions.FINISHED

    title = models.TextField()
    detail = models.TextField(default="")
    context = models.TextField(default="")
    estimated_effort = models.TextField(default="")
    priority = models.SmallIntegerField(choices=Priority, default=Priority.MEDIUM)
    # Stored for the clients that send it. It grants and hides nothing.
    visibility = models.TextField(default="")
    # How long a worker lets its agent run. With 0, that is up to the worker.
    timeout_seconds = models.IntegerField(default=0)
    # Its work counts as done only once somebody else has approved it.
    review = models.BooleanField(default=False, db_default=False)
    # The only role that may take it.
    for_role = models.TextField(default="", db_default="")
    # Globs. It is not under way together with another task that may touch the same path.
    touches = ArrayField(models.TextField(), default=list, db_default=[])
    # Rises with each edit, but not with a move.
    version = models.IntegerField(default=1)
    # The keys and members that have changed what the task asks for.
    editor_ids = ArrayField(models.UUIDField(), default=list)

    depends_on = ArrayField(models.UUIDField(), default=list)
    # Those of them that are not done. Kept here, so that a claim reads this row alone.
    blocked_by = ArrayField(models.UUIDField(), default=list)

    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    # Never a derived one: see `current_stage`.
    stage = _stage()
    # Its work is accepted, and only needs merging.
    awaits_merge = models.BooleanField(default=False, db_default=False)
    # The role that last took it from `open`, and its key or, for a person, its member.
    holder_role = models.TextField(default="")
    holder_id = models.UUIDField(null=True)
    claim_digest = models.CharField(max_length=64, default="")
    claims = models.IntegerField(default=0)
    lease_seconds = models.IntegerField(default=0)
    lease_expires_at = models.DateTimeField(null=True)
    lapses = models.SmallIntegerField(default=0)

    handoff = models.JSONField(default=dict)
    result = models.TextField(default="")
    # Why it has its present status.
    reason = models.TextField(default="")
    verified_by = models.TextField(default="")
    # Where its work is, from the latest run that said so.
    branch = models.TextField(default="", db_default="")
    commit = models.TextField(default="", db_default="")
    updated_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["memory", *BOARD_ORDER], name="task_order"),
            models.Index(fields=["memory", "status", *BOARD_ORDER], name="task_column"),
            models.Index(
                fields=["memory", "priority", "id"],
                condition=Q(status=transitions.Status.OPEN, blocked_by=[]),
                name="task_ready",
            ),
            models.Index(
                fields=["memory", "lease_expires_at"],
                condition=Q(lease_expires_at__isnull=False),
                name="task_lease",
            ),
            GinIndex(fields=["depends_on"], fastupdate=False, name="task_dependents"),
            models.Index(
                fields=["memory", *ORDER_OF_NEED], condition=NEEDS_A_PERSON, name="task_need"
            ),
            models.Index(
                fields=["memory", *BOARD_ORDER], condition=HAS_DEPENDENCIES, name="task_dependent"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(lease_expires_at=None) | Q(status__in=[*transitions.UNDER_WAY]),
                name="lease_only_under_way",
            )
        ]

    @property
    def ready(self) -> bool:
        return self.status == self.Status.OPEN and not self.blocked_by

    @property
    def needs_a_person(self) -> bool:
        return self.status in transitions.TROUBLE and self.stage not in transitions.SETTLED

    @property
    def current_stage(self) -> str:
        if self.status != self.Status.OPEN:
            return self.stage
        if self.blocked_by:
            return transitions.Stage.WAITING
        return transitions.Stage.MERGEABLE if self.awaits_merge else ""


class Board(CascadingRow):
    """One for each memory that has had a task. Its row is the board's lock."""

    last_entry = models.BigIntegerField()
    # The last entry that left a task ready to claim.
    last_ready = models.BigIntegerField()
    # By status, so that a total costs the same on any board.
    totals = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["memory", "workspace"], name="one_board_per_memory")
        ]


class Entry(CascadingRow):
    """One change to a task. It outlives the task, without its words, so the log has no gap."""

    Action = transitions.Action

    # From 1, in the order of commits. A sequence would let a later number be seen first.
    number = models.BigIntegerField()
    task_id = models.UUIDField()
    action = models.CharField(max_length=16, choices=Action)
    # The task's status and stage, and how many times it had been claimed, after the change.
    status = models.CharField(max_length=16, choices=Task.Status)
    stage = _stage()
    claim = models.IntegerField()
    agent_role = models.TextField(default="")
    actor_id = models.UUIDField(null=True)
    details = models.JSONField(default=dict)
    # The event that it was recorded as, and the one that it was drawn from.
    note_id = models.UUIDField(null=True)
    source_event_id = models.UUIDField(null=True)
    # Of whoever said the words in its details.
    session_id = models.CharField(max_length=LABEL_CHARS, default="", db_default="")
    user_id = models.CharField(max_length=LABEL_CHARS, default="", db_default="")
    created_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=["task_id", "number"], name="entry_of_task"),
            *(
                models.Index(
                    fields=[name], condition=Q(**{f"{name}__isnull": False}), name=f"entry_{name}"
                )
                for name in ("note_id", "source_event_id")
            ),
            # Every claim asks whether its task was reopened or commented on.
            models.Index(
                fields=["memory", "task_id", "number"],
                condition=Q(action__in=[*transitions.FOR_THE_NEXT_HOLDER]),
                name="entry_for_next_holder",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "number", "workspace"], name="one_entry_per_number"
            )
        ]
