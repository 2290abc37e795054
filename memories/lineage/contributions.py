"""Keep who said what of a row. Hold the lock under which the row changes.

A row that was written once needs nothing here, since its own columns name its source. From the
second write on, each is a `Contribution`, and what the first one said is copied into one as well.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from awareness.core.ids import digest, new_id
from memories.knowledge.origin import Origin
from memories.lineage.replay import Values
from memories.models import Contribution, DerivedRow, Memory

# Where a row came from.
SOURCE = ("source_event_id", "session_id", "user_id", "agent_role")


@dataclass(frozen=True)
class Traced:
    """The fields of one table whose writers are known."""

    model: Any
    # Those that hold words, each with what it holds when they have been taken out.
    blank: Mapping[str, Any]
    settings: tuple[str, ...] = ()
    # A row of one end user is theirs, with what is written to it in nobody else's name.
    is_personal: bool = True
    # For a field whose stored form would get in the way of comparing its parts.
    simplified: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return str(self.model._meta.model_name)

    @property
    def fields(self) -> tuple[str, ...]:
        return *self.blank, *self.settings

    def read(self, row: DerivedRow) -> Values:
        """As JSON."""
        return {x: self.simplified.get(x, _plain)(getattr(row, x)) for x in self.fields}

    def stored(self, values: Values) -> Values:
        """As the model holds them."""
        return {x: self.model._meta.get_field(x).to_python(y) for x, y in values.items()}

    def note(
        self,
        row: DerivedRow,
        before: Values,
        said: Values,
        stamp: Values,
        *,
        is_edit: bool = False,
        is_repeat: bool = False,
        number: int = 0,
    ) -> None:
        """`before` is what `read` gave before this write. A source's own repeats are kept once."""
        if self.is_personal:
            stamp = stamp | {"user_id": stamp["user_id"] or row.user_id}
        write = Contribution(
            id=_same_id(row.id, number, stamp, said) if is_repeat else new_id(),
            **stamp,
            kind=self.kind,
            row_id=row.id,
            number=number,
            said=said,
            is_edit=is_edit,
        )
        both = [self.first_write(row, before), write]
        row.home.rows(Contribution).bulk_create(both, ignore_conflicts=True)

    def first_write(self, row: DerivedRow, said: Values) -> Contribution:
        copied = {x: getattr(row, x) for x in (*SOURCE, "id", "key_id", "created_at", "traced")}
        return Contribution(**row.home.columns, **copied, kind=self.kind, row_id=row.id, said=said)


def writes_to(memory: Memory, row_id: UUID) -> QuerySet[Contribution]:
    """In order."""
    return memory.rows(Contribution).filter(row_id=row_id).order_by("number", "created_at", "id")


def origin_of(row: DerivedRow) -> Origin:
    return Origin(**{name: getattr(row, name) for name in SOURCE})


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return str(value) if isinstance(value, UUID) else value


def _same_id(*parts: object) -> UUID:
    """With the version of our other ids, which an archive relies on."""
    text = digest(*parts)
    return UUID(f"{text[:12]}7{text[13:16]}8{text[17:32]}")
