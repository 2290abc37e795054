"""OpenCode's database. Once version 2 has opened it, it has the tables of both versions."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from awareness.client.hosts import tool_calls
from awareness.client.hosts.base import Piece, Role, Work
from awareness.client.hosts.opencode import EDITORS, HOST
from awareness.client.importers import reading
from awareness.client.importers.edits import with_delegated
from awareness.client.importers.reading import json_object
from awareness.client.importers.records import Problem
from awareness.client.loose import count, folded, is_true, objects, string, word
from awareness.core.ids import digest

_SESSIONS = """
SELECT s.id, s.title, s.directory, p.worktree FROM {} s LEFT JOIN project p ON p.id = s.project_id
WHERE coalesce(s.parent_id, '') = '' AND ? IN ('', s.id) ORDER BY s.time_created, s.id
"""
# Each row is a part of a message: the message's id, time, type and data, and the part's data.
_PARTS = {
    "session": """
        SELECT m.id, m.time_created, NULL, m.data, p.data
        FROM message m JOIN part p ON p.message_id = m.id
        WHERE m.session_id = ? AND m.time_created >= ?
        ORDER BY m.time_created, m.id, p.time_created, p.id""",
    "session_v2": """
        SELECT m.id, m.time_created, m.type, m.data, p.data
        FROM session_message m LEFT JOIN session_part p ON p.message_id = m.id
        WHERE m.session_id = ? AND m.time_created >= ? ORDER BY m.seq, p.ordinal""",
}
_BEFORE_PARTS = """
SELECT id, time_created, type, data, NULL FROM session_message
WHERE session_id = ? AND time_created >= ? ORDER BY seq
"""
_BELOW = """
WITH RECURSIVE below(id, directory) AS (
    SELECT id, directory FROM {0} WHERE parent_id = ?
    UNION SELECT s.id, s.directory FROM {0} s JOIN below b ON s.parent_id = b.id)
SELECT * FROM below
"""
_READ = re.compile("session(_v2|_message|_part)?|message|part|project", re.IGNORECASE)

Read = Iterator[Piece | Work | Problem]


class _Session(NamedTuple):
    table: str
    # For its parts.
    query: str
    id: Any
    folder: str
    metadata: dict[str, Any]


def has_session(path: Path, session: str) -> bool:
    with _opened(path) as database:
        return any(_sessions(database, session))


def pieces(
    path: Path,
    session: str = "",
    position: int = 0,
    wanted: Callable[[dict[str, Any]], bool] = lambda metadata: True,
) -> Read:
    """Of one session from a position on, or of all the sessions that are wanted."""
    with _opened(path) as database:
        for each in _sessions(database, session):
            try:
                if wanted(each.metadata):
                    below = partial(_below, path, database, each, position)
                    yield from with_delegated(_conversation(path, database, each, position), below)
            except sqlite3.DataError:
                yield Problem(f"{path}: session {each.id}", f"a part is {reading.TOO_LARGE}")


def _below(
    path: Path, database: sqlite3.Connection, session: _Session, position: int, *_: str
) -> Read:
    """What its sub-agents did."""
    for own_id, folder in database.execute(_BELOW.format(session.table), [session.id]).fetchall():
        below = session._replace(id=own_id, folder=string(folder))
        yield from _conversation(path, database, below, position)


def _opened(path: Path) -> closing[sqlite3.Connection]:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, reading.MOST_AT_ONCE)
    return closing(database)


def _sessions(database: sqlite3.Connection, only: str) -> Iterator[_Session]:
    """One that was upgraded is in both tables."""
    listed = database.execute("SELECT name, type FROM sqlite_master").fetchall()
    # Reading a view would run the file's own query, which need never end.
    if any(kind == "view" and _READ.fullmatch(str(name)) for name, kind in listed):
        raise ValueError("it has a view in place of one of OpenCode's tables")
    tables = {name for name, _ in listed}
    if tables.isdisjoint(_PARTS):
        raise ValueError("it has no table of OpenCode's sessions")
    for table in filter(tables.__contains__, _PARTS):
        query = _PARTS[table] if table == "session" or "session_part" in tables else _BEFORE_PARTS
        for own_id, title, folder, worktree in database.execute(
            _SESSIONS.format(table), [only]
        ).fetchall():
            # Repositories with no commit share one project, whose worktree is any of theirs.
            within = string(worktree).strip("/") and f"{folder}/".startswith(f"{worktree}/")
            metadata = {"project": worktree if within else folder, "session_title": title}
            yield _Session(table, query, own_id, string(folder), metadata)


def _conversation(
    path: Path, database: sqlite3.Connection, session: _Session, position: int
) -> Read:
    rows = database.execute(session.query, [session.id, position])
    asked: object = None
    for (own_id, created, kind, data), group in groupby(rows, lambda row: row[:4]):
        place = f" message {own_id}"
        try:
            message = folded(json_object(str(data)))
        except ValueError as error:
            yield Problem(f"{path}:{place}", str(error))
            continue
        parts = objects(message.get("content"))
        for *_, part in () if parts else group:
            try:
                parts += [folded(json_object(str(part)))] if part else []
            except ValueError as error:
                yield Problem(f"{path}:{place}", str(error))
        role, text = _said(word(kind or message.get("role")), message, parts)
        if role == Role.USER and text:
            # A fork gives its copies new ids, and keeps their times. A whole digest of the text
            # would let anyone test guesses at a secret that was redacted from it.
            asked = (created, len(text), digest(text)[:2])
        yield Work(tokens=_tokens(message) if role == Role.ASSISTANT else role == Role.SUMMARY)
        if files := _edited(parts, session.folder):
            yield Work(files, call=(created, *files), time=created)
        yield Piece(
            role=role,
            text=text,
            key=[text] if role == Role.SUMMARY else (asked, created),
            session=str(session.id),
            metadata=session.metadata,
            time=created,
            place=place,
            position=count(created),
            former_id=str(own_id),
        )


def _said(kind: str, message: dict[str, Any], parts: list[dict[str, Any]]) -> tuple[str, str]:
    # A synthetic part is one that the host or a plugin added.
    own = (x for x in parts if word(x.get("type")) == "text" and not is_true(x.get("synthetic")))
    texts = [string(each.get("text")).strip() for each in (message, *own)]
    text = "\n\n".join(filter(None, texts))
    if kind == "compaction" or (kind == Role.ASSISTANT and is_true(message.get("summary"))):
        return Role.SUMMARY, text or string(message.get("summary"))
    if kind == Role.USER:
        return kind, HOST.typed(text)
    return Role.ASSISTANT, text if kind == Role.ASSISTANT else ""


def _edited(parts: list[dict[str, Any]], folder: str) -> list[str]:
    states = (folded(x.get("state")) for x in parts if (x.get("tool") or x.get("name")) in EDITORS)
    done = (each.get("input") for each in states if each.get("status") == "completed")
    return [file for arguments in done for file in tool_calls.files_of(arguments, folder)]


def _tokens(message: dict[str, Any]) -> int:
    tokens = folded(message.get("tokens"))
    counts = [*folded(tokens.get("cache")).values(), tokens.get("input"), tokens.get("output")]
    return sum(map(count, counts))
