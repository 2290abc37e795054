"""Take deleted sources' entities and relations out of the graph. Hold the memory's lock."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from memories.events.deletion import erase
from memories.knowledge import graph
from memories.knowledge.graph import ENTITIES, RELATIONS
from memories.lineage import undoing
from memories.lineage.contributions import SOURCE, Traced
from memories.lineage.report import Report
from memories.lineage.sources import Sources
from memories.models import Entity, Memory, Relation


def forget(memory: Memory, sources: Sources, report: Report) -> None:
    _forget(memory, RELATIONS, undoing.touched(memory, RELATIONS, sources), sources, report)
    ids = undoing.touched(memory, ENTITIES, sources)
    _pass_to_relations(memory, ids)
    _forget(memory, ENTITIES, ids, sources, report)


def delete_entities(memory: Memory, ids: Collection[UUID]) -> list[UUID]:
    """Returns the relations that went with them."""
    joined = graph.relations(memory).filter(Q(source__in=ids) | Q(target__in=ids))
    erase(memory, Relation, relations := list(joined.values_list("id", flat=True)))
    erase(memory, Entity, ids)
    return relations


def _forget(
    memory: Memory, traced: Traced, ids: set[UUID], sources: Sources, report: Report
) -> None:
    shared = undoing.shared(memory, ids, sources)
    emptied = ids - shared
    for undone in undoing.undo_each(memory, traced, shared, sources):
        if undone.has_words:
            memory.rows(traced.model).filter(id=undone.row.id).update(**undone.changes)
            undone.note_kept(report)
        else:
            emptied.add(undone.row.id)
    erase(memory, traced.model, emptied)
    report.note_removed(traced.kind, emptied)


def _pass_to_relations(memory: Memory, ids: set[UUID]) -> None:
    """Whoever stated a relation named its ends, even where an import or 0.1.0 did not note that."""
    for end in ("source", "target"):
        needing = graph.relations(memory).filter(**{f"{end}__in": ids}).select_related(end)
        for relation in needing.distinct(end):
            entity: Entity = getattr(relation, end)
            stamp = memory.columns | {x: getattr(relation, x) for x in (*SOURCE, "key_id")}
            graph.note_mention(ENTITIES, entity, {"name": entity.name}, stamp)
