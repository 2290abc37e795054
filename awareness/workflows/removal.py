"""Delete one entity, one relation or one version of a card."""

from django.db import transaction

from awareness.accounts.callers import Caller, Right
from awareness.workflows import checkpoints
from awareness.workflows.forgetting import forget
from memories import documents
from memories.catalog import audit_use
from memories.events.deletion import remove_events
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, forgetting_versions, graph
from memories.knowledge.origin import lock_for_change
from memories.models import CardVersion, Entity, Memory, Relation


@transaction.atomic
def delete_entity(caller: Caller, memory: Memory, id_or_name: str) -> Entity:
    """With its relations. The cards that name it stay."""
    lock_for_change(caller, memory, Right.DELETE)
    entity = graph.get_entity(memory, id_or_name)
    forget(caller, memory, EventFilter(ids=[str(entity.id)]))
    return entity


@transaction.atomic
def delete_relation(caller: Caller, memory: Memory, relation_id: object) -> Relation:
    lock_for_change(caller, memory, Right.DELETE)
    relation = graph.get_relation(memory, relation_id)
    forget(caller, memory, EventFilter(ids=[str(relation.id)]))
    return relation


@transaction.atomic
def delete_version(caller: Caller, memory: Memory, card_id: object, named: str) -> CardVersion:
    """By its id or its number. The conversation that it came from stays."""
    lock_for_change(caller, memory, Right.DELETE)
    card = card_queries.get_card(memory, card_id)
    version = card_queries.get_version(memory, card, named)
    # A user's card may have versions in other users' names.
    whole = memory.whole()
    copies = documents.spoken_for_only_by(whole, version)
    forgetting_versions.delete_version(caller, whole, card, version)
    if copies:
        forget(caller, memory, EventFilter(ids=[str(each) for each in copies]))
    remove_events(whole, checkpoints.drawn_from(whole, [], [card.id]))
    audit_use(caller, "events.delete", memory)
    return version
