"""Edit JSON that may have comments and trailing commas, and leave every other character alone."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from awareness.client.hosts.base import Liberty

Keys = Sequence[str | int]

_TOKEN = re.compile(
    r"""(?P<skipped>[\s\ufeff]+|//[^\r\n]*|/\*.*?\*/)|"(?:[^"\\]++|\\.)*+"|[\w.+-]+|.""", re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]"}


@dataclass
class _Node:
    value: Any
    start: int
    end: int
    # As an item of a container: where its key begins, and where the comma after it stands.
    item_start: int = 0
    comma: int | None = None
    items: list[tuple[str | int, "_Node"]] = field(default_factory=list)


class JsonDocument:
    """Raises ValueError, which names the line, for a text that is not an object."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "
        if not any(_tokens(text)):
            unfinished = text.strip("\ufeff") and not text.endswith("\n")
            text += self._newline * bool(unfinished) + "{}" + self._newline
        self._load(text)

    @property
    def value(self) -> dict[str, Any]:
        return dict(self._root.value)

    def liberties(self) -> Iterator[tuple[Liberty, int]]:
        """Each with its line."""
        before = ""
        for token in _TOKEN.finditer(self.text):
            found = {"/": Liberty.COMMENT, "\ufeff": Liberty.MARK}.get(token[0][0])
            if before == "," and token[0] in _CLOSERS.values():
                found = Liberty.TRAILING_COMMA
            if found:
                yield found, _line_of(token)
            before = before if token["skipped"] else token[0]

    def set(self, keys: Keys, value: Any) -> None:
        """The last key may be new, or the index after a list's last."""
        parent = self._find(keys[:-1])
        if old := dict(parent.items).get(keys[-1]):
            self._splice((old.start, old.end, json.dumps(value, ensure_ascii=False)))
            return
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        last = parent.items[-1][1] if parent.items else None
        inside = self.text[parent.start : parent.end - 1]
        end = parent.start + len(inside.rstrip())
        if last and "\n" not in inside:
            item = " " + label + json.dumps(value, ensure_ascii=False)
        else:
            outer = self._indent_at(parent.start)
            own_line = last and "\n" in self.text[parent.start : last.item_start]
            indent = self._indent_at(last.item_start) if last and own_line else outer + self._step
            lines = (label + json.dumps(value, indent=self._step, ensure_ascii=False)).split("\n")
            item = "".join(self._newline + indent + line for line in lines)
            item += "" if last or "\n" in self.text[end : parent.end] else self._newline + outer
        if last and last.comma is None:
            self._splice((last.end, last.end, ","), (end, end, item))
        else:
            self._splice((end, end, item + "," * bool(last)))

    def remove(self, keys: Keys) -> None:
        parent, node = self._find(keys[:-1]), self._find(keys)
        start = len(self.text[: node.item_start].rstrip())
        cuts = [(start, node.end, "")]
        if node.comma is not None:
            cuts.append((node.comma, node.comma + 1, ""))
        elif len(parent.items) > 1 and (comma := parent.items[-2][1].comma):
            cuts.insert(0, (comma, comma + 1, ""))
        elif start == parent.start + 1 and not self.text[node.end : parent.end - 1].strip():
            cuts = [(start, parent.end - 1, "")]
        self._splice(*cuts)

    def _find(self, keys: Keys) -> _Node:
        node = self._root
        for key in keys:
            node = dict(node.items)[key]
        return node

    def _indent_at(self, place: int) -> str:
        line = self.text[self.text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, new in reversed(edits):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _load(self, text: str) -> None:
        tokens = _tokens(text)
        try:
            root = _parse(next(tokens), tokens)
        except StopIteration:
            raise ValueError(
                "it ends too early, so a bracket or a quotation mark is missing"
            ) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        if extra := next(tokens, None):
            raise _unexpected(extra)
        if not isinstance(root.value, dict):
            raise ValueError("it is not a JSON object")
        self.text, self._root = text, root


def _tokens(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if not token["skipped"])


def _parse(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Node:
    if (closer := _CLOSERS.get(first[0])) is None:
        try:
            return _Node(json.loads(first[0]), *first.span())
        except ValueError:
            raise _unexpected(first) from None
    items: list[tuple[Any, _Node]] = []
    token = next(tokens)
    while token[0] != closer:
        key, start = len(items), token.start()
        if closer == "}":
            if not token[0].startswith('"'):
                raise _unexpected(token)
            key = _parse(token, tokens).value
            if (colon := next(tokens))[0] != ":":
                raise _unexpected(colon)
            token = next(tokens)
        node = _parse(token, tokens)
        node.item_start, token = start, next(tokens)
        items.append((key, node))
        if token[0] == ",":
            node.comma, token = token.start(), next(tokens)
        elif token[0] != closer:
            raise _unexpected(token)
    values = {key: node.value for key, node in items}
    return _Node(
        values if closer == "}" else [*values.values()], first.start(), token.end(), items=items
    )


def _unexpected(token: re.Match[str]) -> ValueError:
    # Only its first character, since settings hold keys.
    return ValueError(f"line {_line_of(token)} is not valid JSON, at {token[0][0]!r}")


def _line_of(token: re.Match[str]) -> int:
    return token.string.count("\n", 0, token.start()) + 1
