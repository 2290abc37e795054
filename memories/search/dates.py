"""Read the time that a query speaks of, in English and in the zone of `as_of`.

The phrases are listed here and dateutil does the calendar's arithmetic. Libraries that search
free text for dates take "we" for Wednesday and a port for a year.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import regex
from dateutil import parser
from dateutil.relativedelta import relativedelta

from memories.search.analysis import MONTHS, analyse

# A date deep in a long prompt is usually part of a pasted log, not of the question.
_SEARCHED_CHARS = 300
FIRST_YEAR = 1970
# In ASCII, or a long s would pass for an s.
_FLAGS = regex.IGNORECASE | regex.ASCII
_DAY = timedelta(days=1)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTING = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {"an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3, "several": 4, "a": 1}
_NUMBERS |= {word: number for number, word in enumerate(_COUNTING, 1)}

_UNIT = "(?:minute|hour|day|week|month|quarter|year)"
_COUNT = rf"(?<!\d,|ty |hundred )(?:\d{{1,3}}|{'|'.join(_NUMBERS)})"
_WEEKDAY = f"(?:{'|'.join(_WEEKDAYS)})"
_MONTH = rf"(?:{'|'.join([*MONTHS, 'sept', *(name[:3] for name in MONTHS)])})\b\.?"
_NTH = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19[7-9]|20\d)\d"
# After one of these, "May", "Friday" or "2025" is a time and not a verb, a rule or a number.
_PLACED = r"(?<=\b(?:in|on|since|from|between|and|to|until|before|after|during|through) )"

_NEWEST = regex.compile(
    r"""(?<![\w:@/.-])(?:(?:most\ )?recent(?:ly)?|latest|newest|lately|just\ now
        |the\ other\ day|last\ time
        |(?<=the\ )last(?=\ \w+(?:\ \w+)?\ (?:that\ )?(?:we|i|you)\b)|last(?=\W*$)
        |(?<=\b(?:we|i|was\ the|was\ our)\ )last)\b""",
    _FLAGS | regex.VERBOSE,
)
# A question with no other words than these is about whatever its time holds.
_ANYTHING = frozenset(
    analyse(
        """ok happen happened finish achieve accomplish complete learn cover leave left off
        start busy going go went work worked get got done make made change changed
        decide decided decision discuss discussed talk talked say said tell show list give recap
        summary summarize summarise remind note notes event events activity progress update updates
        new news thing things stuff anything everything all up out over ago since until before
        after between during through earlier please session conversation memory memories"""
    )
)

Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Window:
    start: datetime
    end: datetime


@dataclass(frozen=True)
class When:
    """What a query says of time. With no `window`, it asks for the newest."""

    # The words that said so, as they were typed.
    phrase: str
    window: Window | None
    # Whether the query says what it is after, besides the time.
    has_subject: bool
    # As "yesterday" is. A note that has the same word is then about some other day.
    is_relative: bool = True


def read_time(query: str, as_of: datetime) -> When | None:
    try:
        when = _stretch(query, as_of)
    except (ValueError, OverflowError):
        return None  # 31 February, or 999 years ago
    # In a long prompt, "the latest" is a library's version more often than a memory's.
    if not when and len(query) <= _SEARCHED_CHARS and (match := _NEWEST.search(query)):
        return _when(query, *match.span(), None)
    return when


def _stretch(query: str, now: datetime) -> When | None:
    """One phrase, a range of two, or all that lies before or after one."""
    if not (first := _PHRASE.search(query, 0, _SEARCHED_CHARS)):
        return None
    (start, end), (begins, ends) = _span(first, now), first.span()
    joint = _JOINT.match(query, ends)
    if second := joint and _PHRASE.match(query, joint.end()):
        (other_start, other_end), ends = _span(second, now), second.end()
        if start >= other_end and first.lastgroup in _NAMED:
            if second.lastgroup == "weekday" or regex.search(_OF_A_YEAR, second[0]):
                # In "from March 3 to March 8, 2024", the end says which March 3 is meant.
                start, end = _span(first, other_end)
            else:
                # The range is still under way.
                other_start, other_end = _span(second, start + relativedelta(years=1, days=-1))
        start, end = min(start, other_start), max(end, other_end)
    elif until_now := _UNTIL_NOW.match(query, ends):
        end, ends = max(_midnight(now) + _DAY, end), until_now.end()
    elif edge := _EDGE.search(query, 0, begins):
        always, tomorrow = _midnight(now).replace(FIRST_YEAR, 1, 1), _midnight(now) + _DAY
        start, end = {
            "since": (start, max(tomorrow, end)),
            "after": (end, max(tomorrow, end + _DAY)),
            "before": (always, start),
            "prior to": (always, start),
            "until": (always, end),
        }[edge[1].lower()]
        begins = edge.start()
    if start.year < FIRST_YEAR or start >= end:
        return None
    when = _when(query, begins, ends, Window(start, end))
    return replace(when, is_relative=first.lastgroup not in _NAMED)


def _when(query: str, begins: int, ends: int, window: Window | None) -> When:
    # With a word added, the analyser never falls back on stop words.
    words = (
        set(analyse(f"ok {query[:begins]} ok{query[ends : ends + _SEARCHED_CHARS]}")) - _ANYTHING
    )
    return When(query[begins:ends], window, bool(words))


def _span(match: regex.Match[str], now: datetime) -> Span:
    return _READERS[str(match.lastgroup)][1](match[0].lower(), now)


def _midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def _length(unit: str, count: int = 1) -> relativedelta:
    if unit == "quarter":
        return relativedelta(months=3 * count)
    return relativedelta(**{f"{unit}s": count})  # type: ignore[arg-type]


def _counted(words: str) -> tuple[str, int]:
    count, _, unit = words.rpartition(" ")
    return unit.removesuffix("s"), _NUMBERS.get(count) or int(count or 1)


def _whole(unit: str, moment: datetime) -> Span:
    """The calendar's week, month, quarter or year that holds this moment."""
    day = _midnight(moment)
    start = {
        "week": day - _DAY * day.weekday(),
        "month": day.replace(day=1),
        "quarter": day.replace(month=(day.month - 1) // 3 * 3 + 1, day=1),
        "year": day.replace(month=1, day=1),
    }.get(unit, day)
    return start, start + _length(unit)


def _on_calendar(unit: str, words: str, now: datetime) -> Span:
    """With no year, it is the last one that has begun."""
    words = words.replace("last year", str(now.year - 1)).replace("this year", str(now.year))
    text = regex.sub(r"^(?:last|this|the) |\bof ", "", words)
    day_first = bool(regex.match(r"\d\d?\.", text))
    start = parser.parse(text, default=_midnight(now).replace(month=1, day=1), dayfirst=day_first)
    is_ahead = _whole(unit, start)[1 if words.startswith("last") else 0] > now
    if is_ahead and not (regex.search(_YEAR, text) or words.startswith("this")):
        start -= relativedelta(years=1)
    return _whole(unit, start)


def _days(words: str, now: datetime) -> Span:
    """Such as "March 3-8" or "3 to 8 March"."""
    ends = (
        regex.sub(rf"\b({_NTH}){_TO}({_NTH})\b", each, words, count=1) for each in (r"\1", r"\2")
    )
    start = _on_calendar("day", next(ends), now)[0]
    return start, _on_calendar("day", next(ends), start + relativedelta(months=1))[1]


def _quarter(words: str, now: datetime) -> Span:
    return _on_calendar("quarter", f"{MONTHS[3 * int(words[1]) - 3]}{words[2:]}", now)


def _near_day(words: str, now: datetime) -> Span:
    back = 2 if "before" in words else 1 if "yesterday" in words or "last" in words else 0
    start, end = _whole("day", now - _DAY * back)
    return start, end + timedelta(hours=6 * (words == "last night"))


def _ago(words: str, now: datetime) -> Span:
    unit, count = _counted(words.rpartition(" ")[0])
    then = now - _length(unit, count)
    # "Two weeks ago" is vaguer than "two days ago", and "a few" is vaguer than "three".
    is_vague = any(word in words for word in ("few", "couple", "several"))
    margin = (now - (now - _length(unit))) * (1.5 if is_vague else 1 / 3)
    if unit in ("minute", "hour"):
        margin = max(2 * margin, timedelta(minutes=10))
        return then - margin, then + margin
    start, end = _whole("day", then)
    return start - _DAY * margin.days, end + _DAY * margin.days


def _rolling(words: str, now: datetime) -> Span:
    unit, count = _counted(words.partition(" ")[2])
    start = now - _length(unit, count)
    return (start, now) if unit in ("minute", "hour") else (_midnight(start), _midnight(now) + _DAY)


def _this_or_last(words: str, now: datetime) -> Span:
    first, second, *_ = words.split()
    unit, back = (first, 2) if second == "before" else (second, int(first != "this"))
    return _whole(unit, now - _length(unit, back))


def _weekday(words: str, now: datetime) -> Span:
    name = words.rpartition(" ")[2]
    weekday = _WEEKDAYS.index("saturday" if name == "weekend" else name)
    back = (now.weekday() - weekday) % 7
    if not words.startswith("this") and back < (2 if name == "weekend" else 1):
        back += 7
    start = _midnight(now) - _DAY * back
    return start, start + _DAY * (2 if name == "weekend" else 1)


_TO = r"(?: ?[-–] ?| (?:to|and|through|until) )"
_OF_A_YEAR = rf"(?:,? ?(?:of )?{_YEAR}| (?:of )?(?:last|this) year)"
_OF_YEAR = f"{_OF_A_YEAR}?"
_READERS: dict[str, tuple[str, Callable[[str, datetime], Span]]] = {
    "days": (
        rf"(?:{_MONTH} {_NTH}{_TO}{_NTH}(?! {_MONTH})|{_NTH}{_TO}{_NTH} {_MONTH}){_OF_YEAR}",
        _days,
    ),
    "day": (
        rf"{_YEAR}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]{_YEAR}|{_MONTH} (?:the )?{_NTH}{_OF_YEAR}"
        rf"|(?:{_PLACED}|(?!\d+ may\b(?!,? \d)))(?:the )?{_NTH} (?:of )?{_MONTH}{_OF_YEAR}",
        lambda words, now: _on_calendar("day", words.replace(" the ", " "), now),
    ),
    "month": (
        rf"{_MONTH}{_OF_A_YEAR}|{_YEAR}-(?:0\d|1[0-2])|(?:last |this (?!may)){_MONTH}"
        # "To Jan" and "from April" may be people, unless they are the ends of a range.
        rf"|(?:(?<=\b(?:in|since|until|before|during) |\b{_MONTH}{_TO})"
        rf"|(?={_MONTH}{_TO}{_MONTH})){_MONTH}",
        lambda words, now: _on_calendar("month", words, now),
    ),
    "quarter": (rf"q[1-4],? {_YEAR}|{_PLACED}q[1-4]", _quarter),
    "year": (
        rf"(?<=\b(?:in|since|during|before) ){_YEAR}(?! (?:ms|bytes|tokens))",
        lambda words, now: _on_calendar("year", words, now),
    ),
    "near_day": (
        "(?:the )?day before yesterday|yesterday|last night|today|tonight"
        "|this (?:morning|afternoon|evening)",
        _near_day,
    ),
    "ago": (rf"{_COUNT} {_UNIT}s? (?:ago|back)", _ago),
    "rolling": (
        rf"(?:last|past|previous) {_COUNT} {_UNIT}s?"
        rf"|(?:past|(?<=the )last) {_UNIT}(?! of)|last hour",
        _rolling,
    ),
    "this_or_last": (
        "(?:this|last|previous) (?:week|month|quarter|year)(?! of)|(?:week|month|year) before last",
        _this_or_last,
    ),
    "weekday": (
        rf"(?:last|past|this) (?:{_WEEKDAY}|weekend)|(?:{_PLACED}|^){_WEEKDAY}"
        rf"|(?<!next |every ){_WEEKDAY}(?=\W*$)|(?<=over the )weekend",
        _weekday,
    ),
}
_NAMED = ("days", "day", "month", "quarter", "year", "weekday")
_PHRASE = regex.compile(
    # Not inside a path, a version or a longer number. A time of day may follow a date.
    r"(?<![\w./-])(?:"
    + "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _READERS.items())
    + r")(?:(?=t\d\d:)|(?![\w/]|[.:-]\w))",
    _FLAGS,
)
_JOINT = regex.compile(_TO, _FLAGS)
_UNTIL_NOW = regex.compile(r" (?:until|till|to) now\b| on(?:wards?)?(?=\W*$)", _FLAGS)
_EDGE = regex.compile(r"\b(since|after|before|prior to|until) $", _FLAGS)
