"""Read what follows a name: the link to a value, such as `=` or "is", and then the value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from awareness.core.redaction.values import JUDGED_CHARS


class Candidate(NamedTuple):
    # "assigns", "says" or, where the value merely comes next, None.
    link: str | None
    sign: str
    start: int
    value: str
    is_quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.value)


_LINK_PATTERNS = (
    # A value under a key of its own, as Kubernetes and XML settings have it.
    r"""(?P<assigns> ,?\s{1,40}\\?["']?(?:parameter)?value\\?["']?\ ?[:=]\ ?)""",
    # An assignment, perhaps after a remark or a type. Or an XML element, or a clause of SQL.
    r"""(?P<assigns>
          (?:\ \([\w ]{1,30}\)\**)? (?::\ ?&?[\w\[\]]{1,20}(?=\ =))?
          [ \t]{0,40}+ (?::=|=>|\?=|=(?![=~])|:(?!:)|：) (?:\*\*(?=\s))? [ \t]{0,40}+
          (?:[>|][+-]?\r?\n[ \t]{1,40} | \[\s{0,40}(?=["']))?
        | >(?=[^\s<]{1,200}</) | (?<=(?-i:PASSWORD))\ (?=['"]) )""",
    # A sentence, as in "the password for the test box is …".
    r"""(?P<says>
          (?:(?:\ is\ generated)?\ (?:for|of|on|to|from|in|at|over|with|we|i|you|they|that)
             (?:\ [\w@.'-]{1,30}){1,5}?)?
          (?:\ (?:is|was|ist|lautet|es|est|to|becomes)(?:\ (?:now|still|just|set\ to))?:?
            | : | (?<=')s | \ [=—–→-] | \ ->)
          \ (?=\S{0,60}[\d!@#$%^&*+"'`A-Z-]|[a-z]{8,40}(?:[.,]|$))
        | \s?[是为は]\s? )""",
    # An argument, a default, a cell of a table, a block under a heading, or just the next word.
    r"""(?:,\ ?|\(|\ (?:\|\||\?\?|or)\ )(?=\\?["']) | \ {0,40}\|\ {1,40}
        | :?\s{1,4}```[a-z]{0,10}\s | :?[ \t]?\r?\n\s{0,9}(?=\S{12,200}+\s{0,9}$) | [ \t]{1,20}""",
)
# Each starts with what may close the name: quotes, emphasis or a bracket.
_LINKS = [
    re.compile(rf"""[\\"'`*\])]{{0,4}}+(?:{pattern})""", re.IGNORECASE | re.VERBOSE | re.MULTILINE)
    for pattern in _LINK_PATTERNS
]
_QUOTED = re.compile(r"""[bru@]?(?P<quote>\\?["'`]|\*\*)(?P<value>[^\n]{1,500}?)(?P=quote)""")
_CURLY = re.compile(r"[“‘„«](?P<value>[^\n”’“»]{1,200})[”’“»]")
# It stops before the next parameter of a URL or a connection string, a tag, or a link's address.
_BARE = r"""(?: [^\s"'`&;,<\\\]，。] | [&;,](?![\w. -]{1,60}=|\s|$)
              | <(?!/|br) | \](?!\() | \\(?![nrt"']) )"""
_BARE_START = re.compile(rf"""\\?["'`]?(?P<value>{_BARE}{{1,{JUDGED_CHARS}}}+)""", re.VERBOSE)
_BARE_WHOLE = re.compile(rf"{_BARE}++", re.VERBOSE)
_AFTER_STRING = re.compile(r"[\s,;)\]}+]|\.\w{1,30}\(|\Z")


def candidates(text: str, position: int) -> Iterator[Candidate]:
    """For the name that ends here. Of a long bare value, each has only the start."""
    for pattern in _LINKS:
        if not (link := pattern.match(text, position)):
            continue
        if _closes_string(text, link.end()):
            return
        if quoted := _QUOTED.match(text, link.end()) or _CURLY.match(text, link.end()):
            yield Candidate(link.lastgroup, link[0], quoted.start("value"), quoted["value"], True)
        elif bare := _BARE_START.match(text, link.end()):
            value = _without_punctuation(bare["value"])
            yield Candidate(link.lastgroup, link[0], bare.start("value"), value, False)


def whole_span(text: str, found: Candidate) -> tuple[int, int]:
    if found.is_quoted or not (whole := _BARE_WHOLE.match(text, found.start)):
        return found.start, found.end
    return found.start, found.start + len(_without_punctuation(whole[0]))


def _closes_string(text: str, position: int) -> bool:
    """Whether the quote here ends a prompt, as in input("Password: "), and so starts no value."""
    if (quote := text[position : position + 1]) not in ("'", '"'):
        return False
    before = text[max(position - 100, 0) : position].rpartition("\n")[2]
    return before.count(quote) % 2 == 1 and bool(_AFTER_STRING.match(text, position + 1))


def _without_punctuation(value: str) -> str:
    """A bracket stays if the value opened it."""
    closers = "".join(end for start, end in ("()", "[]", "{}") if start not in value)
    punctuation = ",;.:?|" + closers
    return value.rstrip(punctuation).removesuffix("**").rstrip(punctuation)
