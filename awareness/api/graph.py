"""Entities, their neighbours and their relations."""

from typing import TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.callers import Right
from awareness.api.base import DeletedReply, Endpoint, paged
from awareness.api.reference import documented, page_of
from awareness.core.cleaning import clean_text
from awareness.core.paging import page
from awareness.protocol.fields import Count
from awareness.protocol.knowledge.cards import CardBrief, brief_card
from awareness.protocol.knowledge.graph import EntityListInput, EntityReply, describe_entity
from awareness.workflows import browsing, removal
from memories.knowledge import graph, links

_MOST_CARDS = 10


class NeighboursInput(EntityListInput):
    max_hops = Count(1, 4, default=1)


class RelationReply(TypedDict):
    id: str
    source: str
    predicate: str
    target: str


class NeighboursReply(TypedDict):
    entity: EntityReply
    neighbors: list[EntityReply]
    relations: list[RelationReply]
    cards: list[CardBrief]


class Entities(Endpoint):
    @documented(
        "List entities", reply=page_of(EntityReply, "entities"), parameters=[EntityListInput]
    )
    def get(self, request: Request, memory_id: str) -> Response:
        memory, given = self.memory(), self.query(EntityListInput)
        found = browsing.entities(memory, given.query, given.entity_type, given.user_id)
        return paged("entities", page(found, given.window), describe_entity)


class Neighbours(Endpoint):
    @documented(
        "An entity's relations, and the cards that name it",
        reply=NeighboursReply,
        parameters=[NeighboursInput],
    )
    def get(self, request: Request, memory_id: str, entity_id: str) -> Response:
        memory, given = self.memory(), self.query(NeighboursInput)
        centre = graph.get_entity(memory, clean_text(entity_id), given.user_id)
        near = graph.neighbourhood(
            memory, [centre], hops=given.max_hops, limit=given.limit, user_id=given.user_id
        )
        wanted_type, part = given.entity_type.lower(), graph.fold(given.query)
        cards = links.cards_about(memory, centre.name)
        cards = cards.filter(user_id__in=[given.user_id, ""]) if given.user_id else cards
        return Response(
            NeighboursReply(
                entity=describe_entity(centre),
                neighbors=[
                    {**describe_entity(each), "hops": hops}
                    for each, hops in near.entities.items()
                    if wanted_type in ("", each.entity_type.lower()) and part in each.folded_name
                ],
                relations=[
                    RelationReply(
                        id=str(x.id),
                        source=x.source.name,
                        predicate=x.predicate,
                        target=x.target.name,
                    )
                    for x in near.relations
                ],
                cards=[brief_card(card) for card in cards[:_MOST_CARDS]],
            )
        )


class OneEntity(Endpoint):
    @documented("Delete an entity, by its id or name, with its relations", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, entity_id: str) -> Response:
        memory = self.memory(Right.DELETE)
        entity = removal.delete_entity(self.caller, memory, clean_text(entity_id))
        return Response(DeletedReply(id=str(entity.id), deleted=True))


class OneRelation(Endpoint):
    @documented("Delete a relation. Its entities stay", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str, relation_id: str) -> Response:
        relation = removal.delete_relation(self.caller, self.memory(Right.DELETE), relation_id)
        return Response(DeletedReply(id=str(relation.id), deleted=True))
