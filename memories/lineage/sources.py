"""The events, conversations or users whose words are being deleted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.db.models.expressions import RawSQL

from awareness.core import sql


@dataclass(frozen=True)
class Sources:
    events: Sequence[UUID]
    # Under `session_id`, `user_id` or both: all that was written under these, with or without
    # an event.
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def event_ids(self) -> RawSQL:
        """For `__in`, as one value: the ORM would take seconds over a long list."""
        return RawSQL("SELECT unnest(%s::uuid[])", [sql.array(self.events)])

    @property
    def wrote(self) -> Q:
        """For any table whose rows say where they came from."""
        named = Q(**{f"{name}__in": values for name, values in self.names.items()})
        return Q(source_event_id__in=self.event_ids) | named
