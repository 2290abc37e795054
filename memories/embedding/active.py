"""Postgres says which model makes the vectors, so that workers cannot undo each other's work.

A worker proposes its model once, when it starts. If another's has become the active one since,
it embeds nothing.
"""

import logging

from django.conf import settings

from memories.embedding import loader
from memories.embedding.base import Embedder
from memories.models import ActiveModel

logger = logging.getLogger(__name__)

_proposed = ""
_yielded_to = ""


def embedder() -> Embedder | None:
    """This process's model, if it is the active one."""
    global _proposed, _yielded_to
    if (own := loader.current()) is None:
        return None
    fields = {"label": own.label, "name": settings.EMBEDDING_MODEL, "revision": own.revision}
    active, _ = ActiveModel.objects.get_or_create(id=1, defaults=fields)
    if loader.follow(active.name, active.revision):
        return None
    is_new, _proposed = _proposed != own.label, own.label
    if active.label == own.label:
        return own
    if is_new:
        ActiveModel.objects.update(**fields, has_strays=True)
        return own
    if _yielded_to != active.label:
        _yielded_to = active.label
        logger.error("This worker embeds nothing: it has %s, not %s.", own.label, active.label)
    return None
