"""The passages that the model has refused, for an operator: ids and reasons, and no text."""

from typing import NamedTuple
from uuid import UUID

from django.db.models import Count

from awareness.core import sql
from awareness.core.tenancy import ACROSS_TENANTS
from memories.embedding import queue

_NEWEST = f"""{ACROSS_TENANTS}
SELECT v.workspace_id, v.memory_id, p.event_id, v.refusal
FROM memories_vector v
JOIN memories_passage p ON p.workspace_id = v.workspace_id AND p.id = v.passage_id
WHERE v.model = '' AND v.refusal <> '' ORDER BY v.passage_id DESC LIMIT 20
"""


class RefusedPassage(NamedTuple):
    workspace_id: UUID
    memory_id: UUID
    event_id: UUID
    reason: str


def newest() -> list[RefusedPassage]:
    return [RefusedPassage(*row) for row in sql.run(_NEWEST)]


def count_by_reason() -> dict[str, int]:
    return dict(queue.refused().values_list("refusal").annotate(n=Count("*")).order_by("-n"))
