"""Recall, stage by stage: analyse, find candidates, rank, score, and load the best."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np
from django.utils import timezone

from awareness.core.text import fair_share
from memories.embedding import loader
from memories.embedding.base import RerankerDown
from memories.models import Memory
from memories.search import calibration, dates, deep, query_vectors, scoring
from memories.search.analysis import analyse, is_latin
from memories.search.index import candidates, hits
from memories.search.index.state import IndexState, read_state
from memories.search.keywords import KeywordScores, weigh
from memories.search.legs import MIN_DEPTH, Legs
from memories.search.query_vectors import HINT_WEIGHT, QueryVector
from memories.search.ranking import Ranking
from memories.search.scoring import Fusion
from memories.search.shapes import Hit as Hit
from memories.search.shapes import Query as Query
from memories.search.shapes import Recalled as Recalled
from memories.search.words import languages, relatives

# A query can be a whole prompt. Its start and its end are where people say what they want.
QUERY_CHARS = 6000
LARGE_DEPTH = 100
EXACT_DEPTH = 500
MAX_DEPTH = 2000
_ADDED_CHARS = 15_000


def recall(memory: Memory, query: Query) -> Recalled:
    query = replace(query, chosen=query.chosen.within(memory))
    # The model takes longest, so it starts first, and the database works meanwhile.
    embeds = query.fusion != Fusion.KEYWORD and not query.vector
    embedding = (
        query_vectors.begin(_shorten(query.text), query.hypothetical_answer) if embeds else None
    )
    state = read_state(memory)
    if not state.totals.passages:
        return Recalled([])
    loader.follow(state.model_name, state.model_revision)
    search = _Search(memory, query, state, embedding)
    found = search.hits()
    widen(memory, query, found)
    by_meaning = search.vector and state.model_label in ("", search.vector.model)
    return Recalled(
        found,
        search.rarity,
        keywords_only=search.wants_vector and not by_meaning,
        has_knowledge=state.has_cards,
        # The graph is shared by all users.
        has_entities=state.has_entities and not memory.only_user_id,
        when=search.when,
        not_deep=search.not_deep,
    )


def widen(memory: Memory, query: Query, found: Sequence[Hit]) -> None:
    """If the query wants whole texts. No more of a long one is read than could be shown."""
    if query.whole:
        share = fair_share([hit.event.size for hit in found], query.most_bytes)
        hits.widen(memory, [hit.event for hit in found], share + 1)


def load_passing(memory: Memory, query: Query, passages: list[int]) -> dict[int, Any]:
    """For hits that are added to a search's: the events that pass its filter, by passage."""
    if passages and query.chosen:
        passages = candidates.eligible(memory, query.chosen, np.array(passages)).tolist()
    events = hits.load(memory, passages) if passages else {}
    hits.widen(memory, [*events.values()], _ADDED_CHARS)
    return events


