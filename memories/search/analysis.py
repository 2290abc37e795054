"""The one analyser: writes and queries both turn text into lexemes here."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

import regex
import Stemmer

MAX_LEXEME_CHARS = 100

# Scripts that are written without spaces, or (Hangul) with particles joined to each word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
_WORD = regex.compile(rf"{_LETTER}++(?:[_./:@-]{{1,3}}+{_LETTER}++)*+(?:\+\+|#)?", regex.V1)
_TOKEN = regex.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|{_WORD.pattern}", regex.V1)
# The same, for text in ASCII, at a quarter of the cost.
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]++(?:[_./:@-]{1,3}+[A-Za-z0-9]++)*+(?:\+\+|#)?")
_ACCENT = re.compile("[\u0300-\u036f]")
# Normalising sorts a run of marks in quadratic time. No script stacks 30 on one letter.
_EXCESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++")
_CONTRACTION = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
_JOINER = re.compile(r"[_./:@-]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NAME = re.compile(r"\w_\w|[a-z]{2}[A-Z][a-z]|[A-Za-z]{2}\.[a-z]{1,12}\b|\w/[\w.-]+/\w")
_LATIN = regex.compile(r"\p{Latin}")
_HAN = regex.compile(r"\p{Han}")
_CYRILLIC = re.compile("[а-я]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by ca can could did do does doing for
    from had has have having he her hers him his how i if in into is it its just me my myself of
    on or our ours she should so some such than that the their theirs them then there these they
    this those to too us very was we were what when where which while who whom why will with wo
    would you your yours""".split()  # noqa: SIM905
)
MONTHS = """january february march april may june july august september october november
    december""".split()  # noqa: SIM905

_stemmers = {language: Stemmer.Stemmer(language) for language in ("english", "russian")}
_stemmer_lock = threading.Lock()


def analyse(text: str) -> list[str]:
    """Return the text's lexemes in order, repeats included."""
    # Without this, a note or a query such as "to be" could never match.
    return _lexemes(text, keep_stop_words=False) or _lexemes(text, keep_stop_words=True)


def date_lexemes(moment: datetime) -> list[str]:
    return [stem(MONTHS[moment.month - 1]), str(moment.year)]


def is_latin(text: str) -> bool:
    """Whether most of the text is in the Latin script. One ideograph counts as a short word."""
    if text.isascii():
        return True
    latin = len(_LATIN.findall(text))
    return latin >= sum(map(str.isalpha, text)) - latin + 2 * len(_HAN.findall(text))


def locate(text: str, wanted: set[str]) -> Iterator[tuple[int, set[str]]]:
    """Yield where wanted lexemes stand in the text, and which they are."""
    for token in _TOKEN.finditer(text):
        if token["unspaced"]:
            for offset in range(token.start(), token.end()):
                if found := wanted.intersection((text[offset], text[offset : offset + 2])):
                    yield offset, found
        elif found := wanted.intersection(_lexemes(token[0], keep_stop_words=True)):
            yield token.start(), found


def matched_spans(text: str, wanted: set[str]) -> Iterator[tuple[int, int]]:
    """The start and the end of each word that holds a wanted lexeme. They may overlap."""
    for start, found in locate(text, wanted):
        word = _WORD.match(text, start)
        yield start, word.end() if word else start + max(map(len, found))


def find_names(text: str) -> list[str]:
    """The paths and identifiers in a text. A path is named by its last two segments."""
    text = text.replace("\\", "/")
    # Most prose has none, and this is quicker than trying each word.
    if not _NAME.search(text):
        return []
    tokens = (token[0] for token in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text))
    names = ("/".join(token.split("/")[-2:]) for token in tokens if _NAME.search(token))
    return list(dict.fromkeys(name for name in names if 5 < len(name) <= MAX_LEXEME_CHARS))


def signature(name: str) -> set[str]:
    """The fewest lexemes that a text must hold to hold this name."""
    words = [(word, analyse(word)) for word in name.split() if word.lower() not in STOP_WORDS]
    return {
        lexeme
        for word, lexemes in words
        for lexeme in (sorted(lexemes, key=len)[-1:] if word.isascii() else lexemes)
    }


def composed(text: str) -> str:
    """The text with each letter in its usual form, accents kept."""
    return text if text.isascii() else unicodedata.normalize("NFKC", _EXCESS_MARKS.sub(r"\1", text))


def folded(word: str) -> str:
    """A word as the stemmer is given it."""
    return _fold(_unaccented(word))


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKD", _EXCESS_MARKS.sub(r"\1", text))
    return unicodedata.normalize("NFC", _ACCENT.sub("", text))


def _lexemes(text: str, *, keep_stop_words: bool) -> list[str]:
    text = _CONTRACTION.sub("", _unaccented(text)).replace("\\", "/")
    lexemes: list[str] = []
    for token in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text):
        word = token[0]
        if token.lastgroup == "unspaced":
            lexemes += _bigrams(word)
        elif len(word) <= MAX_LEXEME_CHARS:
            lexemes += _cached_word_lexemes(word, keep_stop_words)
        else:
            lexemes += _word_lexemes(word, keep_stop_words)
    return lexemes


def _bigrams(run: str) -> list[str]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    # One Chinese character is often a whole word.
    singles = [character for character in run if "\u4e00" <= character <= "\u9fff"]
    return pairs + singles or [run]


def _word_lexemes(word: str, keep_stop_words: bool) -> tuple[str, ...]:
    """A word's stem; for an identifier or a path, the whole, its segments and its parts."""
    pieces = _JOINER.split(word)
    parts = [_fold(part) for piece in pieces for part in _CAMEL_HUMP.split(piece)]
    lexemes = [stem(part) for part in parts if keep_stop_words or part not in STOP_WORDS]
    if len(parts) > 1:
        segments = word.split("/")
        names = [name for segment in segments for name in segment.split(".")]
        # People name a file by the end of its path.
        endings = ["/".join(segments[-count:]) for count in (2, 3)]
        wholes = [word, *endings, *segments, *names, *pieces]
        known = set(parts)
        # Stemmed like a plain word, so that "PostgreSQL" and "postgresql" meet.
        lexemes += [
            stem(whole) if whole.isalnum() else whole
            for whole in dict.fromkeys(map(_fold, wholes))
            if whole not in known and not whole.endswith(":")
        ]
    return tuple(lexeme[:MAX_LEXEME_CHARS] for lexeme in lexemes if lexeme)


_cached_word_lexemes = lru_cache(maxsize=50_000)(_word_lexemes)


def _fold(word: str) -> str:
    return word.casefold().translate(_PLAIN_LETTERS)


def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmers["russian" if _CYRILLIC.match(word) else "english"].stemWord(word))
