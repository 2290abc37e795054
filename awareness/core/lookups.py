"""Let `id__in` take tens of thousands of ids, as a large deletion gives it."""

from typing import Any
from uuid import UUID

from django.db import models
from django.db.models.lookups import In

from awareness.core import sql

_LONG = 100


@models.UUIDField.register_lookup
class InIds(In):
    """A long list goes as one array, since Django and Postgres would work on each item."""

    def get_prep_lookup(self) -> Any:
        self.is_long = (
            isinstance(self.rhs, list | set)
            and len(self.rhs) > _LONG
            and all(isinstance(each, UUID) for each in self.rhs)
        )
        return [sql.array(self.rhs)] if self.is_long else super().get_prep_lookup()

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if not self.is_long:
            return super().as_sql(compiler, connection)
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s::uuid[])", [*params, *self.rhs]
