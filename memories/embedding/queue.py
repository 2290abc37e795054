"""Give each passage its vector. The queue is the Vector rows that have no model yet."""

import contextlib
import logging
import time
from uuid import UUID

from celery import current_app
from django.db import InternalError, transaction
from django.db.models import Q, QuerySet
from kombu.exceptions import KombuError

from awareness.core import sql
from awareness.core.redis import RedisDown, redis_client
from awareness.core.tenancy import ACROSS_TENANTS
from awareness.core.text import opens_with
from memories.embedding import active
from memories.embedding.base import Embedder, EmbedderDown, Refused, literal
from memories.handle import IN_MEMORY
from memories.models import ActiveModel, Memory, Vector
from memories.search.index.hits import PASSAGE_TEXT
from memories.search.index.vectors import give_up_index

logger = logging.getLogger(__name__)

SHIFT_SECONDS = 5
# After this many, a passage that is refused waits for an operator, or for another model.
MOST_ATTEMPTS = 4
GIVEN_UP = ~Q(refusal="") & Q(attempts__gte=MOST_ATTEMPTS)
_STAY_SECONDS = 0.25
_WOKEN = "embedder:woken"
_WOKEN_SECONDS = 15
# Speakers that say nothing about the meaning of a passage.
_PLAIN_ROLES = frozenset({"", "user", "assistant", "system", "tool", "agent"})

# Rows with no model are a partition of their own, so these statements meet no HNSW index.
_WAITING = "memories_vector WHERE model = ''"
_DUE = f"(retry_at IS NULL OR retry_at <= now()) AND (refusal = '' OR attempts < {MOST_ATTEMPTS})"

# Steps from memory to memory along the index, so a long backlog costs no more than a short one.
# The smallest backlog goes first, and within it the newest passages.
_CHOOSE = f"""{ACROSS_TENANTS}
WITH RECURSIVE waiting AS (
    (SELECT workspace_id, memory_id FROM {_WAITING} ORDER BY memory_id LIMIT 1)
    UNION ALL
    SELECT next.* FROM waiting, LATERAL (
        SELECT workspace_id, memory_id FROM {_WAITING} AND memory_id > waiting.memory_id
        ORDER BY memory_id LIMIT 1
    ) next
)
SELECT workspace_id, memory_id, due.ids FROM waiting, LATERAL (
    SELECT array_agg(passage_id ORDER BY passage_id DESC) AS ids FROM (
        SELECT passage_id FROM {_WAITING} AND memory_id = waiting.memory_id AND {_DUE}
        ORDER BY passage_id DESC LIMIT 200
    ) newest
) due
WHERE due.ids IS NOT NULL AND memory_id <> ALL(%(busy)s::uuid[])
ORDER BY cardinality(due.ids), due.ids[1] DESC LIMIT 1
"""

_THESE = f"""model = '' AND {IN_MEMORY} AND passage_id = ANY(%(passages)s::bigint[])"""

# Claiming sets the time of the next attempt, so the work of a worker that dies comes round again.
_CLAIM = f"""
WITH claimed AS (
    UPDATE memories_vector
    SET attempts = attempts + 1, retry_at = now() + interval '10 s' * 2 ^ least(attempts, 8)
    WHERE {_THESE} AND {_DUE} RETURNING passage_id
)
SELECT p.id, e.actor, e.title, {PASSAGE_TEXT}
FROM claimed JOIN memories_passage p ON p.workspace_id = %(workspace)s AND p.id = passage_id
JOIN memories_event e ON e.workspace_id = p.workspace_id AND e.id = p.event_id
"""

# The lock on the active model makes a change of it wait, and then see these vectors.
_STORE = f"""
WITH done AS (
    DELETE FROM memories_vector WHERE {_THESE}
      AND EXISTS (SELECT FROM memories_activemodel WHERE label = %(model)s FOR SHARE)
    RETURNING passage_id, draw
)
INSERT INTO memories_vector (workspace_id, memory_id, passage_id, draw, model, attempts, embedding)
SELECT %(workspace)s, %(memory)s, passage_id, draw, %(model)s, 0, new.embedding::halfvec
FROM done JOIN unnest(%(passages)s::bigint[], %(vectors)s::text[]) AS new (passage_id, embedding)
USING (passage_id)
"""

_REFUSE = f"UPDATE memories_vector SET refusal = %(reason)s WHERE {_THESE}"
# An outage is not the passages' fault, so it does not lengthen their waits.
_RELEASE = f"UPDATE memories_vector SET attempts = attempts - 1, retry_at = NULL WHERE {_THESE}"

