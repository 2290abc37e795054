"""Read JSON that other programs and people wrote, whatever its spelling. Hooks import this."""

import re
from functools import lru_cache
from typing import Any

# Of a keyword or a date. Longer ones can take quadratic time to read.
SHORT_CHARS = 100


def folded(value: Any) -> dict[str, Any]:
    """An object whose keys have lost their case and separators. Anything else is an empty one."""
    items = value.items() if isinstance(value, dict) else ()
    return {fold(name): each for name, each in items}


def objects(value: Any) -> list[dict[str, Any]]:
    return [folded(each) for each in value] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def count(value: Any) -> int:
    return value if isinstance(value, int) and value > 0 else 0


def word(value: Any) -> str:
    text = str(value or "").strip()[:SHORT_CHARS]
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFKC", text).strip()
    return text.rstrip(".").lower()


def is_true(value: Any) -> bool:
    return word(value) in ("true", "1", "yes")


def fold(name: object) -> str:
    """A key as `folded` gives it."""
    return _fold(str(name)[:SHORT_CHARS])


@lru_cache(maxsize=1024)
def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
