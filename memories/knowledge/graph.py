"""Entities and the relations between them, as agents submit them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet

from awareness.core import sql
from awareness.core.errors import Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.text import one_spaced
from memories.handle import IN_MEMORY
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.lineage.contributions import SOURCE, Traced
from memories.lineage.replay import Values
from memories.models import Contribution, DerivedRow, Entity, Memory, Relation

ENTITIES = Traced(Entity, {"name": "", "entity_type": ""}, is_personal=False)
RELATIONS = Traced(Relation, {"predicate": ""}, is_personal=False)

_RELATIONS_WEIGHED = 300

# `_known_to` in SQL, for the row `r`.
_KNOWN = """AND (r.user_id = ANY(%(users)s::text[]) OR EXISTS (
    SELECT FROM memories_contribution c
    WHERE c.workspace_id = r.workspace_id AND c.row_id = r.id AND c.id <> r.id
      AND c.user_id = ANY(%(users)s::text[])
))"""
_CONTAINED = f"""
SELECT id, workspace_id, name, folded_name FROM memories_entity r
WHERE {IN_MEMORY} AND strpos(%(text)s, folded_name) > 0
{{known}} LIMIT 200
"""
_EDGES = """
SELECT r.source_id, source.name, r.predicate, r.target_id, target.name FROM memories_relation r
JOIN memories_entity source ON source.workspace_id = r.workspace_id AND source.id = r.source_id
JOIN memories_entity target ON target.workspace_id = r.workspace_id AND target.id = r.target_id
WHERE r.workspace_id = %(workspace)s
  AND (r.source_id = ANY(%(ends)s::uuid[]) OR r.target_id = ANY(%(ends)s::uuid[]))
{known} ORDER BY r.created_at LIMIT %(limit)s
"""


class Edge(NamedTuple):
    source_id: UUID
    source: str
    predicate: str
    target_id: UUID
    target: str


@dataclass(frozen=True)
class Neighbourhood:
    # Each with its distance in hops, the nearest first.
    entities: dict[Entity, int]
    relations: list[Relation]


def entities(memory: Memory, user_id: str = "") -> QuerySet[Entity]:
    return memory.rows(Entity).filter(_known_to(memory, user_id))


def relations(memory: Memory, user_id: str = "") -> QuerySet[Relation]:
    return memory.rows(Relation).filter(_known_to(memory, user_id))


def _known_to(memory: Memory, user_id: str) -> Q:
    """What was submitted for this user, or for none. With no user, everything."""
    theirs = Q(user_id__in=[user_id, ""])
    later = memory.rows(Contribution).filter(theirs).exclude(id=F("row_id"))
    return theirs | Q(id__in=later.values("row_id")) if user_id else Q()


def get_entity(memory: Memory, id_or_name: str, user_id: str = "") -> Entity:
    named = Q(id=parse_id(id_or_name)) | Q(folded_name=fold(id_or_name))
    if entity := entities(memory, user_id).filter(named).first():
        return entity
    raise NotFound(
        "No such entity in this memory. List the entities to see their ids.",
        plainly="There is no such entity in this memory. It may have been deleted.",
    )


def get_relation(memory: Memory, relation_id: object) -> Relation:
    if relation := relations(memory).filter(id=parse_id(relation_id)).first():
        return relation
    raise NotFound("No such relation in this memory. It may have been deleted.")


def add_entity(
    writer: KnowledgeWriter, name: str, entity_type: str, origin: Origin
) -> tuple[Entity, bool]:
    name, entity_type = _label(writer, name), _label(writer, entity_type)
    if not name:
        raise Invalid("name: required.")
    entity, created = entities(writer.memory).get_or_create(
        folded_name=fold(name)[:LABEL_CHARS],
        defaults={**writer.stamp(origin), "name": name, "entity_type": entity_type},
    )
    writer.charge(int(created))
    if not created:
        said = {"name": entity.name} | ({"entity_type": entity_type} if entity_type else {})
        note_mention(ENTITIES, entity, said, writer.stamp(origin))
    if entity_type and entity.entity_type != entity_type:
        entities(writer.memory).filter(id=entity.id).update(entity_type=entity_type)
    return entity, created


def add_relation(
    writer: KnowledgeWriter, source: str, predicate: str, target: str, origin: Origin
) -> tuple[Relation, bool]:
    if fold(source) == fold(target):
        raise Invalid("target: must differ from the source.")
    relation, created = relations(writer.memory).get_or_create(
        source=add_entity(writer, source, "", origin)[0],
        predicate=_label(writer, predicate),
        target=add_entity(writer, target, "", origin)[0],
        defaults=writer.stamp(origin),
    )
    writer.charge(int(created))
    if not created:
        note_mention(RELATIONS, relation, RELATIONS.read(relation), writer.stamp(origin))
    return relation, created


def note_mention(traced: Traced, row: DerivedRow, said: Values, stamp: Values) -> None:
    before = traced.read(row)
    is_repeat = said.items() <= before.items()
    if not (is_repeat and all(getattr(row, name) == stamp[name] for name in SOURCE)):
        traced.note(row, before, said, stamp, is_repeat=is_repeat)


def best_connected(memory: Memory, limit: int) -> list[tuple[Entity, int]]:
    """Of the ends of the newest relations, so that a large graph costs no more than a small one.

    Each comes with the number of all its relations.
    """
    newest = relations(memory).order_by("-id").values_list("source", "target")[:_RELATIONS_WEIGHED]
    ids = [each for each, _ in Counter(x for ends in newest for x in ends).most_common(limit)]
    best = list(entities(memory).filter(id__in=ids).order_by("id"))
    if room := limit - len(best):
        best += entities(memory).exclude(id__in=ids).order_by("folded_name")[:room]
    return sorted(with_degrees(memory, best), key=lambda each: -each[1])


def with_degrees(memory: Memory, chosen: Sequence[Entity]) -> list[tuple[Entity, int]]:
    """Each with the number of its relations."""
    degree: Counter[UUID] = Counter()
    for end in ("source", "target"):
        theirs = relations(memory).filter(**{f"{end}__in": [each.id for each in chosen]})
        degree.update(dict(theirs.values_list(end).annotate(Count("id"))))
    return [(entity, degree[entity.id]) for entity in chosen]


def relations_of(memory: Memory, entity: Entity) -> QuerySet[Relation]:
    touching = relations(memory).filter(Q(source=entity) | Q(target=entity))
    return touching.select_related("source", "target").order_by("id")


def neighbourhood(
    memory: Memory, centres: list[Entity], *, hops: int, limit: int, user_id: str = ""
) -> Neighbourhood:
    distance, frontier = dict.fromkeys(centres, 0), centres
    followed: list[Relation] = []
    for hop in range(1, hops + 1):
        touching = relations(memory, user_id).filter(
            Q(source__in=frontier) | Q(target__in=frontier)
        )
        fresh = touching.exclude(id__in=[each.id for each in followed]).order_by("id")
        step = list(fresh.select_related("source", "target")[: limit - len(followed)])
        followed += step
        ends = dict.fromkeys(end for each in step for end in (each.source, each.target))
        frontier = [end for end in ends if end not in distance]
        distance |= dict.fromkeys(frontier, hop)
    return Neighbourhood({each: hop for each, hop in distance.items() if hop}, followed)


def contained_in(memory: Memory, folded_text: str, users: Sequence[str] = ()) -> list[Entity]:
    """Those whose names are in the text, if only as part of a word."""
    statement = _CONTAINED.format(known=_KNOWN if users else "")
    return memory.load(Entity, statement, text=folded_text, users=[*users, ""])


def edges_of(
    memory: Memory, entity_ids: Iterable[UUID], *, limit: int, users: Sequence[str] = ()
) -> list[Edge]:
    """One hop of `neighbourhood`, in names only, at a cost that every recall can bear."""
    statement = _EDGES.format(known=_KNOWN if users else "")
    rows = memory.run(statement, ends=sql.array(entity_ids), limit=limit, users=[*users, ""])
    return [Edge(*row) for row in rows]


def mentions(folded_text: str, folded_name: str) -> bool:
    """As a whole word, in scripts that have words."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(folded_name)}(?![a-z0-9])", folded_text))


def fold(name: str) -> str:
    return one_spaced(name.casefold())


def _label(writer: KnowledgeWriter, text: str) -> str:
    return writer.memory.redact_name(text).strip()[:LABEL_CHARS]
