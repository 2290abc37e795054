"""Find the cards that resemble a text, and guess how they stand to it. A guess changes nothing."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from operator import itemgetter
from uuid import UUID

import numpy as np

from awareness.core import sql
from memories.embedding import loader
from memories.events.filters import EventFilter
from memories.knowledge import card_queries
from memories.models import Card, Memory, Review
from memories.models.events import PAGE
from memories.search import query_vectors
from memories.search.analysis import analyse, is_latin
from memories.search.changes.comparing import are_compatible
from memories.search.changes.reading import Exchange, Question
from memories.search.index import vectors
from memories.search.recall import Query, recall

NEIGHBOURS = 6
# On the gauge's scale, where a good answer to a question is 1 and the same text is about 1.8.
SAME_TOPIC = 1.0
SAME_MEANING = 1.6
_READ_CHARS = 1000

_REJECTED = re.compile(
    r"""(?:\b(?:not|never|no\ longer|no\ more|instead\ of|rather\ than|avoid|stop(?:ped)?
        |dropp?(?:ed)?|(?:switch|mov|migrat)\w*\ (?:away\ )?from|replac\w+)|n['’]t)
        \ ((?:[^\s,;:]*[^\s,;:.!?]\ ?){1,3})""",
    re.IGNORECASE | re.VERBOSE,
)
_FILLER = frozenset(analyse("use using used not never no longer more instead rather stop avoid"))
_VALUE = re.compile(r"v?\d.*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|true|fals|enabl|disabl")
# In these, two cards that differ in one word usually make different choices on one matter.
_CHOICES = ("decision", "personal_preference", "activity_preference")
# The most salient of each category, so that the cost of a write has a limit.
_MOST_COMPARED = 500
_PASSAGES_COMPARED = 8

_ANY_OF_CATEGORIES = f"""
SELECT FROM {card_queries.CARDS_FOR} AND category = ANY(%(categories)s::text[]) LIMIT 1
"""
# Each passage's vector or, if it has none yet, minus the number of words that it shares.
_PASSAGES = f"""
SELECT card.id, vector, CASE WHEN vector IS NULL
    THEN length(ts_delete(p.lexemes, %(words)s::text[])) - length(p.lexemes) END
FROM unnest(%(categories)s::text[]) wanted (category), LATERAL (
    SELECT id FROM {card_queries.CARDS_FOR} AND category = wanted.category
    ORDER BY salience DESC LIMIT {_MOST_COMPARED}
) card, LATERAL (
    SELECT id, lexemes FROM memories_passage
    WHERE workspace_id = %(workspace)s AND event_id = card.id
    ORDER BY position LIMIT {_PASSAGES_COMPARED}
) p, LATERAL (
    SELECT (SELECT halfvec_send(embedding) FROM {{vectors}} AND passage_id = p.id) AS vector
    OFFSET 0
) v
"""
_CARDS = f"""
SELECT {sql.columns(Card)} FROM {card_queries.CARDS_FOR} AND id = ANY(%(cards)s::uuid[])
"""


@dataclass(frozen=True)
class Neighbour:
    card: Card
    # By meaning, or by shared words where either text has no vector.
    closeness: float
    # The share of the shorter text's words that the other has too.
    overlap: float


def neighbours(
    memory: Memory, text: str, *, user_id: str, besides: object = None
) -> list[Neighbour]:
    """Among the cards of this user and of nobody, the closest first."""
    text = text[:_READ_CHARS]
    among = EventFilter(kinds=card_queries.CARD_KINDS, matches=[("user_id", [user_id, ""])])
    hits = recall(memory, Query(text, NEIGHBOURS + 1, chosen=among, is_question=False)).hits
    similarity = {hit.event.id: hit.explanation["similarity"] for hit in hits}
    cards = card_queries.current_cards(memory).filter(id__in=similarity.keys() - {besides})
    return _closest_first(text, {card: similarity[card.id] for card in cards})


class TopicCheck:
    """Compare a text with the cards of a few categories. It is no search, to be cheap.

    The text is embedded from the start, while the caller gets on with storing it.
    """

    def __init__(
        self, memory: Memory, text: str, *, user_id: str, categories: Collection[str]
    ) -> None:
        self.text = memory.redactor().text(text)[:_READ_CHARS]
        self._memory, self._among = memory, {"user_id": user_id, "categories": list(categories)}
        has_cards = memory.run(_ANY_OF_CATEGORIES, **self._among)
        self._embedding = query_vectors.begin(self.text) if has_cards else None

    def on_the_same_topic(self) -> list[Neighbour]:
        if self._embedding is None:
            return []
        # Read while the model is still at work.
        embedder = loader.current()
        understood = embedder and (embedder.gauge.multilingual or is_latin(self.text))
        model = embedder.label if embedder and understood else ""
        passages = self._passages(model)
        vector = self._embedding.result()
        if model and not (vector and vector.model == model):
            passages = self._passages("")
        by_words = sorted((x for x in passages if not x[1]), key=itemgetter(2))
        similarity = {card: math.nan for card, _, _ in by_words[:NEIGHBOURS]}
        if vector and (stored := [x for x in passages if x[1]]):
            near = vector.gauge.similarity(vectors.cosines([x[1] for x in stored], vector))
            closest = np.argsort(near)[-NEIGHBOURS:]
            similarity |= {stored[n][0]: float(near[n]) for n in closest if near[n] >= SAME_TOPIC}
        if not similarity:
            return []
        cards = self._memory.load(Card, _CARDS, cards=sql.array(similarity), **self._among)
        found = _closest_first(self.text, {card: similarity[card.id] for card in cards})
        return [each for each in found if each.closeness >= SAME_TOPIC]

    def _passages(self, model: str) -> list[tuple[UUID, bytes, int]]:
        statement = _PASSAGES.format(vectors=vectors.of_memory(self._memory, model))
        return self._memory.run(statement, words=list(_words(self.text)), **self._among)


def _closest_first(text: str, similarity: Mapping[Card, float]) -> list[Neighbour]:
    words, found = _words(text), []
    for card, closeness in similarity.items():
        theirs = _words(card.text)
        shared = len(words & theirs)
        if math.isnan(closeness):
            closeness = 1.8 * shared / max(math.sqrt(len(words) * len(theirs)), 1)
        found.append(Neighbour(card, closeness, shared / max(min(len(words), len(theirs)), 1)))
    return sorted(found, key=lambda each: -each.closeness)


def doubt(card: Card, near: Neighbour) -> str | None:
    """Why a person might not want both of these cards."""
    if card.kind != near.card.kind:
        return None
    is_page = PAGE in (card.category, near.card.category)
    if not is_page and contradicts(card.text, near, choice=card.category in _CHOICES):
        return Review.Reason.CONTRADICTION
    if near.closeness >= SAME_MEANING or (near.overlap >= 0.9 and near.closeness >= 1.4):
        return Review.Reason.DUPLICATE
    return None


def contradicts(text: str, near: Neighbour, *, choice: bool = False) -> bool:
    if near.closeness < SAME_TOPIC and near.overlap < 0.6:
        return False
    # Of the many statements in a long text, some will always seem to clash with another's.
    if max(len(text), len(near.card.text)) >= _READ_CHARS or _both_hold(near.card.text, text):
        return False
    if _rejects(text, near.card.text) or _rejects(near.card.text, text):
        return True
    ours, theirs = _words(text), _words(near.card.text)
    only_ours, only_theirs = ours - theirs, theirs - ours
    if not (only_ours and only_theirs) or near.overlap < 0.5:
        return False
    # The same sentence, with another value in it.
    values = [[word for word in own if _VALUE.fullmatch(word)] for own in (only_ours, only_theirs)]
    other_words = len(only_ours) + len(only_theirs) - sum(map(len, values))
    if all(values) and other_words <= len(ours & theirs) // 3:
        return True
    return choice and near.card.category in _CHOICES and len(only_ours) == len(only_theirs) == 1


def _both_hold(older: str, later: str) -> bool:
    """Such as staging's port and production's, or a proposal that was turned down."""
    question = Question(older)
    return are_compatible(Exchange([older], question), Exchange([later], question))


def _rejects(text: str, other: str) -> bool:
    """Whether the text turns down something that the other affirms."""
    affirmed = _words(_REJECTED.sub(" ", other[:_READ_CHARS]))
    also_rejected = _words(" ".join(_REJECTED.findall(other[:_READ_CHARS])))
    for phrase in _REJECTED.findall(text[:_READ_CHARS]):
        subject = next((word for word in analyse(phrase) if word not in _FILLER), None)
        if subject in affirmed - also_rejected:
            return True
    return False


def _words(text: str) -> set[str]:
    return set(analyse(text[:_READ_CHARS])) - _FILLER
