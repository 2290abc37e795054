"""Every tenant table has its own workspace column, and every statement on one names it.

A forgotten scope raises. The statements that Django writes by itself, to save, reload, delete or
join rows, are given the workspace here. Work across workspaces is marked in its SQL.
"""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self, TypeVar
from uuid import UUID

from django.db import models
from django.db.models.expressions import RawSQL
from django.db.models.lookups import Exact

Row = TypeVar("Row", bound=models.Model)

# Put it in raw SQL that is meant to reach every workspace. `across_tenants` adds it by itself.
ACROSS_TENANTS = "/* across tenants */"


class ScopeMissing(RuntimeError):
    pass


class WorkspaceRows(models.QuerySet[Row]):
    """The rows of one workspace, whose id is also a hint for any database router."""

    _hints: dict[str, Any]

    def only(self, *fields: Any) -> Self:
        """A row needs its workspace in order to load the rest of itself."""
        return super().only(*fields, "workspace")

    def update(self, **values: Any) -> int:
        return models.QuerySet.update(self._without_joins(), **values)

    def delete(self) -> tuple[int, dict[str, int]]:
        self._result_cache = None
        return models.QuerySet.delete(self._without_joins())

    def _without_joins(self) -> models.QuerySet[Row]:
        """Django would move the joins into a subquery too, but the workspace along with them."""
        if self.query.count_active_tables() <= 1:
            return self
        self._result_cache = None
        return rows_of(self.model, self._hints["workspace_id"]).filter(pk__in=self.values("pk"))


def rows_of(model: type[Row], workspace_id: UUID) -> models.QuerySet[Row]:
    hints: dict[str, Any] = {"workspace_id": workspace_id}
    return WorkspaceRows(model, hints=hints).filter(workspace_id=workspace_id)


def across_tenants(rows: models.QuerySet[Row]) -> models.QuerySet[Row]:
    """Mark a query as meant to reach every workspace. A condition survives in any statement."""
    return rows.filter(RawSQL(f"{ACROSS_TENANTS} TRUE", [], models.BooleanField()))


class ScopedManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        raise ScopeMissing(f"Use {self.model.__name__}.objects.of(workspace_id).")

    def of(self, workspace_id: UUID) -> models.QuerySet[Row]:
        return rows_of(self.model, workspace_id).using(self._db)


class AcrossTenantsManager(models.Manager[Row]):
    def get_queryset(self) -> models.QuerySet[Row]:
        return across_tenants(super().get_queryset())


class TenantForeignKey(models.ForeignKey):
    """A link to a tenant's row in the same workspace. Following or joining it names the workspace.

    Its constraint is on two columns, so a migration adds it: see `migrating.KeyByWorkspace`.
    Postgres then carries out `on_delete`. With `db_constraint=False`, that is left to Django.
    """

    def __init__(
        self, to: Any, on_delete: Callable[..., None], *, db_constraint: bool = True, **options: Any
    ) -> None:
        self.declared_on_delete, self.constrained = on_delete, db_constraint
        by_django = models.DO_NOTHING if db_constraint else on_delete
        super().__init__(to, by_django, db_constraint=False, **options)

    def deconstruct(self) -> Any:
        name, path, arguments, options = super().deconstruct()
        options["on_delete"] = self.declared_on_delete
        if self.constrained:
            del options["db_constraint"]
        return name, path, arguments, options

    def get_extra_descriptor_filter(self, instance: Any) -> dict[str, Any]:
        return {"workspace_id": instance.workspace_id}

    def get_extra_restriction(self, alias: str | None, related_alias: str | None) -> Any:
        # Django leaves one side out when it has trimmed the join away.
        if alias is None or related_alias is None:
            return None
        return Exact(_workspace(self.related_model, alias), _workspace(self.model, related_alias))


def _workspace(model: Any, alias: str) -> Any:
    return model._meta.get_field("workspace").get_col(alias)


class TenantModel(models.Model):
    """Django knows `id` as the primary key. In Postgres that key is `(id, workspace_id)`."""

    workspace = models.ForeignKey("accounts.Workspace", models.CASCADE, related_name="+")

    # First, so that Django's admin and its dumps use it. In our code it marks each exception.
    across_tenants: ClassVar[AcrossTenantsManager[Self]] = AcrossTenantsManager()
    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True

    def refresh_from_db(
        self,
        using: str | None = None,
        fields: Iterable[str] | None = None,
        from_queryset: models.QuerySet[Self] | None = None,
    ) -> None:
        """Django also loads a deferred field through this."""
        if from_queryset is None:
            from_queryset = type(self)._base_manager.using(self._state.db)
        if "workspace_id" in vars(self):
            from_queryset = from_queryset.filter(workspace_id=self.workspace_id)
        super().refresh_from_db(using, fields, from_queryset)

    def delete(self, using: Any = None, keep_parents: bool = False) -> tuple[int, dict[str, int]]:
        if self.pk is None:
            raise ValueError(f"This {self._meta.verbose_name} is not stored.")
        rows = rows_of(type(self), self.workspace_id).using(using or self._state.db)
        deleted = rows.filter(pk=self.pk).delete()
        self.pk = None
        return deleted

    def _do_update(self, base_qs: models.QuerySet[Self], *rest: Any, **options: Any) -> Any:
        """The UPDATE of `save`."""
        scoped = base_qs.filter(workspace_id=self.workspace_id)
        return super()._do_update(scoped, *rest, **options)
