"""What hosts captured and were told. These tables hold ids and numbers, and nobody's words."""

from django.db import models
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.tenancy import TenantForeignKey
from memories.models.events import CascadingRow, MemoryRow
from memories.models.knowledge import Card


class Why(models.TextChoices):
    """Why an item was told."""

    STATE = "state", "Part of the project's state"
    FLAG = "flag", "A flag that nobody had acknowledged"
    PINNED = "pinned", "Pinned"
    CHECKPOINT = "checkpoint", "The checkpoint of this conversation"
    LEFT_OFF = "left_off", "Where the last conversation left off"
    PREFERENCE = "preference", "A preference"
    OPEN_TASK = "open_task", "An open task"
    SALIENT = "salient", "Among the most salient"
    RISK = "risk", "An open risk"
    SKILL = "skill", "Among the freshest"
    MATCHED = "matched", "Matched the prompt"
    LINKED = "linked", "Linked to a match"
    OUTCOME = "outcome", "What came of the request above"
    FILE = "file", "About that file"


class Injection(MemoryRow):
    """What one request of a hook was answered with; see events/injections.py."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    # The client's name for the request, which it gives again if it asks again.
    request = models.UUIDField(null=True)
    # Empty for a conversation that is not captured.
    session_id = models.CharField(max_length=LABEL_CHARS, default="")
    user_id = models.CharField(max_length=LABEL_CHARS, default="")
    host = models.CharField(max_length=LABEL_CHARS, default="")
    # Whose personal memory the personal items are in.
    member_id = models.UUIDField(null=True)

    # "start", "fork" or "compaction", if it asked for an opening.
    opening = models.CharField(max_length=16, default="")
    # A digest of how its prompt begins, by which it finds that turn.
    prompt = models.UUIDField(null=True)
    of_files = models.BooleanField(default=False)
    by_sub_agent = models.BooleanField(default=False)

    items = models.JSONField(default=list)
    reminded = models.BooleanField(default=False)
    tokens = models.IntegerField(default=0)
    # The answer never reached the model, so the row has been emptied.
    unheard = models.BooleanField(default=False)

    # By the clock that also dates the conversation's turns.
    asked_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["memory", "session_id", "asked_at"], name="injection_session"),
            models.Index(fields=["created_at"], name="injection_age"),
        ]


class HostDay(CascadingRow):
    """One host's captured turns, or its injections that told something, on one day in UTC."""

    class Kind(models.TextChoices):
        CAPTURE = "capture"
        INJECTION = "injection"

    day = models.DateField()
    host = models.CharField(max_length=LABEL_CHARS)
    kind = models.CharField(max_length=16, choices=Kind)
    times = models.IntegerField()
    tokens = models.BigIntegerField()
    last_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "day", "host", "kind", "workspace"], name="one_count_per_host"
            )
        ]


class ToldCard(CascadingRow):
    """How many of the injections that are kept told this card."""

    card = TenantForeignKey(Card, models.CASCADE, related_name="+", db_index=False)
    times = models.IntegerField()

    class Meta:
        indexes = [models.Index(fields=["memory", "-times", "card"], name="card_most_told")]
        constraints = [
            models.UniqueConstraint(fields=["card", "workspace"], name="one_count_per_card")
        ]
