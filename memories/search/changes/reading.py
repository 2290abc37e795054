"""Read a question, and read a few turns for what they say on its subject."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Self

from memories.search.analysis import analyse
from memories.search.changes import wording
from memories.search.changes.values import AMOUNTS, CLOCK, Kind, Value, values_in
from memories.search.changes.wording import PLAIN, WORD, stem, stems_of

_QUESTION_CHARS = 2000
# A query with more words than this is a whole prompt, which has many subjects.
_SUBJECT_WORDS = 10
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_OPENS_A_QUESTION = re.compile(
    r"(?:what|which|who|where|when|why|how|did|does|do (?:we|i|you)|is|are|can (?:i|we))\b"
)
_REPORTS_A_QUESTION = re.compile(
    r"\b(?:asks?|asking|asked|know) (?:what|which|where|how|whether|if)\b"
)
_CIRCUMSTANCE = re.compile(r"(?:in|on|for|under) (?:the |our )?(\w+)")
_VERB_AFTER_DOES = re.compile(
    r"\bdo(?:es)? (?:the|our|my|an?)(?: \S+)+? (\w+)(?: (?:on|in|at|with|to|for|by|from)\b|\W*$)"
)
_ASKS_FOR_ALL = re.compile(r"\b(?:about|know|anything|work\W*$)|^what does .* (?:use|do)\W*$")
_WHAT_HAPPENED = re.compile(
    r"\b(?:did|was|were|had|have (?:i|we|you)|ha(?:s|ve) (?:\w+ )?\w+(?:ed|en|on))\b"
)
_DECIDING = re.compile(
    r"\b(?:decid|decision|choos|chose|pick|settl|agree|say|said|go with|set\b|us[ei])"
)
_HOW_MANY = re.compile("how (?:many|much|long|often)")
_YES_OR_NO = re.compile(r"(?:is|are|do|does|can|may|should|must)\b(?!.* or )")
_HOW_MUCH = re.compile(
    r"""\b(?:how\ (?:long|many|much|often|big|large|old|soon|fast|far)|when|day|month|time|size|port
        |version|limit|timeout|rate|count|length|max\w*|min\w*|cap|ttl|price|cost|threshold)\b""",
    re.VERBOSE,
)
_BEFORE_A_NOUN = re.compile("the|an?|our|my|for|in|on|of|at|from|with|per")


class Question:
    def __init__(self, text: str) -> None:
        text = text[:_QUESTION_CHARS]
        self.lower = text.lower()
        self.lexemes = set(analyse(text))
        self.subject = self.lexemes - PLAIN
        self.settings = wording.settings_in(WORD.findall(text))

    @cached_property
    def is_yes_or_no(self) -> bool:
        return bool(_YES_OR_NO.match(self.lower))

    @cached_property
    def wants_an_amount(self) -> bool:
        return bool(_HOW_MUCH.search(self.lower))

    @property
    def is_a_prompt(self) -> bool:
        return len(self.subject) > _SUBJECT_WORDS

    @cached_property
    def is_about_events(self) -> bool:
        """As in "When did we ship it?", and not "What did we choose?"."""
        is_past = _OPENS_A_QUESTION.match(self.lower) and _WHAT_HAPPENED.search(self.lower)
        return bool(is_past) and not (
            _DECIDING.search(self.lower) or wording.asks_of_the_past(self.lower)
        )

    @cached_property
    def is_vague(self) -> bool:
        """It names a thing, but not what it wants to know of it."""
        is_question = self.is_yes_or_no or _OPENS_A_QUESTION.match(self.lower)
        if is_question and not _ASKS_FOR_ALL.search(self.lower):
            return False
        return self.is_a_prompt or (len(self.subject) < 4 and not self.wants_an_amount)

    @cached_property
    def wants_a_thing(self) -> bool:
        return self.lower.startswith(("which", "where", "who")) and not self.wants_an_amount

    @cached_property
    def nouns(self) -> set[str]:
        """Roughly: the words that follow an article or a preposition, as far as a verb."""
        nouns: set[str] = set()
        is_inside = not _OPENS_A_QUESTION.match(self.lower)
        for word in WORD.findall(self.lower):
            is_inside = bool(_BEFORE_A_NOUN.fullmatch(word) or (is_inside and stem(word)))
            if is_inside and not word.endswith("ed"):
                nouns.update(analyse(word))
        verb = _VERB_AFTER_DOES.search(self.lower)
        return nouns - stems_of(verb[1] if verb else "")


@dataclass(frozen=True)
class Sentence:
    text: str
    turn: int

    @cached_property
    def lower(self) -> str:
        return self.text.lower().replace("’", "'")

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(self.text)

    @cached_property
    def lexemes(self) -> set[str]:
        return set(analyse(self.text))

    @cached_property
    def stems(self) -> list[str]:
        return [stem(word) for word in self.words]

    @cached_property
    def asks(self) -> bool:
        is_unmarked = self.text[-1] not in ".!" and _OPENS_A_QUESTION.match(self.lower)
        return bool(
            self.text.endswith("?") or is_unmarked or _REPORTS_A_QUESTION.search(self.lower)
        )

    @cached_property
    def values(self) -> list[Value]:
        return values_in(self.text)

    @cached_property
    def settings(self) -> set[str]:
        return wording.settings_in(self.words)

    @cached_property
    def circumstance(self) -> set[str]:
        """The words of an opening such as "In the test harness"."""
        opening = _CIRCUMSTANCE.match(self.lower)
        return stems_of(opening[1]) - PLAIN if opening else set()

    def has_name(self, name: str) -> bool:
        """Whole, and not as a plain word after an article."""
        alone = re.search(rf"(?<!\ba )(?<!\w){re.escape(name)}(?![\w-])", self.lower)
        longer = (x.text for x in self.values if x.kind == Kind.NAME and x.text != name)
        return bool(alone) and not any(each.startswith(f"{name} ") for each in longer)

    @cached_property
    def given_up(self) -> set[str]:
        spans = (after or before for after, before in wording.GIVEN_UP.findall(self.lower))
        return stems_of(" ".join(spans)) - PLAIN

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        """Neighbouring words, as in "billing service"."""
        return {(first, second) for first, second in pairwise(self.stems) if first and second}


class Exchange:
    """A hit with the turns around it."""

    def __init__(self, turns: Sequence[str], question: Question) -> None:
        self.question = question
        self.sentences = [
            Sentence(text, number)
            for number, turn in enumerate(turns)
            for text in _SENTENCE_END.split(turn.strip())
            if text
        ]
        self.statements = [each for each in self.sentences if not each.asks]

    @cached_property
    def lexemes(self) -> set[str]:
        return {lexeme for each in self.sentences for lexeme in each.lexemes}

    @cached_property
    def anchor(self) -> Sentence:
        """The sentence that has the most of the query."""
        return max(self.sentences, key=lambda x: (self._bearing(x), not x.asks))

    @cached_property
    def subject(self) -> set[str]:
        """The words of the question that it has."""
        return self.question.subject & (
            self.anchor.lexemes if self.question.is_a_prompt else self.lexemes
        )

    @property
    def is_an_answer(self) -> bool:
        asked = min(len(self.question.subject), _SUBJECT_WORDS - 1)
        if not (self.sentences and self.subject) or self.anchor.text.endswith("!"):
            return False
        return 3 * len(self.subject) >= asked

    @cached_property
    def on_the_subject(self) -> list[Sentence]:
        """The statements that have much of the query, the closest first."""
        least = 0.6 * self._bearing(self.anchor)
        bearing = (x for x in self.statements if self._bearing(x) >= least > 0)
        return sorted(bearing, key=lambda x: -self._bearing(x))

    @cached_property
    def following(self) -> list[Sentence]:
        """What is said next, which may be the answer: "I've cut it to fifteen minutes"."""
        after = self.sentences[self.sentences.index(self.anchor) + 1 :]
        return [x for x in after if not x.asks and x.turn <= self.anchor.turn + 2]

    @cached_property
    def claim(self) -> list[Sentence]:
        return self.on_the_subject or self.following

    @cached_property
    def answer(self) -> Value | None:
        """The first value of the kind that the question is most likely after."""
        if self.question.is_yes_or_no:
            return None
        places = (self.on_the_subject, self.following)
        kinds: list[Sequence[Kind]] = [[Kind.NAME], [Kind.CODE], AMOUNTS, [Kind.WORD]]
        if self.question.wants_a_thing:
            kinds.remove(AMOUNTS)
        first = [(x, AMOUNTS) for x in places if self.question.wants_an_amount]
        tries = first if _HOW_MANY.match(self.question.lower) else [*first, *product(places, kinds)]
        if "what time" in self.question.lower:
            return next(
                (x for x in self.values(self.claim, Kind.AMOUNT) if x.measure == CLOCK), None
            )
        return next(
            (value for place, wanted in tries for value in self.values(place, *wanted)), None
        )

    @cached_property
    def answer_stems(self) -> set[str]:
        return stems_of(self.answer.text) - self.question.lexemes if self.answer else set()

    def take_over_from(self, older: Self, sentence: Sentence) -> None:
        """Its answer to the older one's question is the new name in this sentence."""
        names = self.values([sentence], Kind.NAME, Kind.WORD)
        new = (x for x in names if stems_of(x.text).isdisjoint(older.lexemes | sentence.given_up))
        self.subject, self.answer = older.subject, next(new, None)

    def values(self, sentences: Iterable[Sentence], *kinds: Kind) -> list[Value]:
        """Without those that the query itself has, which are its subject and not its answer."""
        found = (x for each in sentences for x in each.values if x.kind in kinds)
        return [x for x in found if not stems_of(x.text) <= self.question.lexemes]

    def _bearing(self, sentence: Sentence) -> float:
        return sum(0.3 if x in PLAIN else 1 for x in sentence.lexemes & self.question.lexemes)


def says(sentences: Iterable[Sentence], cue: re.Pattern[str]) -> bool:
    return any(cue.search(each.lower) for each in sentences)
