"""Write a memory as a ZIP, a piece at a time, from one snapshot."""

import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.db import connection, transaction
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.archive import layout, readable, stored
from awareness.archive.tables import TABLES, Row
from awareness.core import sql
from awareness.core.cleaning import dump_json_line
from memories.catalog import audit_use
from memories.models import Memory
from squads.board import queries as board

_PIECE_BYTES = 2**16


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
    audit_use(caller, "memory.export", memory)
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
        "counts": {kind: stored.count(memory, kind) for kind in TABLES},
    }
    yield layout.MANIFEST, [json.dumps(manifest, indent=2)]
    settings = {name: getattr(memory, name) for name in ("description", "config")}
    # On each row, so that it cannot be imported into a project by mistake.
    mark: Row = {layout.PERSONAL: True} if memory.is_personal else {}
    yield layout.FILES["memory"], [f"{dump_json_line(mark | settings)}\n"]
    for kind in TABLES:
        lines = (_line(kind, mark | row) for row in stored.rows(memory, kind))
        yield layout.FILES[kind], chain.from_iterable(lines)
    for name, (kind, render) in readable.PAGES.items():
        yield f"markdown/{name}.md", chain.from_iterable(map(render, stored.rows(memory, kind)))
    yield from readable.timeline(stored.events_by_time(memory))


def _line(kind: str, row: Row) -> Iterator[str]:
    """In pieces, since a history can be of any length. It comes last, as an import expects."""
    if not (key := layout.HISTORIES.get(kind)):
        yield f"{dump_json_line(row, _plain)}\n"
        return
    history = row.pop(key)
    yield dump_json_line(row | {key: []}, _plain).removesuffix("]}")
    for n, change in enumerate(history):
        yield ("," if n else "") + dump_json_line(change, _plain)
    yield "]}\n"


def _plain(value: datetime | UUID) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)
