"""Read one Markdown file: a note, a decision record, or instructions for agents."""

import os
import re
from collections.abc import Generator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

from awareness.client.importers.dates import moment
from awareness.client.importers.notes import front_matter
from awareness.client.importers.reading import text_of
from awareness.client.importers.records import Problem, Read, Record, events
from awareness.client.loose import folded
from awareness.core import limits
from awareness.core.cleaning import clean_text
from awareness.core.ids import digest
from awareness.core.redaction import identifier
from awareness.runtime.checkouts import checkout_around, project_root

SUFFIXES = (".md", ".markdown", ".mdx")
_MOST_ALIASES, _MOST_LINKS, _NAME_CHARS = 15, 200, 200
_CODE = re.compile(r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*`", re.DOTALL)
_TAG = re.compile(r"(?<!\S)#(\d*+[^\W\d][\w/-]*+)(?!\S)")
_LINK = re.compile(r"\[\[([^][\n|#^]{1,300}+)(?:[|#^][^][\n]{0,300}+)?\]\]")
_ATTACHMENT = re.compile(r"\.(png|jpe?g|gif|svg|webp|pdf|mp[34]|mov|wav|canvas|base)$", re.I)
_HEADING = re.compile(r"#[ \t]++(.*)|(.+)\n={3,}[ \t]*(?:\n|\Z)")
_DATE_LINE = re.compile(r"^[ \t*-]*date[ \t*]*:[ \t*]*(\S.*)$", re.IGNORECASE | re.MULTILINE)
_STATUS_LINE = re.compile(
    r"^(?:[ \t*-]*+status[ \t*]*+:[ \t*]*+|#++ status[ \t]*+\n\s*+)([^#\s].*)$", re.I | re.M
)
_DECISION_HEADING = re.compile(
    r"^#+ (?:decision|decision outcome)[ \t]*$", re.IGNORECASE | re.MULTILINE
)
_DECISION_FOLDERS = {"adr", "adrs", "decisions", "decision-records"}
_TIMES = ("updatedat", "modifiedat", "updated", "modified", "lastmod", "date", "createdat")
_RETIRING = re.compile(
    r"\W*+(?:(?P<superseded>super[sc]eded|replaced)(?:[\W_]*+by\b(?P<by>.*))?"
    r"|deprecated|obsolete|outdated|archived|retired|rejected|withdrawn|abandoned)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Note:
    # The front matter, under folded names, and as it was typed.
    about: dict[str, Any]
    front: str
    heading: str
    body: str

    def said(self, *names: str) -> str:
        """The first that is text. Some editors keep even a single value in a list."""
        return next((x[0] for name in names if (x := _texts(self.about.get(name)))), "")

    def listed(self, *names: str, between: str) -> list[str]:
        values = [self.about.get(name) for name in names]
        lists = (re.split(between, x.strip("[]")) if isinstance(x, str) else x for x in values)
        return [text for each in lists for text in _texts(each)]


@dataclass(frozen=True)
class NoteRecord(Record):
    """A card's fields, with what else tells this note from others."""

    # All that the file says, wherever it lies and however it was saved.
    text: str
    note_id: str
    links: list[str]
    # How the note names the one that has superseded it.
    successor: str


def read_note(path: Path, key: str, zone: tzinfo) -> Read:
    note = yield from _parse(path)
    if not note.body:
        yield Problem(str(path), "it has no text")
        return
    prose = _CODE.sub(" ", note.body[: limits.CARD_CHARS])
    tags, title, note_id = _tags(note, prose), _title(note, path), note.said("noteid")
    pinned = os.environ.get("LINKLY_MEMORY_TAG", "记忆").lstrip("#") in tags
    among_decisions = path.parent.name.lower() in _DECISION_FOLDERS
    is_decision = key.startswith("notes/") and (among_decisions or _DECISION_HEADING.search(prose))
    start = prose[:1000] if is_decision else ""
    time = yield from _time(path, note.said(*_TIMES, "created") or _found(_DATE_LINE, start), zone)
    key = stored_key(f"notes/{note_id}" if note_id else key)
    if len(note.body) > limits.CARD_CHARS:
        yield from as_document(path, key, note.body, title, time)
        return
    stated = note.said("status") or _found(_STATUS_LINE, start)
    status, successor = _standing(stated, note.said("supersededby"))
    aliases = [x[:_NAME_CHARS] for x in note.listed("aliases", "alias", between=",")]
    about = {"aliases": aliases[:_MOST_ALIASES], "status": stated[:_NAME_CHARS]}
    fields = {
        "key": key,
        "title": title,
        "summary": note.body,
        "category": "key_point" if pinned else "decision" if is_decision else "page",
        "tags": tags,
        "pinned": pinned,
        "status": status,
        "effective_at": time,
        "metadata": {"note": clean_text(path.stem)} | {x: y for x, y in about.items() if y},
    }
    text = "\n".join((note.front, note.heading, note.body))
    yield NoteRecord("card", fields, str(path), text, note_id, _links(note, prose), successor)


def key_of(path: Path, root: Path) -> str:
    """From its repository's name on, or else from that of `root`, the folder that was named."""
    if checkout := checkout_around(path.parent):
        return key_within(project_root(checkout).name, path.relative_to(checkout))
    return key_within(root.name, path.relative_to(root))


def key_within(folder: str, path: Path) -> str:
    return Path("notes", folder, path).with_suffix("").as_posix()


def stored_key(key: str) -> str:
    # First, since the server would not know every token in lower case.
    key = identifier(clean_text(key))
    return key.casefold() if len(key) <= 200 else f"{key[:160].casefold()}-{digest(key)[:16]}"


def as_document(path: Path, key: str, text: str, title: str, time: str) -> Read:
    yield Problem(str(path), "too long for a card, so it is kept as a document", skipped=False)
    name = f"import:{digest(key, text)}"
    yield from events(str(path), name, text, title=title, timestamp=time, scope="knowledge")


def _parse(path: Path) -> Generator[Problem, None, Note]:
    text = text_of(path).replace("\r", "\n").strip("\ufeff\x1a")
    try:
        properties, front, text = front_matter.split(text)
    except ValueError as error:
        properties, front = {}, ""
        yield Problem(f"{path}:1", f"{error}, so it is kept as text", skipped=False)
    about, text = folded(properties), text.strip()
    found = _HEADING.match(text)
    heading = (found[1] or found[2]).strip() if found else ""
    rest = text[found.end() :].strip() if found else ""
    is_title = _texts(about.get("title"))[:1] in ([], [heading])
    return Note(about, front, heading, (is_title and rest) or text or _spelt_out(properties))


def _spelt_out(properties: dict[str, Any]) -> str:
    """The text of a note that has only properties."""
    lines, room = [], limits.CARD_CHARS // 2
    for name, value in properties.items():
        if room > 0 and (texts := _texts(value)):
            lines.append(f"{name}: {', '.join(each[:1000] for each in texts)}"[:room])
            room -= len(lines[-1]) + 1
    return "\n".join(lines)


def _texts(value: Any) -> list[str]:
    """Lists within lists are not opened further: through YAML's aliases they can be of any size."""
    items = value[:100] if isinstance(value, list) else [value]
    # YAML reads [[a link]] as a list in a list.
    for _ in range(2):
        items = [x[0] if isinstance(x, list) and len(x) == 1 else x for x in items]
    return [text for each in items if isinstance(each, str) and (text := each.strip())]


def _title(note: Note, path: Path) -> str:
    # An app that gives its notes ids does not give their files telling names.
    first_line = note.body.partition("\n")[0].lstrip("# ") if note.said("noteid") else ""
    titles = (x for x in (note.heading, first_line) if any(map(str.isalnum, x)))
    return (note.said("title") or next(titles, path.stem))[:_NAME_CHARS]


def _tags(note: Note, prose: str) -> list[str]:
    found = [*note.listed("tags", "tag", between=r"[,\s]+"), *_TAG.findall(prose)]
    tags = (each.lstrip("#")[: limits.LABEL_CHARS] for each in found)
    return list(dict.fromkeys(filter(None, tags)))[: limits.TAGS]


def _time(path: Path, stated: str, zone: tzinfo) -> Generator[Problem, None, str]:
    try:
        if stated:
            return moment(stated, zone)
    except ValueError as error:
        yield Problem(str(path), f"{error}, so the file's own time stands in", skipped=False)
    return moment(path.stat().st_mtime)


def _found(line: re.Pattern[str], text: str) -> str:
    return found[1].strip() if (found := line.search(text)) else ""


def _standing(stated: str, successor: str) -> tuple[str, str]:
    """The card's status, and what the note calls its successor."""
    retiring = _RETIRING.match(stated)
    if successor.lower() in ("null", "~", "none", "n/a", "-", "false"):
        successor = ""
    if successor or (retiring and retiring["superseded"]):
        return "superseded", (successor or (retiring and retiring["by"]) or "")[:500]
    return "archived" if retiring else "active", ""


def _links(note: Note, prose: str) -> list[str]:
    # A shell's `[[ -f x ]]` has a space at each end.
    typed = (x for x in _LINK.findall(f"{note.front}\n{prose}") if x[0] + x[-1] != "  ")
    names = (name_in_link(each) for each in typed if not _ATTACHMENT.search(each))
    return list(dict.fromkeys(x for x in names if any(map(str.isalnum, x))))[:_MOST_LINKS]


def name_in_link(target: str) -> str:
    """Without its folders and suffix, and the backslash that a table needs before a label."""
    name = target.strip().rstrip("\\").rpartition("/")[2]
    return (name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name)[:_NAME_CHARS]
