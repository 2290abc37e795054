"""Find, for the leading hits, a later turn or note that seems to change them.

It is among the hits, or else it names the old answer, as "Jest is too slow" does.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Self
from uuid import UUID

import numpy as np

from memories.events.filters import EventFilter
from memories.models import Memory
from memories.models.events import CHECKPOINT, PAGE
from memories.search import excerpts
from memories.search.analysis import is_latin
from memories.search.arrays import passages_of
from memories.search.changes.comparing import change_in
from memories.search.changes.reading import Exchange, Question
from memories.search.changes.values import AMOUNTS
from memories.search.changes.wording import may_replace
from memories.search.index import candidates, postings
from memories.search.index import hits as index_hits
from memories.search.index.hits import Turn
from memories.search.shapes import Hit, Query
from memories.search.words import languages

MOST_COMPARED = 4
MOST_MENTIONS = 8
# Only a hit with this score, and with most of the best hit's words of the query, is an answer.
LEAST_SCORE = 0.3
SHARE_OF_BEST = 0.7
# With less than this share of an answer's words, a later hit can change it only by naming it.
SHARE_OF_OLDER = 0.35
# A decision is said in few words. Of a long turn so much is read, and half of that of the next.
_READ_CHARS = 360
# These hold many statements, some of which will always seem to clash.
_NO_STATEMENTS = (PAGE, CHECKPOINT)


@dataclass(frozen=True)
class Change:
    # The events of the exchange that is changed.
    older: list[UUID]
    later: Turn


def find_changes(memory: Memory, query: Query, hits: Sequence[Hit]) -> list[Change]:
    """It runs before every prompt, so each step is taken only if the cheaper ones leave a doubt."""
    hits = [x for x in hits if x.explanation and x.event.event_type not in _NO_STATEMENTS]
    if not hits or (hits[0].score or 0) < LEAST_SCORE or not _is_english(query.text):
        return []
    question = Question(query.text)
    # A later thing that happened does not undo an earlier one.
    if question.is_about_events:
        return []
    finder = _Finder(memory, query.chosen, question)
    spots = [*islice(_spots_of(hits, question), MOST_COMPARED)]
    least = SHARE_OF_BEST * max(spot.coverage for spot in spots)
    waiting = [x for x in spots if x.coverage >= least and x.score >= LEAST_SCORE]
    changes: list[Change] = []
    for older in waiting:
        rivals = [
            x for x in spots if x.follows(older) and x.coverage >= SHARE_OF_OLDER * older.coverage
        ]
        is_leading = older is waiting[0] or older not in spots
        if not ((rivals or is_leading) and older.exchange.is_an_answer):
            continue
        found = finder.newest_change(older, rivals)
        if not found and is_leading:
            naming = [x for x in finder.naming_the_answer(older) if x.follows(older)]
            found = finder.newest_change(older, naming)
            # What was found by a name may have been changed in its turn.
            waiting += [found[0]] if found and len(changes) < MOST_COMPARED else []
        if found:
            changes.append(Change([turn.event for turn in older.turns], found[1]))
    return changes


@dataclass(eq=False)
class _Spot:
    """A passage among the turns around it: at first only those that are hits too."""

    question: Question
    centre: Turn
    turns: list[Turn]
    is_whole: bool
    score: float = 0
    coverage: float = 0
    similarity: float = math.nan
    last_said: float = 0

    @property
    def time(self) -> float:
        return max(self.centre.occurred_at.timestamp(), self.last_said)

    @cached_property
    def exchange(self) -> Exchange:
        texts = [
            excerpts.around_words(turn.text, self.question.subject, _READ_CHARS // (1 + is_aside))
            for turn in self.turns
            for is_aside in [turn.passage != self.centre.passage]
        ]
        return Exchange(texts, self.question)

    def follows(self, other: Self) -> bool:
        """What one end user says does not change what another has said."""
        users = {self.centre.user_id, other.centre.user_id} - {""}
        return self.time > other.time and len(users) < 2

    def fill(self, turns: list[Turn]) -> None:
        self.turns, self.is_whole = turns, True
        vars(self).pop("exchange", None)


@dataclass(frozen=True)
class _Finder:
    memory: Memory
    chosen: EventFilter
    question: Question

    def newest_change(self, older: _Spot, rivals: Sequence[_Spot]) -> tuple[_Spot, Turn] | None:
        if rivals and (parts := [x for x in (older, *rivals) if not x.is_whole]):
            around = self._exchanges([spot.centre.passage for spot in parts])
            for spot in parts:
                spot.fill(around.get(spot.centre.passage) or spot.turns)
        for later in sorted(rivals, key=lambda spot: spot.time, reverse=True):
            drift = float(np.nan_to_num(older.similarity - later.similarity))
            if {x.event for x in later.turns}.isdisjoint(x.event for x in older.turns) and (
                sentence := change_in(older.exchange, later.exchange, drift=drift)
            ):
                if not later.exchange.is_an_answer:
                    later.exchange.take_over_from(older.exchange, sentence)
                return later, later.turns[sentence.turn]
        return None

    def naming_the_answer(self, older: _Spot) -> list[_Spot]:
        answer, stems = older.exchange.answer, older.exchange.answer_stems
        if not (answer and stems) or answer.kind in AMOUNTS:
            return []
        lists = postings.read(self.memory, stems).entries
        holding = [set(passages_of(lists[x]).tolist()) if x in lists else set() for x in stems]
        own = {turn.passage for turn in older.turns}
        newest = sorted(set.intersection(*holding) - own)[-MOST_MENTIONS:]
        around = self._exchanges(newest, since=older.centre.occurred_at) if newest else {}
        return [
            _Spot(self.question, turn, turns, is_whole=True)
            for passage, turns in around.items()
            for place, turn in enumerate(turns)
            if turn.passage == passage
            and turn.event_type not in _NO_STATEMENTS
            and may_replace(answer.text, [each.text for each in turns[place:]])
        ]

    def _exchanges(
        self, passages: list[int], since: datetime | None = None
    ) -> dict[int, list[Turn]]:
        around = index_hits.exchanges(self.memory, passages, since=since)
        if not (self.chosen and around):
            return around
        every = np.array([turn.passage for turns in around.values() for turn in turns])
        passing = set(candidates.eligible(self.memory, self.chosen, every).tolist())
        return {at: [x for x in turns if x.passage in passing] for at, turns in around.items()}


def _is_english(text: str) -> bool:
    return is_latin(text[:_READ_CHARS]) and not languages.function_lexemes(text)


def _spots_of(hits: Sequence[Hit], question: Question) -> Iterator[_Spot]:
    """One for each exchange that the hits are from, the best first."""
    left = list(hits)
    while left:
        hit, *others = left
        beside = [x for x in others if index_hits.in_one_exchange(hit.event, x.event)]
        left = [x for x in others if not any(x is each for each in beside)]
        turns = sorted((Turn.of(x.event) for x in (hit, *beside)), key=lambda turn: turn.position)
        coverage, similarity = hit.explanation["coverage"], hit.explanation["similarity"]
        on_the_subject = (x for x in (hit, *beside) if 2 * x.explanation["coverage"] >= coverage)
        yield _Spot(
            question,
            Turn.of(hit.event),
            turns,
            # A note has no turns around it.
            is_whole=not hit.event.actor,
            score=hit.score or 0,
            coverage=coverage,
            similarity=similarity,
            last_said=max(each.last_said for each in on_the_subject),
        )
