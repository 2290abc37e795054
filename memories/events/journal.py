"""The journal, whose entries are the events that have a topic."""

from dataclasses import replace

from django.db.models import Q, Value
from django.db.models.functions import Upper
from django.db.models.lookups import Exact

from awareness.core.limits import LABEL_CHARS
from memories.events.filters import EventFilter
from memories.handle import IN_MEMORY, OF_USER
from memories.models import Kind, Memory
from memories.models.events import FOLDED_TOPIC

# `FOLDED_TOPIC` in SQL.
_FOLDED = f"upper(left(metadata ->> 'topic', {LABEL_CHARS + 1}))"
_FIRST_AFTER = f"""
SELECT {_FOLDED} AS folded, metadata ->> 'topic' AS topic FROM memories_event
WHERE {IN_MEMORY} AND {OF_USER} AND kind = '{Kind.EVENT}' AND metadata ? 'topic'
  AND {_FOLDED} > {{}}
ORDER BY {_FOLDED}, occurred_at LIMIT 1
"""
# It hops through the index from one topic to the next, and stops when the page is full.
_TOPICS = f"""
WITH RECURSIVE topics AS (
    ({_FIRST_AFTER.format("''")})
    UNION ALL
    SELECT later.* FROM topics, LATERAL ({_FIRST_AFTER.format("topics.folded")}) later
)
SELECT topic FROM topics
WHERE strpos(folded, upper(%(part)s)) > 0 AND length(topic) <= {LABEL_CHARS}
LIMIT %(limit)s OFFSET %(offset)s
"""


def entries_among(chosen: EventFilter, topic: str = "") -> EventFilter:
    """A topic is matched in any letter case."""
    on_topic = Q(Exact(FOLDED_TOPIC, Upper(Value(topic)))) if topic else Q()
    return replace(chosen, where=Q(metadata__has_key="topic") & on_topic & (chosen.where or Q()))


def topics(memory: Memory, part_of_name: str = "", *, limit: int, offset: int = 0) -> list[str]:
    """In alphabetical order, each as its first entry spells it."""
    rows = memory.run_once(_TOPICS, part=part_of_name, limit=limit, offset=offset)
    return [topic for (topic,) in rows]
