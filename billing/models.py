from django.db import models

from awareness.core.tenancy import TenantModel


class Usage(TenantModel):
    """A share of what one key did in one memory on one day, in UTC. It outlives both."""

    day = models.DateField()
    memory_id = models.UUIDField()
    # A key or, for a person, a member.
    actor_id = models.UUIDField()
    # The database connection that counted it, so that no two requests ever wait for one row.
    # A sweep adds the shares up under 0.
    share = models.IntegerField()
    writes = models.BigIntegerField()
    recalls = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["id"], condition=~models.Q(share=0), name="usage_loose")]
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "day", "memory_id", "actor_id", "share"],
                name="one_usage_per_share",
            )
        ]
