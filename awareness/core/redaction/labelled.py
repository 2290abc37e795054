"""Secrets that follow their name, as in PASSWORD=…, "apiKey": "…" and "the token is …"."""

import re
from collections.abc import Iterator
from enum import IntEnum

from awareness.core.redaction import links, names
from awareness.core.redaction.links import Candidate
from awareness.core.redaction.names import Kind
from awareness.core.redaction.values import JUDGED_CHARS, Look, is_unmistakable, look_of


class Setting(IntEnum):
    """How sure it is that what follows a name is its value."""

    # NAME=value, as an environment has it.
    VARIABLE = 0
    # In quotes, or alone on the rest of its line.
    LITERAL = 1
    # It may as well be code, or the next word of a sentence.
    LOOSE = 2


# How much like a secret a value must look, in each of those settings.
_LEAST = {
    Kind.PASSWORD: (Look.NAME, Look.PLAIN, Look.MIXED),
    Kind.SECRET: (Look.NAME, Look.PLAIN, Look.MIXED),
    Kind.TOKEN: (Look.PLAIN, Look.MIXED, Look.MIXED),
    Kind.DOUBTFUL: (Look.RANDOM, Look.RANDOM, Look.RANDOM),
}

_NAME_CHARS = 60
_NAME_END = re.compile(rf"(?:{names.STEM})[a-z0-9_-]{{0,40}}+")
_NOT_IN_NAME = re.compile(r"[^\w-]|\Z")
_LINE_END = re.compile(r"[ \t]{0,40}(?:\#|\r|\n|\\n|\Z)")
_VARIABLE_OR_TYPE = re.compile(r"\w*_\w*|[a-z]+[A-Z]\w*|(?:[A-Z][a-z]+)+")
_SLUG = re.compile(r"[a-z]{2,15}(?:[-_:](?:[a-z]{1,15}\d{0,2}|\d{1,4}[a-z]?)){1,5}")
_SPACED_PHRASE = re.compile(r"[a-z]{2,20}(?: [a-z]{2,20}){2,23}(?=\r|\n|\Z)")
_JOINED_PHRASE = re.compile(r"[A-Za-z]{3,}(?:-[A-Za-z]{3,}){3,}")
# As in "the password is swordfish", but not "the password is unavailable".
_NO_ADJECTIVE = re.compile(
    r"""(?!.*(?:ing|ble|ive|[ae]nt|al|ous|[ao]r(?:y|i[ao])|ic|ly|ure|less|ful|en|[ae]te|ct|where
               |case|text|ever|thing|lar|sy|ort)$)[a-z]{8,}""",
    re.VERBOSE,
)
_NEAR = re.compile(
    r"""["'`*]{0,2}(?:[ ,:'(]{1,3}[A-Za-z]{1,15}(?=[ ,:'(])){0,8}+[ ,:(]{1,3}["'`]?
        (?P<value>[^\s"'`]{7,200}[^\s"'`.,;)])(?=[.,;)"'`]{0,4}(?:\s|$))""",
    re.VERBOSE,
)
_LONG_AND_NEAR = re.compile(
    r"""[^\n]{0,80}?[ "'`(](?P<value>[\w+/~-]{20,300}+=*)(?=[.,;)"'`]{0,4}(?:\s|$))"""
)
_STRONG = re.compile(r"(?=.*\d)(?=.*[!@#$%^&*])[A-Za-z][\w!@#$%^&*]+")


