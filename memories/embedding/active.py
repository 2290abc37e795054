"""Postgres says which model makes the vectors, so that workers cannot undo each other's work.

Workers that have the active model keep saying so in Redis. A worker with another model embeds
nothing, and makes its own the active one only once they have all been silent for a while.
"""

import contextlib
import logging
import time

from django.conf import settings

from awareness.core.redis import RedisDown, redis_client
from memories.embedding import loader
from memories.embedding.base import Embedder
from memories.models import ActiveModel

logger = logging.getLogger(__name__)

SILENCE_SECONDS = 10
_IN_USE = "model:in-use:{}"
_IN_USE_SECONDS = 15

# For each model that this process has yielded to: when it last knew that one to be in use.
_last_heard: dict[str, float] = {}


def embedder() -> Embedder | None:
    """This process's model, if it is the active one."""
    if (own := loader.current()) is None:
        return None
    fields = {"label": own.label, "name": settings.EMBEDDING_MODEL, "revision": own.revision}
    active, _ = ActiveModel.objects.get_or_create(id=1, defaults=fields)
    if loader.follow(active.name, active.revision):
        return None
    if active.label != own.label:
        if active.label not in _last_heard:
            message = "This worker has %s, and embeds nothing while another has %s."
            logger.warning(message, own.label, active.label)
        if not _is_abandoned(active.label):
            return None
        if not ActiveModel.objects.filter(label=active.label).update(**fields, has_strays=True):
            return None
        _last_heard.clear()
    with contextlib.suppress(RedisDown), redis_client() as redis:
        redis.set(_IN_USE.format(own.label), 1, ex=_IN_USE_SECONDS)
    return own


def _is_abandoned(label: str) -> bool:
    """Not at first sight: its workers may be starting too, or Redis may just have been emptied."""
    in_use = True
    with contextlib.suppress(RedisDown), redis_client() as redis:
        in_use = bool(redis.exists(_IN_USE.format(label)))
    if in_use or label not in _last_heard:
        _last_heard[label] = time.monotonic()
    return not in_use and time.monotonic() - _last_heard[label] >= SILENCE_SECONDS
