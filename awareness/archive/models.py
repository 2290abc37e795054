"""Files that were sent from a browser, on their way to the worker that imports them."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from awareness.core import encryption
from awareness.core.ids import new_id
from awareness.core.tenancy import TenantForeignKey
from memories.models.events import CascadingRow


class Upload(CascadingRow):
    """Its files follow one another in one stream of bytes, which is cut into parts."""

    class State(models.TextChoices):
        ARRIVING = "arriving"
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        STOPPED = "stopped"

    UNFINISHED = (State.ARRIVING, State.WAITING, State.RUNNING)

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    member = TenantForeignKey("accounts.Member", models.CASCADE, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.ARRIVING)
    title = models.TextField()
    dry_run = models.BooleanField()
    zone = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    # When a part last came, or its worker last gave a sign of life, or it ended.
    touched_at = models.DateTimeField(default=timezone.now)

    # The same for another upload of the same files.
    fingerprint = models.UUIDField()
    # Each file's name, size and time. Encrypted, and emptied at the end.
    listing = models.BinaryField()
    # The places in the listing of the files that the browser could not read.
    unreadable = ArrayField(models.IntegerField(), default=list)
    size = models.BigIntegerField()
    received = models.BigIntegerField(default=0)

    # How often a worker has begun it. Only the last to do so may report on it.
    attempts = models.IntegerField(default=0)
    per_cent = models.SmallIntegerField(default=0)
    report = models.JSONField(default=dict)
    stopped_because = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["memory", "member", "-created_at"], name="upload_newest"),
            models.Index(fields=["touched_at"], name="upload_oldest"),
            models.Index(
                fields=["workspace"],
                condition=Q(state__in=["arriving", "waiting", "running"]),
                name="upload_unfinished",
            ),
        ]

    @property
    def is_unfinished(self) -> bool:
        return self.state in self.UNFINISHED


class UploadPart(CascadingRow):
    """It has not been redacted, so it is encrypted, and no backup holds it."""

    upload = TenantForeignKey(Upload, models.CASCADE, related_name="+", db_index=False)
    start = models.BigIntegerField()
    sealed = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["upload", "start", "workspace"], name="one_part_per_start"
            )
        ]


encryption.register("lists of uploaded files", Upload, "listing")
encryption.register("parts of uploads", UploadPart, "sealed")
