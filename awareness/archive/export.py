"""Write a memory as a ZIP, a piece at a time, from one snapshot."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from graphlib import TopologicalSorter
from itertools import islice
from typing import Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right, audit
from awareness.archive import layout, readable
from awareness.archive.ids import Mask
from awareness.archive.tables import TABLES, Row, Table, with_ids
from awareness.core import sql
from awareness.core.cleaning import dump_json_line
from memories.models import Kind, Memory
from squads.board import queries as board

_ROWS_AT_A_TIME = 200
_PIECE_BYTES = 2**16
_ONLY: dict[str, Row] = {"event": {"kind": Kind.EVENT}, "review": {"dismissed": True}}
# A row comes after those that it names, so that an import never meets one that is missing.
_NAMES = {"card": "superseded_by_id", "task": "depends_on"}


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def drain(self) -> bytes:
        piece, self.held = bytes(self.held), bytearray()
        return piece


def export(caller: Caller, memory: Memory) -> Iterator[bytes]:
    caller.require(Right.READ)
    board.settle(memory)
    audit(caller, "memory.export", memory.id)
    return _pieces(memory)


def _pieces(memory: Memory) -> Iterator[bytes]:
    pipe, outermost = _Pipe(), not connection.in_atomic_block
    with transaction.atomic(), ZipFile(pipe, "w") as archive:
        if outermost:
            sql.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for name, texts in _files(memory):
            with archive.open(_entry(name), "w", force_zip64=True) as file:
                for text in texts:
                    file.write(text.encode())
                    if len(pipe.held) >= _PIECE_BYTES:
                        yield pipe.drain()
    yield pipe.drain()


def _entry(name: str) -> ZipInfo:
    """Opened by its name alone, a file would be dated 1980."""
    entry = ZipInfo(name, timezone.now().timetuple()[:6])
    entry.compress_type = ZIP_DEFLATED
    # It has no public name before Python 3.13.
    entry._compresslevel = 3  # type: ignore[attr-defined]
    return entry


def _files(memory: Memory) -> Iterator[tuple[str, Iterable[str]]]:
    manifest = {
        "format": layout.FORMAT,
        "version": layout.VERSION,
        "export": {"package_type": "full", "vector_binary_format": None},
        "memory": {"id": str(memory.id), "name": memory.name},
        "exported_at": timezone.now().isoformat(),
        "counts": {kind: _stored(memory, kind).count() for kind in TABLES},
    }
    yield layout.MANIFEST, [json.dumps(manifest, indent=2)]
    settings = {name: getattr(memory, name) for name in ("description", "config")}
    yield layout.FILES["memory"], [f"{dump_json_line(settings)}\n"]
    for kind in TABLES:
        yield (
            layout.FILES[kind],
            (f"{dump_json_line(row, _plain)}\n" for row in _rows(memory, kind)),
        )
    for name, (kind, render) in readable.PAGES.items():
        yield f"markdown/{name}.md", map(render, _rows(memory, kind))
    by_time = _stored(memory, "event").order_by("occurred_at", "id").values(*TABLES["event"].fields)
    yield from readable.timeline(by_time.iterator(_ROWS_AT_A_TIME))


def _stored(memory: Memory, kind: str) -> QuerySet[Any]:
    return _of(memory, TABLES[kind]).filter(**_ONLY.get(kind, {}))


def _of(memory: Memory, table: Table) -> QuerySet[Any]:
    model: Any = table.model
    rows: QuerySet[Any] = memory.rows(model)
    return rows.order_by(table.order, "id")


def _rows(memory: Memory, kind: str) -> Iterator[Row]:
    table, mask = TABLES[kind], Mask(memory.id)
    for rows in _batches(memory, kind):
        histories = defaultdict(list)
        if table.history:
            key, earlier, link = table.history
            own = _of(memory, earlier).filter(**{f"{link}__in": [row["id"] for row in rows]})
            for each in own.values(link, *earlier.fields):
                histories[each.pop(link)].append(with_ids(each, mask.outward))
        for row in rows:
            nested = {key: histories[row["id"]]} if table.history else {}
            yield with_ids(row, mask.outward) | nested


def _batches(memory: Memory, kind: str) -> Iterator[list[Row]]:
    rows = _stored(memory, kind).values(*TABLES[kind].fields)
    if kind not in _NAMES:
        stream = rows.iterator(_ROWS_AT_A_TIME)
        while batch := list(islice(stream, _ROWS_AT_A_TIME)):
            yield batch
        return
    named = _stored(memory, kind).values_list("id", _NAMES[kind])
    order = TopologicalSorter(
        {x: y if isinstance(y, list) else [y] * bool(y) for x, y in named}
    ).static_order()
    while ids := list(islice(order, _ROWS_AT_A_TIME)):
        by_id = {row["id"]: row for row in rows.filter(id__in=ids)}
        yield [by_id[each] for each in ids if each in by_id]


def _plain(value: datetime | UUID) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
