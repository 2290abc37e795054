"""Entities as clients list them."""

from typing import NotRequired, TypedDict

from awareness.protocol.fields import Text
from awareness.protocol.listing import ForUserInput, ListInput
from memories.models import Entity


class EntityListInput(ListInput, ForUserInput):
    query = Text(default="", help_text="Part of a name. Also `search`.")
    entity_type = Text()


class EntityReply(TypedDict):
    id: str
    name: str
    entity_type: str
    hops: NotRequired[int]


def describe_entity(entity: Entity) -> EntityReply:
    return EntityReply(id=str(entity.id), name=entity.name, entity_type=entity.entity_type)
