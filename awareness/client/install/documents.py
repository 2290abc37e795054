"""A host's settings file, in JSON or TOML, read and written with its comments and its layout."""

import os
import shutil
import tempfile
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from awareness.client.install.jsonc import JsonDocument, Keys


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._mark = "\ufeff" * text.startswith("\ufeff")
        self._newline = "\r\n" if "\r\n" in text else "\n"
        try:
            self._root = tomlkit.parse(text.removeprefix("\ufeff").replace("\r\n", "\n"))
        except TOMLKitError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None

    @property
    def value(self) -> dict[str, Any]:
        return self._root.unwrap()

    @property
    def text(self) -> str:
        return self._mark + self._root.as_string().replace("\n", self._newline)

    def set(self, keys: Keys, value: Any) -> None:
        parent = self._find(keys[:-1])
        if not isinstance(value, dict) or isinstance(parent, InlineTable):
            parent[keys[-1]] = value
            return
        # At the end. Anywhere else, a table's heading would take in the keys that follow it.
        for key in reversed(keys):
            value = {key: value}
        text = self._root.as_string()
        self._root = tomlkit.parse(text + "\n" * bool(text) + tomlkit.dumps(value))

    def remove(self, keys: Keys) -> None:
        before = self._root.as_string().splitlines(keepends=True)
        del self._find(keys[:-1])[keys[-1]]
        after = self._root.as_string().splitlines(keepends=True)
        # tomlkit counts the comments that follow a table as its own, and takes them with it.
        for how, start, end, place, _ in SequenceMatcher(None, before, after).get_opcodes()[::-1]:
            if how == "delete":
                after[place:place] = [x for x in before[start:end] if x.lstrip().startswith("#")]
        # The empty line that stood before a last table.
        is_spare = after[-1:] == ["\n"] and before[-1] != "\n"
        self._root = tomlkit.parse("".join(after[:-1] if is_spare else after))

    def _find(self, keys: Keys) -> Any:
        table: Any = self._root
        for key in keys:
            table = table[key]
        return table


Document = JsonDocument | TomlDocument


def read_text(path: Path) -> str | None:
    """None if there is no such file. Raises OSError, or ValueError for what is not UTF-8."""
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise ValueError("it is not text in UTF-8") from None


def document_of(path: Path, text: str) -> Document:
    return TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)


def value_at(document: Document, keys: Keys) -> Any:
    value: Any = document.value
    for key in keys:
        if isinstance(value, list) and isinstance(key, int):
            value = value[key]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def write_text(path: Path, text: str) -> None:
    """At once, since the host may be running. A link stays a link, and a file keeps its mode."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as draft:
        try:
            draft.write(text.encode())
            draft.flush()
            os.fsync(draft.fileno())
            if target.exists():
                shutil.copymode(target, draft.name)
            Path(draft.name).replace(target)
        finally:
            Path(draft.name).unlink(missing_ok=True)
