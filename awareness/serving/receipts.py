"""A reply less all of its text: what a retry is told once something may have been deleted."""

import json
import re
from typing import Any

from awareness.core.cleaning import dump_json

NOTICE = "This was done before. Something has been deleted since, so the reply's text is not kept."

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|awdoc_\d+"
_IN_PROSE = re.compile(rf"{_ID}|claim_token\W+[0-9a-f]{{32}}")
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"
# The server makes up these strings, and the names within these objects.
_OWN_STRINGS = ("status", "stage", "commit", "priority", "claim_token", "api_key")
_OWN_OBJECTS = (
    *("task", "briefing", "builds_on", "redactions", "results"),
    *("cards_skipped", "skills_skipped", "insights_skipped"),
)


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
    """Every field stays, so that a program can read the reply as it would the first."""
    return {name: _textless(name, value) for name, value in fields.items()}


def _textless(name: str, value: Any) -> Any:
    if name in _OWN_OBJECTS and isinstance(value, dict):
        return _textless_fields(value)
    if name in _OWN_OBJECTS and isinstance(value, list):
        return [_textless(name, each) for each in value]
    return value if name in _OWN_STRINGS or _is_textless(value) else type(value)()


def _is_textless(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_textless, value))
    if isinstance(value, str):
        return bool(re.fullmatch(f"{_ID}|{_TIME}", value))
    return not isinstance(value, dict)
