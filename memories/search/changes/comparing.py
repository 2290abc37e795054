"""Decide whether a later exchange changes the answer that an earlier one gives.

A false alarm buries what is still true, so every rule asks for positive signs.
"""

from collections.abc import Sequence
from functools import cached_property

from memories.search.changes import wording
from memories.search.changes.reading import Exchange, Sentence, says
from memories.search.changes.values import AMOUNTS, Kind, Value
from memories.search.changes.wording import PLAIN, stems_of

# On the gauge's scale: how much less like the query a text on the same subject may be.
_DRIFT = 0.45
# A sentence with so few words besides the question's holds its answer and nothing else.
_ANSWER_WORDS = 3
# What may take the place of each kind of answer, if more than its own kind may.
_RIVALS = {Kind.CODE: (Kind.CODE, Kind.NAME), Kind.WORD: (Kind.WORD, Kind.NAME)}


def change_in(older: Exchange, later: Exchange, *, drift: float = 0) -> Sentence | None:
    """The sentence that changes it. `drift` is how much less like the query the later one is."""
    return _Pair(older, later, drift).change()


def are_compatible(older: Exchange, later: Exchange) -> bool:
    """Whether both plainly hold, whatever else their words suggest."""
    pair = _Pair(older, later, 0)
    return pair.is_about_another() or pair.is_turned_down()