class _Search:
    def __init__(
        self,
        memory: Memory,
        query: Query,
        state: IndexState,
        embedding: Future[QueryVector | None] | None,
    ) -> None:
        self.memory, self.query, self.totals = memory, query, state.totals
        self.text = text = _shorten(query.text)
        self.is_question = query.is_question and query.fusion == Fusion.SCORE
        self.when = (
            dates.read_time(text, query.as_of or timezone.now()) if self.is_question else None
        )
        self.has_subject = not self.when or self.when.has_subject
        self.wants_vector = query.fusion != Fusion.KEYWORD and self.has_subject

        weights = self._weights()
        asked = f"{text} {_shorten(query.keywords)}"
        found = relatives.read(memory, weights, asked, exact=query.exact)
        self.keywords = KeywordScores(weights, found, state.totals)
        self.rarity = {lexeme: 1 / count for lexeme, count in found.frequency.items()}
        is_foreign = self.is_question and languages.function_lexemes(text)

        self.vector = None
        if self.wants_vector:
            self.vector = embedding.result() if embedding else query.vector
        is_multilingual = bool(self.vector and self.vector.gauge.multilingual)
        self.understood = bool(self.vector) and (is_multilingual or is_latin(text))
        # To an English model any two German texts are alike. That can rank, but not score.
        self.is_well_understood = is_multilingual or (self.understood and not is_foreign)
        self.legs = Legs(memory, query, state, self.keywords, self.vector)
        self.not_deep = ""

    def hits(self) -> list[Hit]:
        ranking = self._rank_enough()
        if self.query.deep and self.has_subject:
            try:
                ranking = deep.reread(self.memory, self.text, self.rarity, ranking)
            except RerankerDown as error:
                self.not_deep = str(error)
        found, is_whole = self._load(ranking)
        if not (is_whole or self.legs.filtered):
            # One has expired or was just deleted, which is too rare to ask about beforehand.
            self.legs.filtered = True
            return self.hits()
        return found

    def _weights(self) -> dict[str, float]:
        query, when = self.query, self.when
        hints = analyse(_shorten(f"{query.keywords} {query.hypothetical_answer}"))
        weights = dict.fromkeys(hints, HINT_WEIGHT) | weigh(self.text)
        if when and when.is_relative:
            relative = set(analyse(when.phrase))
            return {lexeme: x for lexeme, x in weights.items() if lexeme not in relative}
        return weights

    def _rank_enough(self) -> Ranking:
        # The larger the memory, the further down one list a hit can stand and still win overall.
        usual = min(max(int(self.totals.passages**0.5 / 4.5), MIN_DEPTH), LARGE_DEPTH)
        depth = max(EXACT_DEPTH if self.query.exact else usual, self.query.limit * 3 // 2)
        while True:
            ranking, has_more = self._rank(depth)
            # Copies of one text, or parts of one long event, can fill the candidate lists.
            if len(ranking.order) >= self.query.limit or not has_more or depth >= MAX_DEPTH:
                return ranking
            depth *= 6

    def _rank(self, depth: int) -> tuple[Ranking, bool]:
        legs, cosine_sample = self.legs.run(depth, self.when)
        found = self.legs.gather(legs)
        parts = scoring.contributions(
            self.query.fusion,
            found,
            self.keywords,
            cosine_sample=cosine_sample,
            understood=self.understood,
            when=self.when,
        )
        similarity, usual = np.full(len(found.passage), np.nan), 0.0
        if self.vector and self.is_well_understood and len(cosine_sample):
            similarity = self.vector.gauge.similarity(found.cosine)
            usual = float(self.vector.gauge.similarity(cosine_sample.mean()))
        ranking = Ranking(
            found,
            parts,
            self.keywords.coverage(found.passage),
            similarity,
            usual,
            scoring.nearness(found.time, self.when),
            is_varied=self.is_question,
        )
        return ranking, any(len(leg) == depth for leg in legs)

    def _load(self, ranking: Ranking) -> tuple[list[Hit], bool]:
        """The hits, and whether all of them were still there."""
        scores = calibration.scores(
            ranking, self.query.limit, self.totals.passages, by_time_alone=not self.has_subject
        )
        places = ranking.order[: len(scores)]
        passages = ranking.found.passage[places].tolist()
        events = hits.load(self.memory, passages) if passages else {}
        margin = calibration.margin(ranking, self.totals.passages)
        rows = zip(
            passages,
            scores,
            ranking.explain(places, margin=margin),
            ranking.last_said(places),
            strict=True,
        )
        found = [
            Hit(events[passage], score, events[passage].passage, explanation, last_said=last_said)
            for passage, score, explanation, last_said in rows
            if passage in events
        ]
        return found, len(found) == len(passages)


def _shorten(text: str) -> str:
    if len(text) <= QUERY_CHARS:
        return text
    return f"{text[: QUERY_CHARS // 2]} {text[-QUERY_CHARS // 2 :]}"
