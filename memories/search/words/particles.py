"""Particles and articles that are written as part of a word."""

import re
from collections.abc import Collection, Iterator

from memories.search.analysis import analyse, composed
from memories.search.words.kin import Kin
from memories.search.words.stored import Vocabulary, unpointed

WORDS_PER_QUERY = 24

# French, Italian and Catalan before an apostrophe, and Turkish after one.
_ELIDED = re.compile(
    r"\b([cdjlmnst]|qu|(?:jus|lors|puis)qu|un|(?:a|da|de|ne|su|que)ll|quest)['’](?=[aeiouyhà-ü]\w)",
    re.IGNORECASE,
)
_TURKISH_SUFFIX = re.compile(
    r"""(?<=\w\w)['’](?=\w)(
        (?:l[ae]r)? (?:s?[ıiuü](?:m[ıiuü]z|n[ıiuü]z|m)?)?
        (?:n?[dt][ae](?:n|ki)? | [yn]?[aeıiuü] | n?[ıiuü]n | y?l[ae] | [dt][ıiuü]r)?
    )\b""",
    re.VERBOSE,
)

_KOREAN_PARTICLES = """은 는 을 를 이 가 의 에 도 만 로 와 과 나 랑 으로 에서 에게 한테 부터 까지
    보다 처럼 마다 이나 이랑 하고 에는 에도 로는 와는 과는 에서는 에서도 으로는 이다 입니다
    인가요 이에요 예요""".split()  # noqa: SIM905
# The others also end many nouns of two syllables.
_SURELY_PARTICLES = ("은", "는", "을", "를", "에")
_KOREAN = re.compile("[가-힣]+")
_KOREAN_WORD = re.compile(rf"(\w+?)({'|'.join(_KOREAN_PARTICLES)})?")
_KOREAN_RUN = re.compile(r"(?<!\w)\w{0,40}[가-힣](?!\w)")

_JAPANESE_PARTICLE = "[のはをがにでともへや]"
_KANJI_OR_KATAKANA = "[\u30a1-\u30ff\u4e00-\u9fff]"
_JAPANESE = re.compile(
    f"{_JAPANESE_PARTICLE}{_KANJI_OR_KATAKANA}?|{_KANJI_OR_KATAKANA}{_JAPANESE_PARTICLE}"
    "|です|ます|すか|から|まで|には|では|とは|して|した|ました"
)
_HIRAGANA = re.compile("[\u3041-\u3096]")

# "And", then a preposition, then the article, in Arabic and in Hebrew.
_PREFIXES = re.compile("[وف]?(?:[بك]?ال|لل|[بكل])?|ו?(?:כ?ש)?(?:מ?ה|[בכלמ])?")
_LONGEST_PREFIX = 5
_SEMITIC = re.compile("[\u05d0-\u05ea\u0620-\u06d3][\u0591-\u05f2\u0610-\u06ed]*")


def lexemes_in(text: str) -> set[str]:
    """The lexemes that the text has only for the sake of its particles."""
    found: set[str] = set()
    if "'" in text or "’" in text:
        found.update(analyse(" ".join(_ELIDED.findall(text) + _TURKISH_SUFFIX.findall(text))))
    if text.isascii():
        return found
    if _HIRAGANA.search(text):
        found.update(filter(_JAPANESE.fullmatch, analyse(text)))
    nouns: set[str] = set()
    for noun, particle in _korean_words(composed(text)):
        lexemes = analyse(noun + particle)
        # A noun of one syllable has no lexeme but the one that it shares with its particle.
        nouns.update(lexemes[:1] if len(noun) == 1 else analyse(noun))
        found.update(lexemes)
    return found - nouns


def candidates(words: Collection[str]) -> list[str]:
    """The lexemes of a query that may be stored with other particles than they have here."""
    found = []
    for word in words:
        if _SEMITIC.match(word) or (
            _KOREAN.fullmatch(word) and any(len(noun) == 1 for noun, _ in _korean_words(word))
        ):
            found += analyse(word)[:1]
    return found[:WORDS_PER_QUERY]


def kin(lexeme: str, stored: Vocabulary, *, known: bool) -> Iterator[Kin]:
    if _SEMITIC.match(lexeme):
        forms = {
            each
            for base in _bases(unpointed(lexeme))
            for before, each, _ in stored.around(f"{base} ")
            if _PREFIXES.fullmatch(before)
        }
        yield Kin(lexeme, [forms - {lexeme}])
    elif len(lexeme) == 1 or lexeme.endswith(_SURELY_PARTICLES) or not known:
        # Korean is indexed by pairs of syllables, so longer nouns are found as they are.
        noun = lexeme[0]
        forms = {noun, *(noun + particle[0] for particle in _KOREAN_PARTICLES)} - {lexeme}
        hosts = {each for before, each, _ in stored.around(f"{noun} ") if before}
        yield Kin(lexeme, [forms], hosts=hosts)


def _korean_words(text: str) -> Iterator[tuple[str, str]]:
    for run in _KOREAN_RUN.findall(text):
        if word := _KOREAN_WORD.fullmatch(run):
            yield word[1], word[2] or ""


def _bases(word: str) -> Iterator[str]:
    """A prefix's letters also start words, so each reading is tried. Few words have two letters."""
    yield word
    for cut in range(1, min(_LONGEST_PREFIX, len(word) - 2) + 1):
        prefix, base = word[:cut], word[cut:]
        if _PREFIXES.fullmatch(prefix) and (len(base) > 2 or prefix.endswith(("ال", "لل", "ה"))):
            yield base
