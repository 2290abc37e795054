"""Read a memory's rows for an export, holding only a few megabytes of them at a time.

A cursor lists ids and sizes, and the rows themselves are fetched in batches of a bounded size. All
of it must happen in one transaction.
"""

from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Func, Q, QuerySet, Value
from django.db.models.functions import Cast, Coalesce

from awareness.archive.ids import Mask
from awareness.archive.tables import TABLES, Row, Table, with_ids
from memories.models import Kind, Memory

BATCH_ROWS = 200
BATCH_BYTES = 2**21
_ONLY: dict[str, Row] = {"event": {"kind": Kind.EVENT}, "review": {"dismissed": True}}
_INTEGER: Any = models.IntegerField()
_UNBOUNDED = (models.TextField, models.JSONField, ArrayField)
# The field that names other rows of the table, its empty value, and the order in which the named
# usually come first: a card's successor is newer than it, and a task's dependencies are older.
_LINKS = {
    "card": ("superseded_by_id", Q(superseded_by=None), "-id"),
    "task": ("depends_on", Q(depends_on=[]), "id"),
}

# A row's id, and its size in bytes.
Listed = tuple[Any, int]


def count(memory: Memory, kind: str) -> int:
    return _exported(memory, kind).count()


def rows(memory: Memory, kind: str) -> Iterator[Row]:
    """With the archive's ids. A row's history is an iterator, to be read before the next row."""
    table, mask, chosen = TABLES[kind], Mask(memory.id), _exported(memory, kind)
    listed = _named_first(chosen, kind) if kind in _LINKS else _listed(chosen)
    for batch in _fetched(chosen, table.fields, listed):
        for row in _with_histories(memory, table, batch, mask) if table.history else batch:
            yield with_ids(row, mask.outward)


def events_by_time(memory: Memory) -> Iterator[Row]:
    chosen = _exported(memory, "event").order_by("occurred_at", "id")
    for batch in _fetched(chosen, TABLES["event"].fields, _listed(chosen)):
        yield from batch


def _exported(memory: Memory, kind: str) -> QuerySet[Any]:
    return _sized(memory, TABLES[kind]).filter(**_ONLY.get(kind, {}))


def _sized(memory: Memory, table: Table) -> QuerySet[Any]:
    model: Any = table.model
    lengths = (
        Func(Cast(x.name, models.TextField()), function="octet_length", output_field=_INTEGER)
        for x in model._meta.concrete_fields
        if x.attname in table.fields and isinstance(x, _UNBOUNDED)
    )
    size = sum((Coalesce(each, 0) for each in lengths), Value(0))
    found: QuerySet[Any] = memory.rows(model).annotate(stored_size=size)
    return found.order_by(table.order, "id")


def _listed(chosen: QuerySet[Any], *more: str) -> Iterator[Any]:
    return chosen.values_list("id", "stored_size", *more).iterator(BATCH_ROWS)


def _fetched(
    chosen: QuerySet[Any], fields: list[str], listed: Iterable[Listed]
) -> Iterator[list[Row]]:
    for ids in _batches(listed):
        found = chosen.filter(id__in=ids).order_by().values_list("id", *fields)
        by_id = {own: dict(zip(fields, values, strict=True)) for own, *values in found}
        yield [by_id[each] for each in ids]


def _batches(listed: Iterable[Listed]) -> Iterator[list[Any]]:
    ids, size = [], 0
    for each, own in listed:
        ids.append(each)
        size += own
        if len(ids) == BATCH_ROWS or size >= BATCH_BYTES:
            yield ids
            ids, size = [], 0
    if ids:
        yield ids


def _with_histories(memory: Memory, table: Table, batch: list[Row], mask: Mask) -> Iterator[Row]:
    assert table.history
    key, earlier, link = table.history
    ids = [row["id"] for row in batch]
    among = Value(ids, ArrayField(models.UUIDField()))
    place = Func(among, F(link), function="array_position", output_field=_INTEGER)
    chosen = _sized(memory, earlier).filter(**{f"{link}__in": ids})
    listed = _listed(chosen.order_by(place, earlier.order, "id"))
    changes = (x for part in _fetched(chosen, [link, *earlier.fields], listed) for x in part)
    histories = groupby(changes, lambda change: change.pop(link))
    owner, history = next(histories, (None, ()))
    for row in batch:
        if row["id"] == owner:
            yield row | {key: (with_ids(each, mask.outward) for each in history)}
            owner, history = next(histories, (None, ()))
        else:
            yield row | {key: iter(())}


def _named_first(chosen: QuerySet[Any], kind: str) -> Iterator[Listed]:
    """A row comes after those that it names, so that an import never meets one that is missing."""
    field, names_none, order = _LINKS[kind]
    yield from _listed(chosen.filter(names_none))
    linked = chosen.exclude(names_none).order_by(order)
    # Those that had to be brought forward, until their own turn comes.
    early: set[UUID] = set()

    def is_ahead(other: UUID, own: UUID) -> bool:
        return (other > own if order == "id" else other < own) and other not in early

    for own, size, named in _listed(linked, field):
        if own in early:
            early.remove(own)
            continue
        sizes, graph, found = {}, {}, [(own, size, named)]
        while found:
            for each, its_size, names in found:
                sizes[each] = its_size
                graph[each] = [x for x in _as_list(names) if is_ahead(x, own)]
            wanted = {x for each, *_ in found for x in graph[each]} - graph.keys()
            found = [*_listed(linked.filter(id__in=wanted), field)] if wanted else []
        early |= graph.keys() - {own}
        yield from ((x, sizes[x]) for x in TopologicalSorter(graph).static_order() if x in sizes)


def _as_list(named: UUID | list[UUID]) -> list[UUID]:
    return named if isinstance(named, list) else [named]
