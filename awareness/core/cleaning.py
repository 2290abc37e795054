"""Make input safe for Postgres once, where it enters."""

import codecs
import json
import math
import re
from collections.abc import Callable
from typing import Any

from awareness.core import limits
from awareness.core.errors import Invalid

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LINE_BREAKS = re.compile("[\x85\u2028\u2029]")
_TOO_DEEP = f"JSON is nested more than {limits.JSON_DEPTH} levels deep. Flatten it."


def clean_text(text: str) -> str:
    """Replace NUL and lone surrogates, which neither text nor jsonb can hold."""
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def encoding_of(start: bytes) -> str:
    """By a file's byte-order mark."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(data: bytes) -> str:
    """Raises ValueError for what is not text."""
    text = data.decode(encoding_of(data))
    if "\0" in text or text.startswith("%PDF-"):
        raise ValueError("binary data")
    return text.replace("\r\n", "\n")


def parse_json(source: bytes | str, name: str = "body") -> Any:
    try:
        value = json.loads(source, strict=False)
    except RecursionError:
        raise Invalid(f"{name}: {_TOO_DEEP}") from None
    except ValueError as error:
        raise Invalid(f"{name}: not valid JSON in UTF-8 ({error}).") from None
    return _clean(value, name, depth=1)


def dump_json(value: Any) -> str:
    """The form in which replies are sent, and therefore measured."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def dump_json_line(value: Any, convert: Callable[[Any], Any] | None = None) -> str:
    """For readers that split lines wherever Unicode allows it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=convert)
    return _LINE_BREAKS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _clean(value: Any, field: str, depth: int) -> Any:
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{field[:60]}: NaN and infinity are not JSON. Send a finite number.")
    if not isinstance(value, dict | list):
        return value
    if depth > limits.JSON_DEPTH:
        raise Invalid(f"{field[:60]}: {_TOO_DEEP}")
    # In place, since a copy of millions of small containers would double a large body's memory.
    if isinstance(value, list):
        for place, item in enumerate(value):
            value[place] = _clean(item, field, depth + 1)
        return value
    if any(map(_UNSTORABLE.search, value)):
        value = {clean_text(name): item for name, item in value.items()}
    for name, item in value.items():
        value[name] = _clean(item, name, depth + 1)
    return value
