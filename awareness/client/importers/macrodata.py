"""A Macrodata folder. Its settings and its indexes stay where they are."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from awareness.client.importers.dates import moment
from awareness.client.importers.notes.markdown import as_document, stored_key
from awareness.client.importers.reading import json_lines, json_object, text_of
from awareness.client.importers.records import Problem, Read, Record, events
from awareness.client.loose import folded, string, word
from awareness.core import limits
from awareness.core.ids import digest

_SECTIONS = ("identity", "human", "today", "workspace")
_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+(?:\[ \]\s*)?")


def root_of(folder: Path, *, follows_settings: bool = True) -> Path | None:
    """The folder itself, or the one that its settings point to, if it has Macrodata's files."""
    for settings in _within(folder, "config.json") if follows_settings else ():
        # The file may be another program's. RuntimeError is for `~name` with no such user.
        with suppress(ValueError, OSError, RuntimeError):
            named = string(folded(json_object(text_of(settings))).get("root"))
            if named and _is_one(root := folder / Path(named).expanduser()):
                return root.resolve()
    return folder if _is_one(folder) else None


def files(root: Path, zone: str) -> Iterator[tuple[Path, Callable[[], Read]]]:
    states = _within(root, "state/*.md")
    if not any(path.stem.lower() == "identity" for path in states):
        states += _within(root, "identity.md")
    for path in states:
        yield path, partial(_flags if path.stem.lower() == "flags" else _state, path)
    for path in _within(root, "journal/*.jsonl"):
        yield path, partial(read_journal, path)
    for path in _within(root, "reminders/*.json"):
        yield path, partial(_schedule, path, zone)


def pages(root: Path) -> dict[Path, str]:
    """Each with its key."""
    keys: dict[str, Path] = {}
    for path in (*_within(root, "entities/*/*.md"), *_within(root, "topics/*.md")):
        key = f"{path.parent.name}/{path.stem}".casefold()
        # Topics have two homes, and one name can be in both.
        keys[f"{key}-2" if key in keys else key] = path
    return {path: key for key, path in keys.items()}


def read_journal(path: Path) -> Read:
    with path.open("rb") as file:
        for read in json_lines(file, str(path), path.stat().st_size):
            if isinstance(read, Problem):
                yield read
                continue
            where, entry = read[0], folded(read[1])
            if not isinstance(content := entry.get("content"), str) or not content.strip():
                yield Problem(where, "it has no content")
                continue
            try:
                time = moment(entry.get("timestamp"))
            except ValueError as error:
                time = moment(
                    path.stem
                    if re.fullmatch(r"\d{4}-\d\d-\d\d", path.stem)
                    else path.stat().st_mtime
                )
                yield Problem(
                    where, f"timestamp: {error}, so the file's date stands in", skipped=False
                )
            topic, about = (
                str(entry.get("topic") or "general").strip(),
                folded(entry.get("metadata")),
            )
            metadata = {"topic": topic} | {x: about[x] for x in ("intent",) if about.get(x)}
            labels = {"event_type": "journal", "source": str(about.get("source") or "macrodata")}
            yield from events(
                where,
                f"macrodata:{digest(time, topic, content.strip())}",
                content.strip(),
                timestamp=time,
                metadata=metadata,
                **labels,
            )


def _is_one(folder: Path) -> bool:
    states = {path.stem.lower() for path in _within(folder, "state/*.md")}
    others = (
        "journal/*.jsonl",
        "reminders/*.json",
        "entities/people/*.md",
        "entities/projects/*.md",
    )
    return bool(states & {*_SECTIONS, "flags"}) or any(_within(folder, each) for each in others)


def _within(folder: Path, pattern: str) -> list[Path]:
    any_case = re.sub(r"[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)
    found = (x for x in folder.glob(any_case) if x.is_file() and not x.name.startswith("."))
    return sorted(path for path in found if not path.is_symlink())


def _state(path: Path) -> Read:
    text, key = text_of(path).strip(), stored_key(path.stem.lower())
    title, time = path.stem.capitalize(), moment(path.stat().st_mtime)
    if len(text) > limits.CARD_CHARS:
        yield from as_document(path, key, text, title, time)
    elif text:
        fields = {"key": key, "external_id": f"import:{key}", "effective_at": time, "title": title}
        # Only four keys are state sections. Pinned, any other is shown at every start as well.
        yield Record("card", {**fields, "summary": text, "pinned": key not in _SECTIONS}, str(path))


def _flags(path: Path) -> Read:
    for number, line in enumerate(io.StringIO(text_of(path)), 1):
        text = _BULLET.sub("", line).strip()
        if any(map(str.isalnum, text)) and not text.startswith(("#", "<!--", "[x]")):
            flag = {
                "category": "flag",
                "summary": text,
                "external_id": f"import:flag:{digest(text)}",
            }
            yield Record(
                "card", {**flag, "effective_at": moment(path.stat().st_mtime)}, f"{path}:{number}"
            )


def _schedule(path: Path, zone: str) -> Read:
    reminder = folded(json_object(text_of(path)))
    name, when = str(reminder.get("id") or path.stem), reminder.get("expression")
    fields = {
        "name": name,
        "title": reminder.get("description") or name,
        "detail": reminder.get("payload"),
    }
    timing = (
        {"run_at": moment(when, ZoneInfo(zone))}
        if word(reminder.get("type")) == "once"
        else {"cron": when}
    )
    yield Record("schedule", {**fields, **timing, "timezone": zone}, str(path))
