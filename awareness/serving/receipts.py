"""A reply less all of its text: what a retry is told once something may have been deleted."""

import json
import re
from typing import Any

from awareness.core.cleaning import dump_json

NOTICE = "This was done before. Something has been deleted since, so the reply's text is not kept."

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|awdoc_\d+"
_IN_PROSE = re.compile(rf"{_ID}|claim_token\W+[0-9a-f]{{32}}")
# The server makes up these strings, and the names within these objects.
_OWN_STRINGS = ("status", "claim_token", "api_key")
_OWN_OBJECTS = ("task", "redactions")


def without_text(reply: str) -> str:
    try:
        whole = json.loads(reply)
    except ValueError:
        whole = None
    if not isinstance(whole, dict):
        return reply and " ".join([NOTICE, *_IN_PROSE.findall(reply)])
    kept = _textless_fields(whole)
    return reply if kept == whole else dump_json(kept | {"notice": NOTICE})


def _textless_fields(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for name, value in fields.items():
        if name in _OWN_OBJECTS and isinstance(value, dict):
            kept[name] = _textless_fields(value)
        elif name in _OWN_STRINGS or _is_textless(value):
            kept[name] = value
    return kept


def _is_textless(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_textless, value))
    if isinstance(value, str):
        return bool(re.fullmatch(_ID, value))
    return not isinstance(value, dict)
