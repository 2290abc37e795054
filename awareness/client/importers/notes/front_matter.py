"""The properties at the top of a note, as people type them."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import yaml

_FENCED = re.compile(
    r"\A\s*+(?:---[ \t]*\n(?P<yaml>.*?\n)??(?:---|\.\.\.)|\+\+\+[ \t]*\n(?P<toml>.*?\n)??\+\+\+)"
    r"[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
# Parsed, YAML can take hundreds of times its size.
_MOST_CHARS = 2**16
_PROPERTY = re.compile(r"(\w[\w -]{0,99}):(.*)", re.DOTALL)
_NEXT_PROPERTY = re.compile(r"\n(?=[^\s#-])")
_COMMENT = re.compile(r"^#.*", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*+-[ \t]++(.*)", re.MULTILINE)
# YAML would take `tags: #a` and `title: Issue #12` for comments.
_HASH = re.compile(r"[ \t]#\w")
# Since BaseLoader makes nothing but strings, lists and objects, no other error can arise.
_NOT_YAML = (yaml.YAMLError, RecursionError, ValueError, OverflowError)


def split(text: str) -> tuple[dict[str, Any], str, str]:
    """The properties, the text that they were read from, and the rest.

    Raises ValueError, with the cause, if there is front matter that cannot be read.
    """
    if not (fenced := _FENCED.match(text)):
        return {}, "", text
    if fenced.end() > _MOST_CHARS:
        raise ValueError("its front matter is too long")
    front = (fenced["toml"] or fenced["yaml"] or "").replace("\N{NO-BREAK SPACE}", " ")
    properties = _toml(front) if fenced["toml"] else _yaml(front)
    # Two rules with a paragraph between them are no front matter.
    is_text = not properties and front.strip()
    return ({}, "", text) if is_text else (properties, front, text[fenced.end() :])


def _toml(front: str) -> dict[str, Any]:
    try:
        read = tomllib.loads(front)
    except (ValueError, RecursionError):
        raise ValueError("its front matter is not TOML") from None
    return {name: x if isinstance(x, list | dict) else str(x) for name, x in read.items()}


def _yaml(front: str) -> dict[str, Any]:
    entries = _NEXT_PROPERTY.split(_COMMENT.sub("", front).strip())
    typed = [x for x in map(_PROPERTY.fullmatch, entries) if x]
    try:
        whole = yaml.load(front, yaml.BaseLoader)
    except _NOT_YAML:
        if len(typed) < len(entries):
            raise ValueError("its front matter is not YAML") from None
        whole = None
    if isinstance(whole, dict):
        return whole | {x[1].strip(): _value(x[2]) for x in typed if _HASH.search(x[2])}
    return {x[1].strip(): _value(x[2]) for x in typed} if len(typed) == len(entries) else {}


def _value(typed: str) -> Any:
    """What is not YAML, such as a title with a colon, means what it says."""
    if not _HASH.search(typed) or typed.lstrip().startswith(("'", '"', "|", ">")):
        with suppress(*_NOT_YAML):
            return yaml.load(f"value: {typed}", yaml.BaseLoader)["value"]
    return [each.strip(" \t'\"") for each in _ITEM.findall(typed)] or " ".join(typed.split())
