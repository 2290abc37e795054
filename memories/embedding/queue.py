"""Give each passage its vector. The queue is the Vector rows that have no model yet."""

import contextlib
import logging
import threading
import time

from celery import current_app
from django.db.models import QuerySet
from kombu.exceptions import KombuError

from awareness.core import sql
from awareness.core.redis import RedisDown, redis_client
from awareness.core.text import opens_with
from memories.embedding import loader
from memories.embedding.base import Embedder, EmbedderDown, Floats, literal
from memories.models import Vector

logger = logging.getLogger(__name__)

SHIFT_SECONDS = 5
_WOKEN = "embedder:woken"
_WOKEN_SECONDS = 15
# Speakers that say nothing about the meaning of a passage.
_PLAIN_ROLES = frozenset({"", "user", "assistant", "system", "tool", "agent"})

# One shift at a time in a process, which leaves the other cores to requests.
_on_shift = threading.Lock()
# And one waiting. With more, an endpoint that hangs would take every thread of the worker.
_on_or_next = threading.Semaphore(2)

# Steps from memory to memory along the index, so a long backlog costs no more than a short one.
# The smallest backlog goes first, and within it the newest passages. Claiming sets the time
# of the next attempt, so the work of a worker that dies comes round again.
_CLAIM = """
WITH RECURSIVE waiting AS (
    (SELECT memory_id FROM memories_vector WHERE model = '' ORDER BY memory_id LIMIT 1)
    UNION ALL
    SELECT (SELECT memory_id FROM memories_vector
            WHERE model = '' AND memory_id > waiting.memory_id ORDER BY memory_id LIMIT 1)
    FROM waiting WHERE memory_id IS NOT NULL
), chosen AS (
    SELECT due.ids FROM waiting, LATERAL (
        SELECT array_agg(passage_id ORDER BY passage_id DESC) AS ids FROM (
            SELECT passage_id FROM memories_vector
            WHERE model = '' AND memory_id = waiting.memory_id
              AND (retry_at IS NULL OR retry_at <= now())
            ORDER BY passage_id DESC LIMIT 200
        ) newest
    ) due
    WHERE due.ids IS NOT NULL ORDER BY cardinality(due.ids), due.ids[1] DESC LIMIT 1
), claimed AS (
    UPDATE memories_vector
    SET attempts = attempts + 1, retry_at = now() + interval '10 s' * 2 ^ least(attempts, 8)
    WHERE passage_id = ANY(ARRAY(
        SELECT passage_id FROM memories_vector
        WHERE passage_id = ANY((SELECT ids[1:%s] FROM chosen)::bigint[])
          AND model = '' AND (retry_at IS NULL OR retry_at <= now())
        FOR UPDATE SKIP LOCKED
    ))
    RETURNING passage_id
)
SELECT p.id, e.actor, e.title, p.text
FROM claimed JOIN memories_passage p ON p.id = claimed.passage_id
JOIN memories_event e ON e.id = p.event_id
"""

# A locked row is being deleted. Waiting for it could deadlock with the deletion.
_STORE = """
UPDATE memories_vector v
SET model = %(model)s, embedding = new.embedding::halfvec, attempts = 0, retry_at = NULL
FROM unnest(%(ids)s::bigint[], %(vectors)s::text[]) AS new (id, embedding)
WHERE v.passage_id = new.id AND v.passage_id = ANY(ARRAY(
    SELECT passage_id FROM memories_vector WHERE passage_id = ANY(%(ids)s::bigint[])
    FOR UPDATE SKIP LOCKED
))
"""

# An outage is not the passages' fault, so it does not lengthen their waits.
_RELEASE = """
UPDATE memories_vector SET attempts = attempts - 1, retry_at = NULL WHERE passage_id = ANY(ARRAY(
    SELECT passage_id FROM memories_vector WHERE passage_id = ANY(%s::bigint[]) AND model = ''
    FOR UPDATE SKIP LOCKED
))
"""

# Two ranges, because an index cannot answer "not equal".
_REQUEUE = """
UPDATE memories_vector SET model = '', embedding = NULL WHERE passage_id = ANY(ARRAY(
    SELECT passage_id FROM memories_vector
    WHERE (model > '' AND model < %(model)s) OR model > %(model)s
    LIMIT 5000 FOR UPDATE SKIP LOCKED
))
"""


def wake_embedder() -> None:
    """Send one message for any number of writes. If none can be sent, the sweep makes up."""
    with contextlib.suppress(RedisDown, KombuError), redis_client() as redis:
        if redis.set(_WOKEN, 1, nx=True, ex=_WOKEN_SECONDS):
            current_app.send_task("memories.tasks.embed_pending", ignore_result=True)


def work_through_backlog() -> None:
    if _on_or_next.acquire(blocking=False):
        try:
            _shift()
        finally:
            _on_or_next.release()


def _shift() -> None:
    with _on_shift:
        # Cleared before looking, so that a write from now on sends a new message.
        with contextlib.suppress(RedisDown), redis_client() as redis:
            redis.delete(_WOKEN)
        embedder = loader.current()
        deadline = time.monotonic() + SHIFT_SECONDS
        while embedder and embed_batch(embedder):
            if time.monotonic() > deadline:
                wake_embedder()
                return


def embed_batch(embedder: Embedder) -> int:
    """Return how many passages were attempted, or 0 if none can be."""
    texts = {passage: _wording(*parts) for passage, *parts in sql.run(_CLAIM, [embedder.batch])}
    try:
        vectors = _embed(embedder, texts) if texts else {}
    except EmbedderDown as error:
        logger.warning("Embedding waits: %s", error)
        sql.run(_RELEASE, [list(texts)])
        return 0
    if vectors:
        params = {"ids": list(vectors), "vectors": [literal(each) for each in vectors.values()]}
        sql.run(_STORE, {"model": embedder.label, **params})
    return len(texts)


def requeue_other_models(embedder: Embedder) -> None:
    sql.run(_REQUEUE, {"model": embedder.label})


def _wording(actor: str, title: str, text: str) -> str:
    said = text if actor.lower() in _PLAIN_ROLES else f"{actor}: {text}"
    return f"{title}\n{said}" if title and not opens_with(text, title) else said


def _embed(embedder: Embedder, texts: dict[int, str]) -> dict[int, Floats]:
    try:
        return dict(zip(texts, embedder.embed_passages(list(texts.values())), strict=True))
    except EmbedderDown:
        raise
    except Exception as error:
        if len(texts) == 1:
            # The message might quote the text.
            logger.warning("Passage %s was not embedded: %s", *texts, type(error).__name__)
            return {}
    # One bad passage must not hold up the rest.
    vectors: dict[int, Floats] = {}
    for passage, text in texts.items():
        vectors |= _embed(embedder, {passage: text})
    return vectors


def waiting() -> QuerySet[Vector]:
    return Vector.across_tenants.filter(model="")


def failing() -> QuerySet[Vector]:
    """Being taken up counts as an attempt, so one that has had two has failed."""
    return waiting().filter(attempts__gte=2)
