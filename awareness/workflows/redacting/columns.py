"""Which columns hold users' text, and what redaction makes of each.

They are read from the models, so a new table or column of a memory is covered without a word here.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.postgres.fields import ArrayField
from django.db import models

from awareness.core.redaction import IDENTIFIERS, NAMES, Redactor, identifier
from awareness.core.tenancy import TenantModel
from memories.models import KnownPath, Passage, PostingList, SearchState, Thread, Vector
from memories.models.events import MemoryRow
from squads.models import TaskVector

Values = dict[str, Any]

# These are made from other rows and columns, and made again when those change; see saving.py.
DERIVED_TABLES = (KnownPath, Passage, PostingList, SearchState, TaskVector, Thread, Vector)
_DERIVED_COLUMNS = ("folded_name",)
# JSON that holds only ids.
_OF_IDS = ("editors",)
# JSON that holds values of another row's columns.
_COPIES = ("said",)


def tables_of_a_memory() -> list[type[TenantModel]]:
    tables = (x for x in apps.get_models() if issubclass(x, MemoryRow))
    return [x for x in tables if x not in DERIVED_TABLES and text_columns(x)]


@cache
def text_columns(model: type[models.Model]) -> dict[str, int | None]:
    """Each with its greatest length, if it has one."""
    return {
        field.name: field.max_length
        for field in model._meta.concrete_fields
        if _holds_text(field) and field.name not in (*_DERIVED_COLUMNS, *_OF_IDS)
    }


def changes_to(row: models.Model, redactor: Redactor) -> Values:
    columns = text_columns(type(row))
    stored = {name: getattr(row, name) for name in columns}
    redacted = _redacted(stored, redactor, names=NAMES if isinstance(row, MemoryRow) else ())
    # A mark can be longer than what it replaced.
    return {
        name: value[: columns[name]] if isinstance(value, str) else value
        for name, value in redacted.items()
        if value != stored[name]
    }


def tells_apart(column: str) -> bool:
    return column in IDENTIFIERS or column in NAMES


def _redacted(stored: Mapping[str, Any], redactor: Redactor, names: tuple[str, ...]) -> Values:
    apart: Values = {}
    for name, value in stored.items():
        if name in IDENTIFIERS and isinstance(value, str):
            apart[name] = redactor.name(identifier(value))
        elif name in names and isinstance(value, str):
            apart[name] = redactor.name(value)
        elif name in _COPIES and isinstance(value, dict):
            apart[name] = _redacted(value, redactor, names)
    rest: Values = redactor.json({x: y for x, y in stored.items() if x not in apart})
    return rest | apart


def _holds_text(field: Any) -> bool:
    field = field.base_field if isinstance(field, ArrayField) else field
    is_text = isinstance(field, models.CharField | models.TextField | models.JSONField)
    return is_text and not field.choices
