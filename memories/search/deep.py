"""Deep search: a cross-encoder reads the best candidates, and its opinion is added to ours.

Added, and not put in its place: it knows nothing of dates, rare words or whole conversations.
"""

from collections.abc import Mapping

import numpy as np

from awareness.core.text import one_spaced
from memories.models import Memory
from memories.search import excerpts
from memories.search.index import hits
from memories.search.index.hits import Turn
from memories.search.ranking import Ranking

MOST_CANDIDATES = 32
# This bounds its time: about 30 short turns, or 14 long ones.
MOST_TOKENS = 2400
OWN_WEIGHT = 1.4
# For the best passage of the same conversation.
THREAD_WEIGHT = 0.8
# A turn that asks the same thing reads as a fine match, and is no answer.
ASKING_COST = 2.0
_QUERY_CHARS = 300
_TEXT_CHARS = 500
_PREVIOUS_CHARS = 160


def reread(memory: Memory, query: str, lexemes: Mapping[str, float], ranking: Ranking) -> Ranking:
    """Raises RerankerDown."""
    # Imported late: most processes never need ONNX Runtime for it.
    from memories.embedding import reranker

    found, places = ranking.found, ranking.order[:MOST_CANDIDATES]
    around = hits.exchanges(memory, found.passage[places].tolist(), before=1, after=0)
    places = places[np.isin(found.passage[places], list(around))]
    exchanges = [around[passage] for passage in found.passage[places].tolist()]
    texts = (_in_context(turns, lexemes) for turns in exchanges)
    logits = reranker.judge(one_spaced(query)[:_QUERY_CHARS], texts, most_tokens=MOST_TOKENS)

    read, lead = places[: len(logits)], logits - logits.min(initial=np.inf)
    same_thread = found.thread[:, None] == found.thread[read]
    opinion = THREAD_WEIGHT * (same_thread * lead).max(axis=1, initial=0)
    asks = np.array([turns[-1].text.endswith("?") for turns in exchanges[: len(read)]])
    opinion[read] += OWN_WEIGHT * lead - ASKING_COST * asks
    return ranking.plus(reranker=opinion)


def _in_context(turns: list[Turn], lexemes: Mapping[str, float]) -> str:
    """The part that matched, after the end of the turn before it if there is room."""
    *previous, turn = turns
    text = excerpts.around_best_match(turn.text, lexemes, _TEXT_CHARS)
    text = f"{turn.actor}: {text}" if turn.actor else text
    room = min(_TEXT_CHARS - len(text), _PREVIOUS_CHARS)
    if previous and room > _PREVIOUS_CHARS // 2:
        return f"{previous[0].text[-room:]}\n{text}"
    return text
