"""Every tenant table has its own workspace column, and a forgotten scope raises."""

from typing import ClassVar, Self, TypeVar
from uuid import UUID

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class ScopeMissing(RuntimeError):
    pass


class ScopedManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        raise ScopeMissing(f"Use {self.model.__name__}.objects.of(workspace_id).")

    def of(self, workspace_id: UUID) -> models.QuerySet[Row]:
        return super().get_queryset().filter(workspace_id=workspace_id)


class TenantModel(models.Model):
    workspace = models.ForeignKey("accounts.Workspace", models.CASCADE, related_name="+")

    # First, so that Django's own machinery uses it. In our code it marks each exception.
    across_tenants = models.Manager()
    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True
