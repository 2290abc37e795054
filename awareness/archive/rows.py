"""Check the rows of an archive, which anyone may have edited, and give them their ids here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.db import models

from awareness.archive import layout
from awareness.archive.ids import Mask
from awareness.archive.tables import TABLES, Row, Table, with_ids
from awareness.core import limits
from awareness.core.cleaning import dump_json
from awareness.core.errors import Invalid
from awareness.core.redaction import IDENTIFIERS, NAMES, identifier
from awareness.protocol.code.fields import is_well_placed
from memories.models import (
    Card,
    CardVersion,
    Contribution,
    Entity,
    Memory,
    SkillRevision,
    Tombstone,
)

_WITH_IDS: list[Any] = [
    *(table.model for kind, table in TABLES.items() if kind != "review"),
    *(CardVersion, SkillRevision, Tombstone),
]
_OF_CARDS = (Card, CardVersion, Contribution)
# Redaction may have lengthened a text past the limit that it was sent under.
_LONGEST_BYTES = 2 * limits.CONTENT_BYTES
_TYPES = {
    "TextField": str,
    "CharField": str,
    "UUIDField": str,
    "DateTimeField": str,
    "BooleanField": bool,
}


@dataclass(frozen=True)
class HistoryPart:
    """More of the history of a row that was too long to send at once."""

    kind: str
    # The fields of `layout.MARKS`, and this part of the history under its usual key.
    row: Row
    # How many changes of the history come before it.
    after: int


def history_part(memory: Memory, record: Any) -> HistoryPart:
    match record:
        case {"of": str(kind), "after": int(after)} if kind in layout.HISTORIES:
            whole = TABLES[kind]
            table = replace(whole, names=" ".join(x for x in layout.MARKS if x in whole.fields))
            (row,) = localised(memory, table, [checked(table, record)])
            return HistoryPart(kind, row, after)
    raise Invalid("of, after: missing, or not as `awareness import` sends them.")


def checked(table: Table, row: Any) -> Row:
    """A field that is missing is left to its default, since an older archive may not have it."""
    if not isinstance(row, dict):
        raise Invalid("Must be a JSON object.")
    fields = {each.attname: each for each in table.model._meta.concrete_fields}
    clean = {}
    for name in table.fields:
        field = fields.get(name) or Entity._meta.get_field("name")
        try:
            if name in row or name == "id" or not (field.has_default() or field.null):
                clean[name] = checked_value(field, row[name])
        except (KeyError, ValidationError, ValueError, TypeError, OverflowError):
            raise Invalid(f"{name}: missing, or not as an export writes it.") from None
    details = clean.get("details") or clean.get("said", {}).get("details")
    if isinstance(details, dict) and table.model in _OF_CARDS and not is_well_placed(details):
        raise Invalid("details: its files, commit, branch or citations are not as exported.")
    if table.history:
        key, earlier, _ = table.history
        if not isinstance(history := row.get(key, []), list):
            raise Invalid(f"{key}: must be a list.")
        clean[key] = [checked(earlier, each) for each in history]
    return clean


def localised(memory: Memory, table: Table, rows: list[Row]) -> list[Row]:
    """An id stays where this very memory made it, so that its own archive adds nothing twice."""
    mentioned: set[UUID] = set()

    def note(archived: UUID) -> UUID:
        mentioned.add(archived)
        return archived

    def each_with(change: Any) -> list[Row]:
        key = table.history[0] if table.history else ""
        return [
            with_ids(x, change) | ({key: [with_ids(y, change) for y in x[key]]} if key else {})
            for x in rows
        ]

    rows = [_with_stored_names(memory, each) for each in rows]
    each_with(note)
    native, mask = present(memory, mentioned, _WITH_IDS), Mask(memory.id)
    return each_with(lambda archived: archived if archived in native else mask.inward(archived))


def _with_stored_names(memory: Memory, row: Row) -> Row:
    """Before anything is looked for by them. The rest of a row is redacted when it is stored."""
    stored = dict(row)
    for field, value in row.items():
        if field in IDENTIFIERS:
            stored[field] = memory.redact_name(identifier(value))
        elif field.rpartition("__")[2] in NAMES:
            stored[field] = memory.redact_name(value)
        elif field in layout.HISTORIES.values():
            stored[field] = [_with_stored_names(memory, each) for each in value]
    return stored


def present(memory: Memory, ids: Iterable[UUID | None], kinds: Iterable[Any]) -> set[UUID]:
    wanted = [each for each in ids if each]
    tables = (memory.rows(x).filter(id__in=wanted) for x in kinds)
    return {each for table in tables for each in table.values_list("id", flat=True)}


def checked_value(field: Any, value: Any) -> Any:
    if value is None and field.null:
        return None
    if isinstance(field, ArrayField):
        return [checked_value(field.base_field, each) for each in _of_type(value, list)]
    if isinstance(field, models.JSONField):
        value = _of_type(value, type(field.get_default()))
        if len(dump_json(value)) > _LONGEST_BYTES:
            raise ValueError
        return value
    field = field.target_field if field.is_relation else field
    value = field.to_python(_of_type(value, _TYPES.get(field.get_internal_type(), int | float)))
    field.run_validators(value)
    too_long = isinstance(value, str) and len(value.encode()) > _LONGEST_BYTES
    out_of_range = isinstance(value, datetime) and not (value.tzinfo and value.year in limits.YEARS)
    unknown = field.choices and value not in dict(field.choices) and not (field.blank and not value)
    if too_long or out_of_range or unknown:
        raise ValueError
    return value


def _of_type(value: Any, expected: Any) -> Any:
    if not isinstance(value, expected):
        raise TypeError
    return value
