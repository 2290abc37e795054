"""Set one host up, or undo that. All of its files are read before any is written."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from awareness.client.hosts.base import Command, File, Hook, Host, Server, Setting
from awareness.client.install import entries
from awareness.client.install.documents import Document, document_of, read_text, write_text
from awareness.core.ids import digest
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_RECEIPTS = "installed.json"
_SKILLS = Path(__file__).parents[1] / "skills"


@dataclass
class Receipt:
    """What the files alone cannot tell an uninstall."""

    # The digest of each file that is wholly ours, by which a user's edit shows.
    files: dict[str, str] = field(default_factory=dict)
    # For each settings file, the containers in it that were empty before we came.
    empty: dict[str, list[Any]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


@dataclass
class Changes:
    changed: list[Path] = field(default_factory=list)
    # Files of ours that the user has edited, and that are therefore theirs.
    left: list[Path] = field(default_factory=list)


def installed_hosts(data: DataFolder) -> list[str]:
    return list(data.read(_RECEIPTS))


def install(host: Host, command: Command, data: DataFolder) -> Changes:
    receipt, changes = _receipt(data, host), Changes()
    texts: dict[Path, str] = {}
    for file, settings in _by_file(host, command).items():
        with _leaving_alone(file):
            old = read_text(file)
            if not isinstance(settings[0], File):
                new = _with_entries(file, old, settings, command("hook", host.name), receipt)
            elif _is_unedited(old, settings[0], receipt):
                new = settings[0].text
                receipt.files[str(file)] = digest(new)
            else:
                changes.left.append(file)
                continue
            if new != old:
                _require_writable(file)
                texts[file] = new
    # Two hosts may share a folder that we made, and whichever goes last removes it.
    shared = {folder for each in data.read(_RECEIPTS).values() for folder in each["folders"]}
    made = {str(x) for file in texts for x in file.parents if str(x) in shared or not x.exists()}
    receipt.folders = sorted({*receipt.folders, *made})
    data.write(_RECEIPTS, {**data.read(_RECEIPTS), host.name: asdict(receipt)})
    for file, text in texts.items():
        with _leaving_alone(file):
            write_text(file, text)
        changes.changed.append(file)
    return changes


def uninstall(host: Host, command: Command, data: DataFolder) -> Changes:
    receipt, changes = _receipt(data, host), Changes()
    # None for a file that is to go.
    texts: dict[Path, str | None] = {}
    for file, settings in _by_file(host, command).items():
        with _leaving_alone(file):
            if (old := read_text(file)) is None:
                continue
            if not isinstance(settings[0], File):
                new = _without_entries(file, old, settings, receipt)
            elif _is_unedited(old, settings[0], receipt):
                new = None
            else:
                changes.left.append(file)
                continue
            if new != old:
                _require_writable(file)
                texts[file] = new
    for file, text in texts.items():
        with _leaving_alone(file):
            if text is None:
                file.unlink()
            else:
                write_text(file, text)
        changes.changed.append(file)
    for folder in reversed(receipt.folders):
        with suppress(OSError):
            Path(folder).rmdir()
    if host.name in (receipts := data.read(_RECEIPTS)):
        del receipts[host.name]
        data.write(_RECEIPTS, receipts)
    return changes


def _with_entries(
    file: Path, old: str | None, settings: list[Setting], hook: list[str], receipt: Receipt
) -> str:
    document = document_of(file, old or "")
    empty = [] if old is None else list(entries.empty_containers(document.value))
    receipt.empty.setdefault(str(file), empty)
    for setting in settings:
        if isinstance(setting, Hook):
            entries.add_hook(document, setting, hook)
        elif isinstance(setting, Server):
            entries.add_server(document, setting)
    return _checked(file, document)


def _without_entries(file: Path, old: str, settings: list[Setting], receipt: Receipt) -> str | None:
    document, kept = document_of(file, old), receipt.empty.get(str(file), [])
    before = document.value
    if any(isinstance(each, Hook) for each in settings):
        entries.remove_hooks(document, kept)
    for server in (each for each in settings if isinstance(each, Server)):
        entries.remove_server(document, server, kept)
    if document.value == before:
        return old
    nothing_left = document.text.strip() in ("", "{}") and [] not in kept
    return None if nothing_left and not file.is_symlink() else _checked(file, document)


def _checked(file: Path, document: Document) -> str:
    if document_of(file, document.text).value != document.value:
        raise ValueError("its layout could not be edited safely")
    return document.text


def _by_file(host: Host, command: Command) -> dict[Path, list[Setting]]:
    grouped: dict[Path, list[Setting]] = {}
    for setting in (*host.settings(command), *(_skills(host, command) if host.moments else ())):
        grouped.setdefault(setting.file, []).append(setting)
    return grouped


def _skills(host: Host, command: Command) -> Iterator[File]:
    for source in sorted(_SKILLS.glob("*/SKILL.md")):
        text = source.read_text(encoding="utf-8")
        target = host.home() / "skills" / source.relative_to(_SKILLS)
        yield File(target, text.replace("{{awareness}}", shlex.quote(command.program)))


def _is_unedited(text: str | None, ours: File, receipt: Receipt) -> bool:
    return text in (None, ours.text) or digest(text) == receipt.files.get(str(ours.file))


def _require_writable(file: Path) -> None:
    if file.exists() and not os.access(file, os.W_OK):
        raise ValueError("it is read-only")


def _receipt(data: DataFolder, host: Host) -> Receipt:
    return Receipt(**data.read(_RECEIPTS).get(host.name, {}))


@contextmanager
def _leaving_alone(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"{file} was left as it is: {cause}.") from None
