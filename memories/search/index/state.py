"""What a recall needs to know of a memory before it searches."""

from dataclasses import dataclass

from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.search.arrays import Totals
from memories.search.index.postings import TOTALS, UNPACKED

_READ = f"""
SELECT unpacked.passages + coalesce(s.passages, 0), unpacked.threads + coalesce(s.threads, 0),
       (unpacked.length + coalesce(s.length, 0))::bigint, coalesce(s.hnsw_model, ''),
       EXISTS (SELECT FROM memories_card WHERE {IN_MEMORY} AND live),
       EXISTS (SELECT FROM memories_entity WHERE {IN_MEMORY}),
       EXISTS (SELECT FROM memories_purge WHERE {IN_MEMORY}),
       coalesce(active.label, ''), coalesce(active.name, ''), coalesce(active.revision, '')
FROM (SELECT {TOTALS} FROM ({UNPACKED}) p) unpacked
LEFT JOIN memories_searchstate s ON s.workspace_id = %(workspace)s AND s.memory_id = %(memory)s
LEFT JOIN memories_activemodel active ON true
"""


@dataclass(frozen=True)
class IndexState:
    totals: Totals
    # The model whose vectors have an HNSW index in this memory, if any has.
    hnsw_model: str
    has_cards: bool
    has_entities: bool
    # The index still holds passages of deleted events.
    awaits_purge: bool
    model_label: str
    model_name: str
    model_revision: str


def read_state(memory: Memory) -> IndexState:
    row = memory.run(_READ)[0]
    return IndexState(Totals(*row[:3]), *row[3:])
