"""Embed an open task's query ahead of its claim, so that the claim need not wait for the model.

The queue is the rows that are still empty. A claim takes its task's row away, and embeds the query
itself if there is none to be had, so nothing here has to succeed.
"""

import time
from collections.abc import Iterable

from django.db import transaction

from awareness.core import sql
from awareness.core.tenancy import ACROSS_TENANTS
from awareness.core.wake_ups import wake
from memories.embedding import loader
from memories.embedding.base import EmbedderDown
from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.search import query_vectors
from squads.board.transitions import FREE
from squads.models import Task

JOB = "squads.jobs.embed_tasks"
SHIFT_SECONDS = 5
_DETAIL_CHARS = 1000
_BATCH = 20

# A memory with no events has nothing to search, and its briefings embed nothing.
_QUEUE = f"""
INSERT INTO squads_taskvector (workspace_id, memory_id, task_id, model, text)
SELECT %(workspace)s, %(memory)s, unnest(%(tasks)s::uuid[]), '', ''
WHERE EXISTS (SELECT FROM memories_event WHERE {IN_MEMORY})
RETURNING id
"""
_DROP = f"DELETE FROM squads_taskvector WHERE {IN_MEMORY} AND task_id = %(task)s"
# The newest first, since claims begin with the oldest, and one long post must not hold up others.
_EMPTY = f"""{ACROSS_TENANTS}
SELECT v.workspace_id, v.memory_id, v.id, t.title, left(t.detail, {_DETAIL_CHARS})
FROM squads_taskvector v JOIN squads_task t ON t.workspace_id = v.workspace_id AND t.id = v.task_id
WHERE v.model = '' ORDER BY v.id DESC LIMIT {_BATCH}
"""
# By the row's id, which an edit of the task has replaced.
_FILL = f"""
UPDATE squads_taskvector SET model = %(model)s, text = %(text)s WHERE {IN_MEMORY} AND id = %(id)s
"""
_GIVE_UP = f"DELETE FROM squads_taskvector WHERE {IN_MEMORY} AND id = %(id)s"


def query_for(title: str, detail: str) -> str:
    return f"{title}\n{detail[:_DETAIL_CHARS]}"


def queue(memory: Memory, tasks: Iterable[Task]) -> None:
    ids = [each.id for each in tasks if each.status in FREE]
    if ids and memory.run(_QUEUE, tasks=ids):
        transaction.on_commit(lambda: wake(JOB))


def drop(memory: Memory, task: Task) -> None:
    memory.run(_DROP, task=task.id)


def fill_for_a_while() -> bool:
    """Returns whether there is more that could be done now."""
    embedder, deadline = loader.current(), time.monotonic() + SHIFT_SECONDS
    while embedder and (empty := sql.execute(_EMPTY, {})):
        for workspace_id, memory_id, row_id, title, detail in empty:
            if time.monotonic() > deadline:
                return True
            memory = Memory(workspace_id=workspace_id, id=memory_id)
            try:
                vector = query_vectors.embed_with(embedder, query_for(title, detail))
            except EmbedderDown:
                return False
            except Exception:
                # The model refuses this one, which must not stand in the way of older ones.
                memory.run(_GIVE_UP, id=row_id)
            else:
                memory.run(_FILL, id=row_id, model=vector.model, text=vector.text)
    return False
