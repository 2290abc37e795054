"""What agents and people curate: cards, skills and the graph."""

from collections.abc import Iterable
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from awareness.core.ids import digest, new_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.marks import STALE, Citation
from awareness.core.tenancy import TenantForeignKey
from awareness.core.text import opens_with
from memories.models.events import PAGE, CascadingRow, Kind


class DerivedRow(CascadingRow):
    """Knows where it came from, so that it can be forgotten with its source."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    source_event_id = models.UUIDField(null=True, db_index=True)
    session_id = models.CharField(max_length=LABEL_CHARS, default="")
    user_id = models.CharField(max_length=LABEL_CHARS, default="")
    agent_role = models.TextField(default="")
    key_id = models.UUIDField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # False if version 0.1.0 wrote it, which did not keep every source.
    traced = models.BooleanField(default=True, db_default=False)

    class Meta:
        abstract = True


class Edited(models.Model):
    """Knows which key or member last changed it, so that a person can be told who changed what."""

    editor_id = models.UUIDField(null=True)
    # Likewise for each of its fields.
    editors = models.JSONField(default=dict, db_default={})

    class Meta:
        abstract = True

    def note_editor(self, actor_id: UUID | None, fields: Iterable[str]) -> None:
        """With no actor, it was the server or a deletion."""
        if changed := dict.fromkeys(fields, actor_id and str(actor_id)):
            self.editor_id, self.editors = actor_id, self.editors | changed

    def editors_of(self, fields: Iterable[str]) -> list[UUID]:
        return [UUID(each) for each in dict.fromkeys(map(self.editors.get, fields)) if each]


class Contribution(DerivedRow):
    """One write to a row that has had several; see lineage/contributions.py."""

    # The name of the row's model. The first write to a row has that row's id.
    kind = models.CharField(max_length=16)
    row_id = models.UUIDField()
    # The version that the row had, where its versions count.
    number = models.IntegerField(default=0)
    # The fields that it set.
    said = models.JSONField(default=dict)
    # It says only what it changed, and the rest of those fields is still earlier writers'.
    is_edit = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["row_id"], name="contribution_to_row"),
            models.Index(fields=["memory", "session_id"], name="contribution_session"),
        ]


class Statement(DerivedRow):
    """What a card says. Each version keeps a copy."""

    title = models.TextField()
    summary = models.TextField()
    category = models.TextField()
    tags = ArrayField(models.TextField(), default=list)
    # The writer's further fields: its own scores, evidence, a risk's level, and so on.
    details = models.JSONField(default=dict)
    metadata = models.JSONField(default=dict)
    # Since when it has been true, which for an import is long before it was written.
    effective_at = models.DateTimeField()

    class Meta:
        abstract = True


class Card(Statement, Edited):
    """A piece of knowledge, a risk or a flag, as it stands now."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        OPEN = "open"
        IN_PROGRESS = "in_progress"
        NOTED = "noted"
        MITIGATED = "mitigated"
        RESOLVED = "resolved"
        ACKNOWLEDGED = "acknowledged"
        ARCHIVED = "archived"
        SUPERSEDED = "superseded"
        DROPPED = "dropped"

    # With one of these, a card is kept for its history but is in no search or context.
    RETIRED = (Status.ACKNOWLEDGED, Status.ARCHIVED, Status.SUPERSEDED, Status.DROPPED)
    # With one of these, a risk can still be found, but no session starts with it.
    SETTLED = (Status.MITIGATED, Status.RESOLVED)

    kind = models.CharField(max_length=8, choices=Kind, default=Kind.CARD)
    key = models.CharField(max_length=LABEL_CHARS, default="")
    external_id = models.CharField(max_length=LABEL_CHARS, default="")
    # What an exact repeat of this card would share with it.
    fingerprint = models.UUIDField(db_index=True)
    version = models.IntegerField(default=0)
    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    live = models.BooleanField(default=True)
    superseded_by = TenantForeignKey("self", models.SET_NULL, null=True, related_name="+")
    pinned = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    updated_at = models.DateTimeField(default=timezone.now)
    # Of an imported note: where its file is, and what that last said; see archive/notes.py.
    note_file = models.JSONField(default=dict, db_default={})

    salience = models.FloatField(default=0)
    salience_parts = models.JSONField(default=dict)
    # Null until a worker has compared it with its neighbours.
    scored_at = models.DateTimeField(null=True)
    use_count = models.IntegerField(default=0)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "kind", "-updated_at"], name="card_newest"),
            models.Index(
                fields=["memory", "kind", "-salience", "-id"],
                condition=Q(live=True),
                name="card_salient",
            ),
            models.Index(
                fields=["memory", "category", "-salience"],
                condition=Q(live=True),
                name="card_category",
            ),
            models.Index(
                fields=["memory", "id"], condition=Q(live=True, pinned=True), name="card_pinned"
            ),
            models.Index(
                fields=["memory", "id"],
                condition=Q(live=True, scored_at=None),
                name="card_unscored",
            ),
            models.Index(
                fields=["memory", "kind", "status", "-updated_at"],
                condition=~Q(status="active"),
                name="card_by_status",
            ),
            models.Index(
                fields=["memory", "expires_at"],
                condition=Q(expires_at__isnull=False),
                name="card_expiring",
            ),
            models.Index(
                fields=["memory", "key", "id"],
                condition=Q(live=True, category=PAGE),
                name="card_page",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "key", "user_id", "workspace"],
                condition=Q(live=True) & ~Q(key=""),
                name="one_live_card_per_key",
            ),
            models.UniqueConstraint(
                fields=["memory", "external_id", "user_id", "workspace"],
                condition=~Q(external_id=""),
                name="one_card_per_external_id",
            ),
        ]

    @property
    def text(self) -> str:
        """One text that stands alone, since some clients show nothing else."""
        whole = opens_with(self.summary, self.title)
        joint = "\n\n" if self.category == PAGE else ": "
        text = self.summary if whole else f"{self.title}{joint}{self.summary}".removesuffix(joint)
        mitigation = self.details.get("mitigation")
        return f"{text}\nMitigation: {mitigation}" if mitigation else text

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def is_current(self) -> bool:
        return self.live and not self.has_expired

    @property
    def is_settled_risk(self) -> bool:
        return self.kind == Kind.RISK and self.status in self.SETTLED

    @property
    def citations(self) -> list[Citation]:
        return list(self.details.get("citations", []))

    @property
    def has_stale_citation(self) -> bool:
        return any(each.get("state") in STALE for each in self.citations)

    @property
    def files(self) -> list[str]:
        """Those that it names, and those that it cites."""
        cited = (each["path"] for each in self.citations)
        return [*dict.fromkeys([*self.details.get("files", []), *cited])]

    @property
    def commit(self) -> str:
        return str(self.details.get("commit", ""))

    @property
    def branch(self) -> str:
        return str(self.details.get("branch", ""))


