"""Find what an answer turns on: names, days and amounts."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, Self

from memories.search.changes.wording import PLAIN, WORD, stem

_COUNTING = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING, 1)}
_NUMBERS |= {"once": "1", "twice": "2", "fifteen": "15", "twenty": "20", "thirty": "30"}
_WORD_OR_PAUSE = re.compile(f"{WORD.pattern}|[,;:(]")
_AMOUNT = re.compile(r"([$€£]|v)?(\d[\d.:x]*)-?([a-z%]*)")
_DAY = re.compile(
    r"((?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:jan|febr)uary|march|april|ju(?:ne|ly)|august|(?:septem|octo|novem|decem)ber)s?"
)
_HOW_OFTEN = re.compile("(?:hour|night|dai|week|month|quarter|year|annual)ly")
_MAY_BE_AN_AMOUNT = re.compile(
    rf"[$€£v]?\d|(?:{'|'.join(_NUMBERS)}|{_DAY.pattern}|{_HOW_OFTEN.pattern})$"
)
CLOCK = "time of day"
_MEASURES = {
    "duration": re.compile(
        r"m?s|m|h|(?:(?:milli)?sec(?:ond)?|min(?:ute)?|hour|day|week|month|year)s?"
    ),
    "size": re.compile(r"[kmgt]i?b|bytes"),
    "share": re.compile("%|percent"),
    "money": re.compile("[$€£]|dollars|euros"),
    CLOCK: re.compile("am|pm"),
}
_BEFORE_A_CHOICE = re.compile(
    "with|in|on|at|through|via|by|to|as|is|are|it's|for|called|hello|us(?:e|es|ing)"
)
_BEFORE_A_GREETING = re.compile("hey|hi|hello|thanks|wow|oh|yeah|yes|no|,|")
# In a longer sentence, too many plain words stand in such places.
_SHORT_WORDS = 14
_AFTER_A_DOER = re.compile(r"has|is|will|it|does|[a-z]+[^s]s")


class Kind(Enum):
    AMOUNT = auto()
    DAY = auto()
    # With a capital, as Vitest.
    NAME = auto()
    # A path, an address or an identifier.
    CODE = auto()
    # A plain word where a choice would stand, as in "hashed with bcrypt".
    WORD = auto()


AMOUNTS = (Kind.AMOUNT, Kind.DAY)


class Value(NamedTuple):
    kind: Kind
    text: str
    # Of an amount: "duration", "size" and so on, or else the word after it.
    measure: str = ""

    def measures_as(self, other: Self) -> bool:
        """Whether either could stand for the other, as 5 seconds for 2 minutes."""
        ours, theirs = self.measure, other.measure
        return ours == theirs or not ((ours and theirs) or {ours, theirs} & _MEASURES.keys())


def values_in(sentence: str) -> list[Value]:
    """In order. Names that follow each other are one, as in Docker Hub."""
    values: list[Value] = []
    last = -2
    for place, value in _each_value(_WORD_OR_PAUSE.findall(sentence)):
        if value.kind == Kind.NAME and place == last + 1 and values[-1].kind == Kind.NAME:
            value = Value(Kind.NAME, f"{values.pop().text} {value.text}")
        values.append(value)
        last = place
    return values


def _each_value(words: Sequence[str]) -> Iterator[tuple[int, Value]]:
    lower = ["", *(word.lower() for word in words), ""]
    is_short, last_amount = len(words) <= _SHORT_WORDS, -2
    for place, word in enumerate(words):
        before, own, after = lower[place : place + 3]
        if _MAY_BE_AN_AMOUNT.match(own) and (amount := _amount(own, after)):
            last_amount = place
            yield place, amount
        elif place == last_amount + 1 or (word == own and word.isalpha() and not is_short):
            continue
        elif (kind := _kind(word, before, after)) and (is_short or kind != Kind.WORD):
            yield place, Value(kind, own)


def _kind(word: str, before: str, after: str) -> Kind | None:
    own, letters = word.lower(), word.replace("-", "")
    is_addressed = word.istitle() and after in ("", ",") and _BEFORE_A_GREETING.fullmatch(before)
    if len(word) < 2 or is_addressed or not stem(own) or stem(own) in PLAIN:
        return None
    if not letters.isalnum():
        return Kind.CODE
    if word[1:] != own[1:] or not letters.isalpha() or (before and word[0].isupper()):
        return Kind.NAME
    is_chosen = _BEFORE_A_CHOICE.fullmatch(before) and not stem(after)
    is_doer = not before and _AFTER_A_DOER.fullmatch(after)
    return Kind.WORD if (is_chosen or is_doer) and not own.endswith(("ing", "ed", "ly")) else None


def _amount(word: str, after: str) -> Value | None:
    if day := _DAY.fullmatch(word):
        return Value(Kind.DAY, day[1])
    if _HOW_OFTEN.fullmatch(word):
        return Value(Kind.AMOUNT, word, "duration")
    match = _AMOUNT.fullmatch(_NUMBERS.get(word, word))
    if not match or (word == "one" and not stem(after)):
        return None
    unit = "pm" if ":" in word else match[1] or match[3] or after
    measure = next((name for name, units in _MEASURES.items() if units.fullmatch(unit)), None)
    return Value(Kind.AMOUNT, match[2], measure or stem(unit))