# Two ranges, because an index cannot answer "not equal".
_OTHER_MODEL = "((model > '' AND model < %(model)s) OR model > %(model)s)"
_WITH_STRAYS = f"""{ACROSS_TENANTS}
SELECT workspace_id, memory_id FROM memories_vector WHERE {_OTHER_MODEL} LIMIT 1
"""
_REQUEUE = f"""
UPDATE memories_vector SET model = '', embedding = NULL
WHERE {IN_MEMORY} AND passage_id = ANY(ARRAY(
    SELECT passage_id FROM memories_vector WHERE {IN_MEMORY} AND {_OTHER_MODEL} LIMIT 5000
))
"""
_REQUEUE_SECONDS = 1
_TRIES_FOR_THE_LOCK, _PAUSE_SECONDS = 20, 0.025


def wake_embedder() -> None:
    """Send one message for any number of writes. If none can be sent, the sweep makes up."""
    with contextlib.suppress(RedisDown, KombuError), redis_client() as redis:
        if redis.set(_WOKEN, 1, nx=True, ex=_WOKEN_SECONDS):
            current_app.send_task("memories.tasks.embed_pending", ignore_result=True)


def work_through_backlog() -> None:
    """Writers send no message while a shift is on, so after any work it stays a while for more."""
    embedder, leave_at = active.embedder(), time.monotonic()
    deadline = leave_at + SHIFT_SECONDS
    while embedder and time.monotonic() < deadline:
        if embed_batch(embedder):
            leave_at = time.monotonic() + _STAY_SECONDS
        elif time.monotonic() < leave_at:
            time.sleep(_STAY_SECONDS / 5)
        else:
            break
    # Cleared before the last look, so that a write from now on sends a new message.
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.delete(_WOKEN)
    if embedder and embed_batch(embedder):
        wake_embedder()


def embed_batch(embedder: Embedder) -> int:
    """Return how many passages were attempted, or 0 if none can be."""
    if (claim := _claim(embedder.batch)) is None:
        return 0
    memory, texts = claim
    try:
        results = dict(zip(texts, embedder.try_passages(list(texts.values())), strict=True))
    except EmbedderDown as error:
        logger.warning("Embedding waits: %s", error)
        _with_lock(memory, _RELEASE, passages=sql.array(texts))
        return 0
    for passage, result in results.items():
        if isinstance(result, Refused):
            logger.warning("Passage %s was not embedded: %s", passage, result)
            _with_lock(memory, _REFUSE, passages=sql.array([passage]), reason=str(result))
    if vectors := {passage: x for passage, x in results.items() if not isinstance(x, Refused)}:
        stored = {"passages": sql.array(vectors), "vectors": [*map(literal, vectors.values())]}
        try:
            _with_lock(memory, _STORE, model=embedder.label, **stored)
        except InternalError:
            give_up_index(memory)
    return len(texts) or 1


def requeue_other_models(embedder: Embedder) -> None:
    """After a change of model, queue again what the former one embedded or refused."""
    changed = ActiveModel.objects.filter(label=embedder.label, has_strays=True)
    deadline = time.monotonic() + _REQUEUE_SECONDS
    while changed.exists() and time.monotonic() < deadline:
        if found := sql.run(_WITH_STRAYS, {"model": embedder.label}):
            with transaction.atomic():
                memory = Memory(workspace_id=found[0][0], id=found[0][1])
                if not memory.try_lock_to_append():
                    return
                memory.run_once(_REQUEUE, model=embedder.label)
        else:
            retry(refused())
            changed.update(has_strays=False)


@transaction.atomic
def _claim(count: int) -> tuple[Memory, dict[int, str]] | None:
    """Take passages of the first memory in line that nobody has locked. Returns their texts."""
    busy: list[UUID] = []
    while chosen := sql.execute(_CHOOSE, {"busy": sql.array(busy)}):
        ((workspace_id, memory_id, passages),) = chosen
        memory = Memory(workspace_id=workspace_id, id=memory_id)
        if memory.try_lock_to_append():
            claimed = memory.run(_CLAIM, passages=sql.array(passages[:count]))
            return memory, {passage: _wording(*parts) for passage, *parts in claimed}
        busy.append(memory_id)
    return None


def _with_lock(memory: Memory, statement: str, **params: object) -> None:
    """Run it under the memory's lock, so that a deletion cannot miss a vector that is on its way.

    If the lock is not to be had, nothing is done, and the passages are claimed again later.
    """
    for _ in range(_TRIES_FOR_THE_LOCK):
        with transaction.atomic():
            if memory.try_lock_to_append():
                memory.run(statement, **params)
                return
        time.sleep(_PAUSE_SECONDS)


def _wording(actor: str, title: str, text: str) -> str:
    said = text if actor.lower() in _PLAIN_ROLES else f"{actor}: {text}"
    return f"{title}\n{said}" if title and not opens_with(text, title) else said


def waiting() -> QuerySet[Vector]:
    return Vector.across_tenants.filter(model="")


def refused() -> QuerySet[Vector]:
    return waiting().exclude(refusal="")


def retry(passages: QuerySet[Vector]) -> int:
    """The worker's next sweep takes them up."""
    return passages.update(refusal="", attempts=0, retry_at=None)