class CardVersion(Statement):
    card = TenantForeignKey(Card, models.CASCADE, related_name="+")
    number = models.IntegerField()
    # It says only what it changed, and the rest is still earlier versions'.
    is_edit = models.BooleanField(default=False, db_default=False)
    # The key or the member that wrote it, if that is known.
    author_id = models.UUIDField(null=True)

    class Meta:
        indexes = [models.Index(fields=["memory", "session_id"], name="version_session")]


class Review(CascadingRow):
    """A doubt about a card, for an agent or a person to settle. `other` is the newer card."""

    class Reason(models.TextChoices):
        CONTRADICTION = "contradiction"
        DUPLICATE = "duplicate"
        STALE = "stale"
        # The code that it cites has changed.
        CITATION = "citation"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    reason = models.CharField(max_length=16, choices=Reason)
    card = TenantForeignKey(Card, models.CASCADE, related_name="+", db_index=False)
    other = TenantForeignKey(Card, models.CASCADE, null=True, related_name="+")
    # Kept, so that the same doubt is not raised again.
    dismissed = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "reason"], name="review_reason"),
            models.Index(
                fields=["memory", "reason", "-id"], condition=Q(dismissed=False), name="review_open"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["card", "other", "workspace"],
                nulls_distinct=False,
                name="one_review_per_pair",
            )
        ]

    @property
    def findings(self) -> dict[str, str]:
        """What can change while it stays open. An edit of either card closes it."""
        return {"reason": self.reason, "citations": digest(self.card.citations)}


class Skill(DerivedRow, Edited):
    """A procedure, with a record of how well it has worked."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        NEEDS_REVIEW = "needs_review"
        ARCHIVED = "archived"

    name = models.TextField()
    name_digest = models.UUIDField()
    summary = models.TextField(default="")
    methods = models.JSONField(default=list)
    trigger_conditions = models.JSONField(default=list)
    tags = ArrayField(models.TextField(), default=list)
    pitfalls = ArrayField(models.TextField(), default=list)
    verification = ArrayField(models.TextField(), default=list)
    source_card_ids = ArrayField(models.UUIDField(), default=list)
    status = models.CharField(max_length=16, choices=Status, default=Status.ACTIVE)
    pinned = models.BooleanField(default=False)
    confidence = models.FloatField(default=0.7)
    failures_in_a_row = models.IntegerField(default=0)
    usage_count = models.IntegerField(default=0)
    last_used_at = models.DateTimeField(null=True)
    decay_score = models.FloatField(default=1)
    decayed_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["memory", "status", "-pinned", "-decay_score", "id"], name="skill_listed"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "name_digest", "workspace"], name="one_skill_per_name"
            )
        ]


class SkillRevision(DerivedRow):
    """That a skill was written again. A `Contribution` has the words, unless 0.1.0 stored it."""

    skill = TenantForeignKey(Skill, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["memory"], name="revision_of_memory")]


class Entity(DerivedRow):
    name = models.CharField(max_length=LABEL_CHARS)
    folded_name = models.TextField()
    entity_type = models.TextField(default="")

    class Meta:
        verbose_name_plural = "entities"
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "folded_name", "workspace"], name="one_entity_per_name"
            )
        ]


class Relation(DerivedRow):
    source = TenantForeignKey(Entity, models.CASCADE, related_name="+", db_index=False)
    predicate = models.CharField(max_length=LABEL_CHARS)
    target = TenantForeignKey(Entity, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["memory", "id"], name="relation_newest")]
        constraints = [
            models.UniqueConstraint(
                fields=["source", "predicate", "target", "workspace"], name="one_relation"
            )
        ]
