"""Find the stretch of time that a query speaks of, in English. It boosts; it never filters."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from memories.search.analysis import MONTHS

_DAY = timedelta(days=1)
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30.4, "year": 365}
_NUMBERS = {"a": 1, "a couple of": 2, "a few": 3} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten".split(), 1)  # noqa: SIM905
}
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_SHORT_MONTHS = [name[:3] for name in MONTHS]

_UNIT = r"(day|week|month|year)"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_MONTH = rf"({'|'.join(f'{name}|{name[:3]}' for name in MONTHS)})\.?"
_ORDINAL = r"(\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"((?:19|20)\d\d)"

_AGO = re.compile(rf"\b{_COUNT} {_UNIT}s? ago\b")
_PAST = re.compile(rf"\b(last|past|this) (?:{_COUNT} )?{_UNIT}s?\b")
_WEEKDAY = re.compile(rf"\b(?:last|on|past) ({'|'.join(_WEEKDAYS)}|weekend)\b")
_NEAR_DAY = re.compile(r"\b(?:(today|this morning|tonight)|yesterday|last night)\b")
_ISO = re.compile(rf"\b{_YEAR}-(\d\d)-(\d\d)\b")
_DAY_FIRST = re.compile(rf"\b{_ORDINAL} (?:of )?{_MONTH},? {_YEAR}\b")
_MONTH_FIRST = re.compile(rf"\b{_MONTH} (?:{_ORDINAL},? ?)?{_YEAR}\b")

# A date deep in a long prompt is usually part of a pasted log, not of the question.
_SEARCHED_CHARS = 300


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime


def mentioned_window(query: str, as_of: datetime) -> Window | None:
    text = query[:_SEARCHED_CHARS].lower()
    try:
        return _named_date(text) or _relative_date(text, as_of)
    except (ValueError, OverflowError):
        return None  # 31 February, or 999 years ago


def _named_date(text: str) -> Window | None:
    if match := _ISO.search(text):
        year, month, day = map(int, match.groups())
    elif match := _DAY_FIRST.search(text):
        year, month, day = int(match[3]), _SHORT_MONTHS.index(match[2][:3]) + 1, int(match[1])
    elif match := _MONTH_FIRST.search(text):
        year, month, day = int(match[3]), _SHORT_MONTHS.index(match[1][:3]) + 1, int(match[2] or 0)
    else:
        return None
    start = datetime(year, month, day or 1, tzinfo=UTC)
    return Window(start, start + _DAY * (1 if day else calendar.monthrange(year, month)[1]))


def _relative_date(text: str, as_of: datetime) -> Window | None:
    today = as_of.replace(hour=0, minute=0, second=0, microsecond=0)
    if match := _AGO.search(text):
        unit = _DAY * _UNIT_DAYS[match[2]]
        day = today - unit * _count(match[1])
        # "Two weeks ago" is vaguer than "two days ago".
        return Window(day - unit / 3, day + _DAY + unit / 3)
    if match := _WEEKDAY.search(text):
        weekend = match[1] == "weekend"
        weekday = _WEEKDAYS.index("saturday" if weekend else match[1])
        day = today - _DAY * ((today.weekday() - weekday - 1) % 7 + 1)
        return Window(day, day + _DAY * (2 if weekend else 1))
    if match := _NEAR_DAY.search(text):
        day = today if match[1] else today - _DAY
        return Window(day, day + _DAY)
    if match := _PAST.search(text):
        # "Last week" may mean the past seven days or the calendar week before this one.
        units = _count(match[2]) if match[2] else 2 if match[1] == "last" else 1
        return Window(today - _DAY * _UNIT_DAYS[match[3]] * units, today + _DAY)
    return None


def _count(words: str) -> int:
    return _NUMBERS.get(words) or int(words)