def find(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    resume = 0
    while stem := _NAME_END.search(lowered, resume):
        resume = stem.end()
        behind = text[max(stem.start() - _NAME_CHARS, 0) : stem.start()]
        start = stem.start() - next(_NOT_IN_NAME.finditer(behind[::-1])).start()
        name = text[start:resume]
        if (kind := names.kind_of(name, lead=text[max(start - 20, 0) : start])) is None:
            continue
        for found in links.candidates(text, resume):
            if span := _secret_in(text, found, name, kind):
                break
            if len(found.value) == JUDGED_CHARS and not found.is_quoted:
                # Or each of a long row of names would have all of the others read again.
                resume = found.end - _NAME_CHARS // 2
        else:
            span = _secret_near(text, stem.end(), kind)
        if span:
            yield span
            resume = span[1]


def is_secret_member(key: str, value: object) -> bool:
    """Whether the whole of a value in an object is a secret, going by its key."""
    key = key[-_NAME_CHARS:]
    if not isinstance(value, str | int) or not _NAME_END.search(key.lower()):
        return False
    kind, text = names.kind_of(key), str(value)
    if kind is None or "\n" in text or len(text.split(maxsplit=6)) > 6:
        return False
    return _is_secret(text, kind, Setting.LITERAL)


def _secret_in(text: str, found: Candidate, name: str, kind: Kind) -> tuple[int, int] | None:
    takes_words = found.link == "assigns" and name.lower().endswith(("phrase", "mnemonic"))
    if takes_words and (phrase := _SPACED_PHRASE.match(text, found.start)):
        found = found._replace(value=phrase[0], is_quoted=True)
    is_cut_short = text.startswith("...", found.end)
    is_markup = found.link != "assigns" and re.search(r"[{}\[\]]|^\w\(", found.value)
    if is_cut_short or (is_markup and not found.is_quoted):
        return None
    # With no link, a word that is not random is a secret's name, as in "secret db-tls2".
    if kind in (Kind.SECRET, Kind.TOKEN) and not (found.link or name.startswith("--")):
        kind = Kind.DOUBTFUL
    if _is_secret(found.value, kind, _setting(text, found, name, kind)):
        return links.whole_span(text, found)
    return None


def _setting(text: str, found: Candidate, name: str, kind: Kind) -> Setting:
    if name.isupper() and found.sign == "=":
        return Setting.VARIABLE
    return Setting.LITERAL if _is_literal(text, found, name, kind) else Setting.LOOSE


def _is_literal(text: str, found: Candidate, name: str, kind: Kind) -> bool:
    value, is_password = found.value, kind == Kind.PASSWORD
    if is_password and _JOINED_PHRASE.fullmatch(value):
        return True
    if found.link == "says":
        ends_clause = text[found.end : found.end + 1] in ("", "\n", ".", ",")
        is_noun = ends_clause and bool(_NO_ADJECTIVE.fullmatch(value))
        return is_password and (found.is_quoted or is_noun)
    if found.is_quoted:
        return found.link == "assigns"
    if _VARIABLE_OR_TYPE.fullmatch(value) or text.startswith((",", ")"), found.end):
        return False
    if found.sign == "=":
        return True
    ends_line = bool(_LINE_END.match(text, found.end))
    if name.startswith("--"):
        return is_password and (ends_line or text.startswith(" -", found.end))
    is_short_variable = " =" in found.sign and len(value) < 6
    return is_password and found.link == "assigns" and ends_line and not is_short_variable


def _is_secret(value: str, kind: Kind, setting: Setting) -> bool:
    if kind == Kind.KEY:
        return is_unmistakable(value)
    # Such a number is a count, as of tokens.
    if kind != Kind.PASSWORD and value.isdigit() and len(value) < 8:
        return False
    if kind != Kind.PASSWORD and setting == Setting.LOOSE and _SLUG.fullmatch(value):
        return False
    return look_of(value) >= _LEAST[kind][setting]


def _secret_near(text: str, position: int, kind: Kind) -> tuple[int, int] | None:
    """A word later in the sentence, which could hardly be anything but the secret."""
    if kind in (Kind.DOUBTFUL, Kind.KEY):
        return None
    if word := _NEAR.match(text, position):
        value = word["value"]
        if kind == Kind.PASSWORD and _STRONG.fullmatch(value) and look_of(value) >= Look.MIXED:
            return word.span("value")
    word = _LONG_AND_NEAR.match(text, position)
    return word.span("value") if word and is_unmistakable(word["value"]) else None
