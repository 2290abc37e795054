"""Claude Code's transcripts and OpenCode's database, as prompts and whole answers."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from awareness.client.importers.reading import (
    MOST_AT_ONCE,
    TOO_LARGE,
    Problem,
    Read,
    events,
    folded,
    is_true,
    json_lines,
    json_object,
    moment,
    word,
)
from awareness.core.ids import digest

_ROLES = ("user", "assistant")
_NOT_SAID = ("iscompactsummary", "ismeta", "issidechain")
_NOT_TYPED = re.compile(
    r"<(?:command-name|local-command-stdout|local-command-caveat)>"
    r"|\A\s*(?:\[Request interrupted|<(?:current_time|context_status|state_files)>)"
)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)

_SESSIONS = """
SELECT s.id, s.title, iif(coalesce(p.worktree, '') IN ('', '/'), s.directory, p.worktree)
FROM session s LEFT JOIN project p ON p.id = s.project_id
WHERE coalesce(s.parent_id, '') = '' ORDER BY s.time_created, s.id
"""
_PARTS = """
SELECT m.id, m.time_created, m.data, p.data FROM message m JOIN part p ON p.message_id = m.id
WHERE m.session_id = ? ORDER BY m.time_created, m.id, p.time_created, p.id
"""


@dataclass(frozen=True)
class Piece:
    where: str
    session: str
    id: str
    role: str
    text: str
    time: str | None
    metadata: dict[str, Any]


def read_claude_code(path: Path) -> Read:
    return _as_turns(_claude_pieces(path), "claude-code")


def read_opencode(path: Path) -> Read:
    return _as_turns(_opencode_pieces(path), "opencode")


def _as_turns(pieces: Iterable[Piece | Problem], source: str) -> Read:
    """An answer comes in many pieces, between which tools were called."""
    turn: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Problem):
            yield piece
            continue
        if turn and not _goes_on(turn[-1], piece):
            yield from _joined(turn, source)
            turn = []
        if not any(each == piece for each in turn[-1:]):
            turn.append(piece)
    yield from _joined(turn, source) if turn else ()


def _goes_on(last: Piece, piece: Piece) -> bool:
    return (last.session, last.role) == (piece.session, piece.role) and (
        piece.role == "assistant" or last.id == piece.id
    )


def _joined(turn: list[Piece], source: str) -> Read:
    first = turn[0]
    labels = {
        "actor": first.role,
        "session_id": first.session,
        "event_type": "message",
        "source": source,
    }
    text = "\n\n".join(each.text for each in turn)
    metadata = {
        name: value for name, value in first.metadata.items() if isinstance(value, str) and value
    }
    return events(
        first.where,
        f"{source}:{first.session}:{first.id}",
        text,
        timestamp=first.time,
        metadata=metadata,
        **labels,
    )


def _claude_pieces(path: Path) -> Iterator[Piece | Problem]:
    time = None
    with path.open("rb") as file:
        for read in json_lines(file, str(path)):
            if isinstance(read, Problem):
                yield read
                continue
            where, line = read[0], folded(read[1])
            role, text = (
                word(line.get("type")),
                _claude_text(folded(line.get("message")).get("content")),
            )
            if role == "user":
                text = "" if _NOT_TYPED.search(text) else _REMINDER.sub("", text).strip()
            if role not in _ROLES or not text or any(is_true(line.get(x)) for x in _NOT_SAID):
                continue
            try:
                time = moment(line.get("timestamp"))
            except ValueError as error:
                time = time or moment(path.stat().st_mtime)
                yield Problem(
                    where, f"timestamp: {error}, so a time near it stands in", skipped=False
                )
            session, own_id = (
                line.get("sessionid") or path.stem,
                line.get("uuid") or digest(line.get("timestamp"), text),
            )
            metadata = {"project": line.get("cwd"), "branch": line.get("gitbranch")}
            yield Piece(where, str(session), str(own_id), role, text, time, metadata)


def _claude_text(content: Any) -> str:
    if not isinstance(content, list):
        return content.strip() if isinstance(content, str) else ""
    blocks = [folded(each) for each in content]
    if any("tooluseid" in each or word(each.get("type")) == "toolresult" for each in blocks):
        return ""
    return "\n".join(
        str(x.get("text") or "") for x in blocks if word(x.get("type")) == "text"
    ).strip()


def _opencode_pieces(path: Path) -> Iterator[Piece | Problem]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_AT_ONCE)
        for session, title, project in database.execute(_SESSIONS).fetchall():
            metadata = {"project": project, "session_title": title}
            try:
                for row in database.execute(_PARTS, [session]):
                    yield from _opencode_piece(f"{path}: message {row[0]}", session, metadata, row)
            except sqlite3.DataError:
                yield Problem(f"{path}: session {session}", f"a part is {TOO_LARGE}")


def _opencode_piece(
    where: str, session: object, metadata: dict[str, Any], row: tuple[Any, ...]
) -> Iterator[Piece | Problem]:
    message_id, created, message, part = row
    try:
        about, said = folded(json_object(str(message))), folded(json_object(str(part)))
        time = moment(created)
    except ValueError as error:
        yield Problem(where, str(error))
        return
    role, text = word(about.get("role")), str(said.get("text") or "").strip()
    # Recalled memory that was put into a prompt, and a summary made at compaction.
    injected = is_true(said.get("synthetic")) or (
        role == "assistant" and is_true(about.get("summary"))
    )
    if role in _ROLES and word(said.get("type")) == "text" and text and not injected:
        yield Piece(where, str(session), str(message_id), role, text, time, metadata)
