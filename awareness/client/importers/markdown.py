"""Markdown files: notes, decision records, and instructions for agents. Each becomes a card."""

import os
import re
from collections.abc import Generator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

import yaml

from awareness.client.importers.reading import (
    Problem,
    Read,
    Record,
    events,
    moment,
    text_of,
)
from awareness.client.loose import folded
from awareness.core import limits
from awareness.core.ids import digest
from awareness.core.redaction import identifier

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)?(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# Parsed, YAML can take hundreds of times its size.
_FRONT_MATTER_CHARS = 2**16
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_TAG = re.compile(r"(?<!\S)#(\d*+[^\W\d][\w/-]*+)(?!\S)")
_DATE_LINE = re.compile(r"^[ \t*-]*date[ \t*]*:[ \t*]*(\S.*)$", re.IGNORECASE | re.MULTILINE)
_DECISION_HEADING = re.compile(
    r"^#+ (?:decision|decision outcome)[ \t]*$", re.IGNORECASE | re.MULTILINE
)
_DECISION_FOLDERS = {"adr", "adrs", "decisions", "decision-records"}
_TIMES = ("updatedat", "modifiedat", "updated", "modified", "date", "createdat", "created")


@dataclass(frozen=True)
class Note:
    about: dict[str, Any]
    title: str
    body: str

    def said(self, *names: str) -> str:
        """The first that is text. A list is never spelt out: by aliases it can be of any size."""
        return next((x for name in names if isinstance(x := self.about.get(name), str) and x), "")


def read_note(path: Path, root: Path, zone: tzinfo) -> Read:
    """`root` is the folder that the user named."""
    note = yield from parse_note(path)
    if not note.body:
        yield Problem(str(path), "it has no text")
        return
    tags = _tags(note)
    pinned = os.environ.get("LINKLY_MEMORY_TAG", "记忆").lstrip("#") in tags
    among_decisions = path.parent.name.lower() in _DECISION_FOLDERS
    is_decision = among_decisions or _DECISION_HEADING.search(note.body)
    name = note.said("noteid") or _name(path, root)
    category = "key_point" if pinned else "decision" if is_decision else "page"
    dated = _DATE_LINE.search(note.body[:1000]) if is_decision else None
    stated = note.said(*_TIMES) or (dated and dated[1])
    try:
        time = moment(stated, zone) if stated else None
    except ValueError as error:
        time = None
        yield Problem(str(path), f"{error}, so the file's own time stands in", skipped=False)
    fields = {"title": note.title, "category": category, "tags": tags, "pinned": pinned}
    yield from card(path, f"notes/{name}", note.body, time, **fields)


def card(path: Path, key: str, text: str, time: str | None = None, **fields: Any) -> Read:
    # First, since the server would not know every token in lower case.
    key = identifier(key)
    key = key.casefold() if len(key) <= 200 else f"{key[:160].casefold()}-{digest(key)[:16]}"
    time = time or moment(path.stat().st_mtime)
    if len(text) > limits.CARD_CHARS:
        yield Problem(str(path), "too long for a card, so it is kept as a document", skipped=False)
        yield from events(
            str(path),
            f"import:{digest(key, text)}",
            text,
            title=fields.get("title"),
            timestamp=time,
            scope="knowledge",
        )
        return
    about = {"key": key, "external_id": f"import:{key}", "effective_at": time}
    yield Record("card", {**about, "summary": text, **fields}, str(path))


def parse_note(path: Path) -> Generator[Problem, None, Note]:
    text, about = text_of(path).replace("\r", "\n"), {}
    front = _FRONT_MATTER.match(text)
    if front and front.end() > _FRONT_MATTER_CHARS:
        yield Problem(
            f"{path}:1", "its front matter is too long, so it is kept as text", skipped=False
        )
    elif front:
        try:
            # This loader makes nothing but strings, lists and objects.
            about = folded(yaml.load(front[1] or "", yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError):
            yield Problem(
                f"{path}:1", "its front matter is not YAML, so it is kept as text", skipped=False
            )
        text = text[front.end() :] if about or not front[1] else text
    first, _, rest = text.strip().partition("\n")
    heading = first.strip().lstrip("#").strip()
    title = about.get("title") if isinstance(about.get("title"), str) else None
    title = title or (heading if any(map(str.isalnum, heading)) else path.stem)
    body = (
        rest.strip()
        if re.match(r"# ", first) and heading == title and rest.strip()
        else text.strip()
    )
    return Note(about, title[:200], body)


def _tags(note: Note) -> list[str]:
    listed = note.about.get("tags") or []
    listed = re.split(r"[,\s]+", listed) if isinstance(listed, str) else listed
    found = [*listed, *_TAG.findall(_CODE.sub(" ", note.body[: limits.CARD_CHARS]))]
    tags = (
        each.strip().lstrip("#")[: limits.LABEL_CHARS] for each in found if isinstance(each, str)
    )
    return list(dict.fromkeys(filter(None, tags)))[: limits.TAGS]


def _name(path: Path, root: Path) -> str:
    """From the name of its repository on, so that it is the same whichever folder was named."""
    path, root = path.resolve(), root.resolve()
    repository = next((each for each in path.parents if (each / ".git").exists()), None)
    return path.relative_to((repository or root).parent).with_suffix("").as_posix()
