"""Set one host up, or undo that. All of its files are read before any is written."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from awareness.client.hosts import NAMES, host_named
from awareness.client.hosts.base import Command, File, Host, Setting
from awareness.client.install import entries
from awareness.client.install.documents import (
    Document,
    document_of,
    read_text,
    value_at,
    write_text,
)
from awareness.client.install.jsonc import JsonDocument
from awareness.core.ids import digest
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_RECEIPTS = "installed.json"
_SKILLS = Path(__file__).parents[1] / "skills"

# The new text of each file. None stands for a file that is to go.
Texts = dict[Path, str | None]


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


def outdated_hosts(command: Command, data: DataFolder) -> list[str]:
    """The installed hosts whose files are not as this version would leave them."""

    def is_outdated(host: Host) -> bool:
        try:
            return bool(_plan(host, command, _receipt(data, host))[0])
        except CommandError:
            # An install will name the cause.
            return True

    installed = installed_hosts(data)
    return [name for name in NAMES if name in installed and is_outdated(host_named(name))]


def install(host: Host, command: Command, data: DataFolder) -> Changes:
    receipt = _receipt(data, host)
    texts, left = _plan(host, command, receipt)
    # Two hosts may share a folder that we made, and whichever goes last removes it.
    shared = {folder for each in data.read(_RECEIPTS).values() for folder in each["folders"]}
    made = {str(x) for file in texts for x in file.parents if str(x) in shared or not x.exists()}
    receipt.folders = sorted({*receipt.folders, *made})
    _require_writable(texts)
    data.write(_RECEIPTS, {**data.read(_RECEIPTS), host.name: asdict(receipt)})
    return Changes(_write(texts), left)


def _plan(host: Host, command: Command, receipt: Receipt) -> tuple[Texts, list[Path]]:
    """What an install would write, and the edited files that it would leave. Fills the receipt."""
    texts: Texts = {}
    left = []
    for file, settings in _by_file(host, command).items():
        with _leaving_alone(file):
            old = read_text(file)
            if not isinstance(settings[0], File):
                document = _readable_by(host, document_of(file, old or ""))
                empty = [] if old is None else list(entries.empty_containers(document.value))
                receipt.empty.setdefault(str(file), empty)
                entries.add(document, settings, command("hook", host.name))
                new = _checked(file, document)
            elif old in (None, settings[0].text) or digest(old) == receipt.files.get(str(file)):
                new = settings[0].text
                receipt.files[str(file)] = digest(new)
            else:
                left.append(file)
                continue
            if new != old:
                texts[file] = new
    return texts, left


def uninstall(host: Host, command: Command, data: DataFolder) -> Changes:
    """By the receipt, as the host's folder may have moved, and by its settings, if that is lost."""
    receipt, changes = _receipt(data, host), Changes()
    settings = [each for listed in _by_file(host, command).values() for each in listed]
    ours = {str(x.file): digest(x.text) for x in settings if isinstance(x, File)} | receipt.files
    shared = {str(x.file): list[Any]() for x in settings if not isinstance(x, File)} | receipt.empty
    texts: Texts = {}
    for file in map(Path, [*shared, *ours]):
        with _leaving_alone(file):
            if (old := read_text(file)) is None:
                continue
            if str(file) in shared:
                if (new := _without_entries(file, old, settings, shared[str(file)])) != old:
                    texts[file] = new
            elif digest(old) == ours[str(file)]:
                texts[file] = None
            else:
                changes.left.append(file)
    _require_writable(texts)
    changes.changed = _write(texts)
    for folder in reversed(receipt.folders):
        with suppress(OSError):
            Path(folder).rmdir()
    if host.name in (receipts := data.read(_RECEIPTS)):
        del receipts[host.name]
        data.write(_RECEIPTS, receipts)
    return changes


def _without_entries(file: Path, old: str, settings: list[Setting], kept: list[Any]) -> str | None:
    """None if the file had nothing but our entries, and was not there before them."""
    document = document_of(file, old)
    before = document.value
    entries.remove(document, settings, kept)
    if document.value == before:
        return old
    nothing_left = document.text.strip() in ("", "{}") and [] not in kept
    return None if nothing_left and not file.is_symlink() else _checked(file, document)


def _readable_by(host: Host, document: Document) -> Document:
    for liberty, line in document.liberties() if isinstance(document, JsonDocument) else ():
        if liberty not in host.tolerates:
            raise ValueError(f"line {line} has {liberty}, with which {host.title} cannot read it")
    if host.hooks_off and value_at(document, host.hooks_off[0]) is host.hooks_off[1]:
        raise ValueError(f"its setting {'.'.join(host.hooks_off[0])} turns all hooks off")
    return document


def _write(texts: Texts) -> list[Path]:
    for file, text in texts.items():
        with _leaving_alone(file):
            if text is None:
                file.unlink()
            else:
                write_text(file, text)
    return list(texts)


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


def _require_writable(files: Iterable[Path]) -> None:
    for file in files:
        if file.exists() and not os.access(file, os.W_OK):
            raise CommandError(f"{file} was left as it is: it is read-only.")


def _receipt(data: DataFolder, host: Host) -> Receipt:
    return Receipt(**data.read(_RECEIPTS).get(host.name, {}))


@contextmanager
def _leaving_alone(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CommandError(f"{file} was left as it is: {cause}.") from None