class _Pair:
    def __init__(self, older: Exchange, later: Exchange, drift: float) -> None:
        self.older, self.later, self.drift = older, later, drift
        self.question, self.answer, self.subject = older.question, older.answer, older.subject
        self.missing = self.subject - later.lexemes
        self.is_far = 2 * len(self.missing) > len(self.subject)

    def change(self) -> Sentence | None:
        later, claim = self.later, self.later.on_the_subject
        if self.is_far and not self._naming:
            return None
        if self.is_about_another() or self.is_turned_down():
            return None
        if found := self._giving_up_the_answer():
            return found
        if says([later.anchor, *self._naming], wording.PROPOSES):
            return None
        if self._naming:
            return self._adopting_another()
        if not self._has_the_subject() or says(claim, wording.CONFIRMS):
            return None
        if self._gives_up_something_else(claim) or self._is_another_matter():
            return None
        if found := self._giving_another_answer(claim):
            return found
        if self._fills_the_same_frame() or self._reverses():
            return claim[0]
        # "How long do sessions last?" "I've cut it to fifteen minutes."
        if self.missing or later.values(claim, *Kind) or not self.answer:
            return None
        is_amount = self.answer.kind in AMOUNTS
        replies = [x for x in later.following if is_amount or says([x], wording.ADOPTS)]
        return self._giving_another_answer(replies)

    def is_about_another(self) -> bool:
        """Staging and production, or two services."""
        asked = self.question.settings
        ours = asked.union(*(each.settings for each in self.older.claim))
        theirs = {setting for each in self.later.sentences for setting in each.settings}
        if (ours and theirs and ours.isdisjoint(theirs)) or (asked - theirs and not self._naming):
            return True
        return not wording.SIBLINGS.isdisjoint(self._qualified_otherwise)

    def is_turned_down(self) -> bool:
        said = self.later.sentences
        if not says(said, wording.DECLINES):
            return False
        is_floated = says(said, wording.PROPOSES) or says(said, wording.SUPPOSES)
        return is_floated or self.later.anchor.asks or not self._is_news

    @cached_property
    def _naming(self) -> list[Sentence]:
        """The later sentences that have the old answer."""
        if not (answer := self.answer):
            return []
        if answer.kind in AMOUNTS:
            return [x for x in self.later.sentences if answer.text in (v.text for v in x.values)]
        naming = [x for x in self.later.sentences if self.older.answer_stems <= x.lexemes]
        return [x for x in naming if not self.is_far or x.has_name(answer.text)]

    @cached_property
    def _is_news(self) -> bool:
        about_it = [*self.later.on_the_subject, *(x for x in self._naming if not x.asks)]
        return says(about_it, wording.REPLACES) or says(about_it, wording.IS_NEW)

    @cached_property
    def _qualified_otherwise(self) -> set[str]:
        """Such as "service", if it is the billing service here and the search service there."""
        known = self.older.lexemes | PLAIN
        theirs = {noun for x in self.later.sentences for word, noun in x.pairs if word not in known}
        ours = (pair for x in (self.older.anchor, *self.older.claim) for pair in x.pairs)
        return theirs & {noun for word, noun in ours if word in self.missing}

    def _has_the_subject(self) -> bool:
        """In one sentence, and with nothing that narrows it to another case."""
        anchor, question = self.later.anchor, self.question
        shared = len(self.subject & anchor.lexemes)
        if question.is_a_prompt and not self._is_news:
            return False
        is_thin = shared < 2 and question.subject - anchor.lexemes and self.drift > _DRIFT / 2
        is_narrowed = anchor.circumstance - self.older.lexemes - question.lexemes
        if 2 * shared < len(self.subject) or is_thin or is_narrowed or self._qualified_otherwise:
            return False
        if (
            self._is_news
            or not self.missing
            or (question.is_yes_or_no and len(self.missing) < 2 <= shared)
        ):
            return self.drift < 2 * _DRIFT
        return self.drift < _DRIFT and self.missing.isdisjoint(question.nouns)

    def _is_another_matter(self) -> bool:
        """A vague query fits both "billing uses Postgres" and "billing sends mail by Postmark"."""
        ours, theirs = (
            each.claim[0] if each.claim else each.anchor for each in (self.older, self.later)
        )
        verbs = [
            match and match[1] for match in map(wording.REPORTS.match, (ours.lower, theirs.lower))
        ]
        if verbs[0] and verbs[0] == verbs[1]:
            return True
        if not self.question.is_vague:
            return False
        values = stems_of(" ".join(value.text for value in ours.values))
        matter = set(ours.stems) - values - self.question.lexemes - {""}
        # With no cue, even "written in" and "owned by" tell two matters apart.
        matter -= PLAIN if self._is_news else wording.USING
        return 2 * len(matter - self.later.lexemes) > len(matter)

    def _giving_up_the_answer(self) -> Sentence | None:
        """As in "We moved from Jest to Vitest"."""
        if self.answer and not (self.is_far and self.answer.kind in AMOUNTS):
            for each in self._naming:
                if self.older.answer_stems & each.given_up and not each.asks:
                    return each
        said = {stem for x in self.older.claim for stem in x.stems} - self.question.lexemes
        claim = [] if self.is_far else self.later.on_the_subject
        return next((each for each in claim if said & each.given_up), None)

    def _gives_up_something_else(self, sentences: Sequence[Sentence]) -> bool:
        return any(each.given_up - self.older.lexemes for each in sentences)

    def _adopting_another(self) -> Sentence | None:
        """As in "Jest is too slow. Let's go with Vitest"."""
        later, named_at = self.later, self._naming[0].turn
        if (
            self.answer is None
            or self.answer.kind in AMOUNTS
            or says(self._naming, wording.CONFIRMS)
        ):
            return None
        if self._gives_up_something_else(later.statements):
            return None
        # Two plain words in those places would be chance.
        kinds = [Kind.NAME] if self.answer.kind == Kind.WORD else [Kind.NAME, Kind.WORD]
        for each in later.statements:
            is_adopting = each.turn >= named_at and says([each], wording.ADOPTS)
            if is_adopting and any(map(self._is_new, later.values([each], *kinds))):
                return each
        return None

    def _giving_another_answer(self, sentences: Sequence[Sentence]) -> Sentence | None:
        if (answer := self.answer) and (
            answer.kind != Kind.WORD or self._is_news or not self.missing
        ):
            for each in sentences:
                rivals = self.later.values([each], *_RIVALS.get(answer.kind, [answer.kind]))
                if any(self._is_new(rival) and rival.measures_as(answer) for rival in rivals):
                    return each
        return None

    def _is_new(self, value: Value) -> bool:
        return value.kind in AMOUNTS or not stems_of(value.text) <= self.older.lexemes

    def _fills_the_same_frame(self) -> bool:
        """Two short sentences that have all of the question, and differ in all the rest."""
        question, claims = self.question, (self.older.on_the_subject, self.later.on_the_subject)
        if question.is_yes_or_no or not all(claims):
            return False
        ours, theirs = (claim[0] for claim in claims)
        asked = question.subject | (question.lexemes & ours.lexemes)
        old, new = (set(x.stems) - question.lexemes - PLAIN - {""} for x in (ours, theirs))
        return (
            asked <= ours.lexemes & theirs.lexemes
            and all(0 < len(own) <= _ANSWER_WORDS for own in (old - new, new - old))
            and len(old & new) <= 1
            and not self.later.values([ours, theirs], *AMOUNTS)
        )

    def _reverses(self) -> bool:
        """For a rule, where there is no name or amount to compare."""
        ours, theirs = self.older.claim[:1], self.later.on_the_subject[:1]
        if not (ours and theirs) or (self.answer and self.answer.kind != Kind.WORD):
            return False
        if self.question.wants_an_amount and not self.question.is_yes_or_no and not self.answer:
            return False
        if self._is_news and not self.answer and self.missing.isdisjoint(self.question.nouns):
            return True
        is_flipped = says(ours, wording.NEGATES) != says(theirs, wording.NEGATES)
        return is_flipped and (self.question.is_yes_or_no or not self.missing)
