"""Lookups that Django lacks."""

from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.lookups import In

from awareness.core import sql

_LONG = 100


@models.UUIDField.register_lookup
class InIds(In):
    """A large deletion's ids go as one array, since Django and Postgres would work on each item."""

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


@ArrayField.register_lookup
class LowerTexts(models.Transform):
    """As in `tags__lower__contains`."""

    lookup_name = "lower"
    template = "lower(%(expressions)s::text)::text[]"
