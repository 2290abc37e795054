"""Read a date, however a person or another program wrote it."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any

from dateutil import parser

from awareness.client.loose import SHORT_CHARS
from awareness.core import limits

# Unlike in every part, so that a part which a date leaves out shows.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001


def moment(value: Any, zone: tzinfo = UTC) -> str:
    """In ISO 8601. Raises ValueError for what is no date, or could be either of two."""
    text = str(value).strip()
    try:
        if len(text) > SHORT_CHARS:
            raise ValueError(text)
        if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
            seconds = float(text) / (1000 if float(text) > 1e11 else 1)
            return datetime.fromtimestamp(seconds, UTC).isoformat()
        year_first = bool(re.match(r"\d{4}", text))
        readings = {
            parser.parse(text.upper(), default=default, dayfirst=day_first, tzinfos=_named_zone)
            for default, day_first in zip(_DEFAULTS, (False, not year_first), strict=True)
        }
        if not all(each.year in limits.YEARS for each in readings):
            raise ValueError(text)
    except (ValueError, ArithmeticError, OSError):
        raise ValueError(f"{text[:40]!r} is not a date that can be read") from None
    if len(readings) > 1:
        raise ValueError(f"{text[:40]!r} could be several dates; write it as 2026-03-31")
    (time,) = readings
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC).isoformat()


def _named_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        # Such as CST, which is three different zones.
        raise ValueError(name)
    return offset
