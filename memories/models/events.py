"""Memories, and the record of what happened in them."""

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.fields.json import KT
from django.db.models.functions import Left, Upper
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.tenancy import TenantForeignKey, TenantModel
from memories.handle import MemoryHandle


class Memory(MemoryHandle, TenantModel):
    """One project: the unit of search, and of a key's scope."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    external_id = models.CharField(max_length=LABEL_CHARS, default="")
    name = models.CharField(max_length=LABEL_CHARS)
    description = models.TextField(default="")
    custom_type = models.CharField(max_length=LABEL_CHARS, default="universal")
    config = models.JSONField(default=dict)
    redact_secrets = models.BooleanField(default=True)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    # Whose personal memory it is, if it is no project's. It must be erased when they are removed.
    member = TenantForeignKey(
        "accounts.Member", models.DO_NOTHING, null=True, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    # When it last had its nightly upkeep.
    tended_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "memories"
        constraints = [
            # What other tables' foreign keys point to.
            models.UniqueConstraint(fields=["workspace", "id"], name="id_of_memory_in_workspace"),
            models.UniqueConstraint(
                fields=["workspace", "external_id"],
                condition=~Q(external_id=""),
                name="one_memory_per_external_id",
            ),
            models.UniqueConstraint(fields=["member", "workspace"], name="one_memory_per_member"),
        ]

    @property
    def is_personal(self) -> bool:
        return self.member_id is not None


class MemoryRow(TenantModel):
    """These tables are always reached by memory, through an index that each declares."""

    workspace = models.ForeignKey(
        "accounts.Workspace",
        models.DO_NOTHING,
        related_name="+",
        db_index=False,
        db_constraint=False,
    )
    # With no constraint, for the tables that grow large. The memory's lock guards them.
    memory = TenantForeignKey(
        Memory, models.CASCADE, related_name="+", db_index=False, db_constraint=False
    )

    class Meta:
        abstract = True

    @property
    def home(self) -> Memory:
        """Its memory's handle, with none of the memory's own fields."""
        return Memory(workspace_id=self.workspace_id, id=self.memory_id)


class CascadingRow(MemoryRow):
    """Postgres deletes these rows with their memory, and refuses one whose memory is gone."""

    memory = TenantForeignKey(Memory, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        abstract = True


class Thread(MemoryRow):
    """An ordered group of events: a session, or one event that has none."""

    key = models.TextField()
    # Passages ever added, which is the position of the next.
    passages = models.IntegerField()
    length = models.BigIntegerField()
    # When the newest event of a session happened. Null for a thread that is no session.
    last_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["memory", "-last_at", "key"],
                condition=Q(last_at__isnull=False),
                name="thread_newest",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "key", "workspace"], name="one_thread_per_key"
            )
        ]


class Scope(models.TextChoices):
    TIMELINE = "timeline"
    KNOWLEDGE = "knowledge"
    INSIGHT = "insight_summary"


class Kind(models.TextChoices):
    """All but the first mirror a card or a skill for search; see knowledge/mirror.py."""

    EVENT = "event"
    CARD = "card"
    RISK = "risk"
    FLAG = "flag"
    SKILL = "skill"


CARD_KINDS = (Kind.CARD, Kind.RISK, Kind.FLAG)
CHECKPOINT = "context_checkpoint"
# A key of a checkpoint's metadata: the ids of the cards and tasks that it quotes.
DRAWN_FROM = "drawn_from"
# With an event's id, the external id of its brief, by which the brief follows it.
BRIEF_OF = "brief-of:"
# What an agent's host wrote of a conversation when it compacted it.
HOST_SUMMARY = "compaction_summary"
# The type and the source of the event of an imported commit.
COMMIT, GIT = "commit", "git"
# The category of a card that is searched section by section.
PAGE = "page"
# What a journal entry's topic is matched by. Metadata can be longer than an index's row.
FOLDED_TOPIC = Upper(Left(KT("metadata__topic"), LABEL_CHARS + 1))


class Event(MemoryRow):
    """What happened, verbatim apart from redaction, with its own time."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    thread = TenantForeignKey(Thread, models.DO_NOTHING, related_name="+", db_constraint=False)
    kind = models.CharField(max_length=8, choices=Kind, default=Kind.EVENT)
    external_id = models.CharField(max_length=LABEL_CHARS, default="")
    # What a repeat of this event would share with it; see repeats.py.
    identity = models.UUIDField()
    # Among the events of one identity. Null where repeats are wanted.
    occurrence = models.IntegerField(null=True)

    content = models.TextField()
    size = models.IntegerField()
    title = models.TextField(default="")
    tags = ArrayField(models.TextField(), default=list)
    metadata = models.JSONField(default=dict)
    scope = models.CharField(max_length=16, choices=Scope, default=Scope.TIMELINE)
    event_type = models.TextField(default="")
    source = models.TextField(default="")
    actor = models.TextField(default="")
    agent_role = models.TextField(default="")
    session_id = models.CharField(max_length=LABEL_CHARS, default="")
    # The client's name for its end user. It filters, and a key can be bound to it.
    user_id = models.CharField(max_length=LABEL_CHARS, default="")

    # What it changed or is about, relative to the project, and what was checked out then.
    files = ArrayField(models.TextField(), default=list, db_default=[])
    commit = models.TextField(default="", db_default="")
    branch = models.TextField(default="", db_default="")
    # Only the mirror of a card has any; see core/marks.py.
    citations = models.JSONField(null=True)

    key_id = models.UUIDField(null=True)
    occurred_at = models.DateTimeField()
    time_supplied = models.BooleanField()
    recorded_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    # False where a card says the same and is searched in its place, or it was withdrawn.
    indexed = models.BooleanField(default=True, db_default=True)
    # The card that speaks in its place, once a card drawn from it has changed or been retired.
    outdated_by = models.UUIDField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "kind", "occurred_at", "id"], name="event_timeline"),
            models.Index(
                fields=["memory", "occurred_at", "id"],
                condition=Q(event_type=CHECKPOINT),
                name="event_checkpoint",
            ),
            models.Index(fields=["memory", "session_id", "occurred_at"], name="event_session"),
            models.Index(
                fields=["memory", "occurred_at", "id"],
                condition=Q(metadata__has_key="topic"),
                name="event_journal",
            ),
            models.Index(
                F("memory"),
                FOLDED_TOPIC,
                F("occurred_at"),
                F("id"),
                condition=Q(metadata__has_key="topic"),
                name="event_topic",
            ),
            models.Index(
                fields=["memory", "occurred_at"],
                condition=Q(event_type=COMMIT, source=GIT),
                name="event_commit",
            ),
            GinIndex(fields=["files"], condition=~Q(files=[]), name="event_files"),
            # A captured turn has none of these, so a filter on one reads only the few that do.
            models.Index(
                fields=["memory", "scope", "agent_role", "user_id"],
                condition=~Q(tags=[], scope=Scope.TIMELINE.value, agent_role="", user_id=""),
                name="event_labelled",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "external_id", "user_id", "workspace"],
                condition=~Q(external_id=""),
                name="one_event_per_external_id",
            ),
            models.UniqueConstraint(
                fields=["identity", "occurrence", "workspace"], name="one_event_per_occurrence"
            ),
        ]


class Tombstone(MemoryRow):
    """What is left of anything deleted: enough to refuse it when it is imported again."""

    id = models.UUIDField(primary_key=True)
    # Null for an event with no external id and no time of its own: it can be said again.
    identity = models.UUIDField(null=True)
    deleted_at = models.DateTimeField()
    # It may have been an end user's. Version 0.1.0 left the user out of every identity.
    of_user = models.BooleanField(default=False, db_default=True)

    class Meta:
        indexes = [models.Index(fields=["memory", "identity"], name="tombstone_identity")]


class DayCount(MemoryRow):
    """A share of one day's events. Writers add to different stripes, so that few wait."""

    day = models.DateField()
    stripe = models.SmallIntegerField()
    events = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "day", "stripe", "workspace"], name="one_count_per_stripe"
            )
        ]


class Purge(MemoryRow):
    """One step of a large deletion, which the worker has still to take; see events/purging.py."""

    # Deleted events that are still in the search index. Null stands for a deleted memory.
    events = ArrayField(models.UUIDField(), null=True)

    class Meta:
        indexes = [models.Index(fields=["memory"], name="purge_of_memory")]
