"""A query's embedding, in the form in which it is sent to Postgres."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass

from django.conf import settings

from memories.embedding import loader
from memories.embedding.base import Embedder, Refused, literal, unit
from memories.embedding.gauge import Gauge

logger = logging.getLogger(__name__)

# The caller's own keywords and made-up answer help, but count for less than the query.
HINT_WEIGHT = 0.3

# The model and the database both work outside the interpreter's lock, so they can work at once.
_threads = ThreadPoolExecutor(settings.WEB_THREADS, "query")


@dataclass(frozen=True)
class QueryVector:
    model: str
    text: str
    gauge: Gauge


def embed(text: str, hypothetical_answer: str = "") -> QueryVector | None:
    """None while there is no model, or if it fails."""
    embedder = loader.current()
    try:
        return embed_with(embedder, text, hypothetical_answer) if embedder else None
    except Exception as error:
        logger.warning("A query was not embedded: %s", type(error).__name__)
        return None


def embed_with(embedder: Embedder, text: str, hypothetical_answer: str = "") -> QueryVector:
    vector = embedder.embed_query(text)
    if hypothetical_answer:
        with suppress(Refused):
            vector = unit(vector + HINT_WEIGHT * embedder.embed_query(hypothetical_answer))
    return QueryVector(embedder.label, literal(vector), embedder.gauge)


def begin(text: str, hypothetical_answer: str = "") -> Future[QueryVector | None]:
    # In this context, so that its log lines carry the request's trace id.
    return _threads.submit(copy_context().run, embed, text, hypothetical_answer)


def restore(model: str, text: str) -> QueryVector | None:
    """One that was worked out earlier, unless the model has changed since."""
    embedder = loader.current()
    return (
        QueryVector(model, text, embedder.gauge) if embedder and embedder.label == model else None
    )
