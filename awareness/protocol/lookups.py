"""The lists that REST serves by route, and MCP by lookup type."""

from collections.abc import Callable
from typing import Any, NotRequired, TypedDict

from django.db.models import QuerySet

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.protocol.fields import Choice, Count, Flag, Input, Offset, Text
from awareness.protocol.knowledge import cards as card_format
from awareness.protocol.knowledge.cards import CardBrief, CardReply, brief_card, describe_card
from awareness.protocol.knowledge.skills import SkillReply, describe_skill
from memories.knowledge import card_queries, graph, reviews, skills
from memories.models import Card, Entity, Kind, Memory, Review, Skill

_ADVICE = {
    Review.Reason.CONTRADICTION: "Supersede the one that is wrong, or dismiss this.",
    Review.Reason.DUPLICATE: "Supersede or delete one of them, or dismiss this.",
    Review.Reason.STALE: "Edit, archive or delete it, or dismiss this.",
}


class ListInput(Input):
    aliases = {"query": ("search",), "level": ("severity",)}

    limit = Count(1, 500, default=50)
    offset = Offset()


class CardListInput(ListInput):
    query = Text(max_length=limits.REQUEST_BYTES, help_text="Search, instead of listing by date.")
    status = Choice([*Card.Status.values, "all"], required=False, help_text="Current, by default.")
    category = Text()
    level = Choice(card_format.LEVELS, required=False, aliases=card_format.LEVEL_ALIASES)
    key = Text()
    user_id = Text()
    pinned = Flag(required=False)


class SkillListInput(ListInput):
    status = Choice([*Skill.Status.values, "merged", "all"], default="active")
    sort = Choice(skills.ORDERS, default="decay_score")
    query = Text(max_length=limits.REQUEST_BYTES, default="")
    category = Text(default="", help_text="Only skills with this tag.")
    user_id = Text(default="")


class EntityListInput(ListInput):
    query = Text(default="", help_text="Part of a name. Also `search`.")
    entity_type = Text()


class ReviewListInput(ListInput):
    limit = Count(1, 100, default=20)


class EntityReply(TypedDict):
    id: str
    name: str
    entity_type: str
    hops: NotRequired[int]


class ReviewReply(TypedDict):
    id: str
    reason: str
    # The older first.
    cards: list[CardBrief]
    advice: str


def list_cards(
    caller: Caller, memory: Memory, body: Any, kind: str = Kind.CARD
) -> tuple[list[CardReply], int]:
    given = CardListInput.parse_untyped(body)
    bounds = {name: given.pop(name) for name in ("limit", "offset")}
    if given.get("category") in (Kind.RISK, Kind.FLAG):
        kind = given.pop("category")
    found, total = card_queries.list_cards(
        caller, memory, card_queries.CardFilter(kind, **given), **bounds
    )
    return [describe_card(card) for card in found], total


def list_skills(caller: Caller, memory: Memory, body: Any) -> tuple[list[SkillReply], int]:
    given = SkillListInput.parse_untyped(body)
    found, total = skills.list_skills(caller, memory, tag=given.pop("category"), **given)
    return [describe_skill(skill) for skill in found], total


def list_entities(memory: Memory, body: Any) -> tuple[list[EntityReply], int]:
    given = EntityListInput.parse_untyped(body)
    found = graph.entities(memory).filter(folded_name__contains=graph.fold(given["query"]))
    if "entity_type" in given:
        found = found.filter(entity_type__iexact=given["entity_type"])
    return page(found.order_by("folded_name"), given, describe_entity)


def list_reviews(memory: Memory, body: Any) -> tuple[list[ReviewReply], int]:
    def describe(review: Review) -> ReviewReply:
        return ReviewReply(
            id=str(review.id),
            reason=review.reason,
            cards=[brief_card(card, 300) for card in (review.card, review.other) if card],
            advice=_ADVICE[Review.Reason(review.reason)],
        )

    found = reviews.open_reviews(memory).select_related("card", "other")
    return page(found, ReviewListInput.parse_untyped(body), describe)


def describe_entity(entity: Entity) -> EntityReply:
    return EntityReply(id=str(entity.id), name=entity.name, entity_type=entity.entity_type)


def page(
    rows: QuerySet[Any], given: dict[str, Any], describe: Callable[[Any], Any]
) -> tuple[list[Any], int]:
    chosen = rows[given["offset"] : given["offset"] + given["limit"]]
    return [describe(row) for row in chosen], rows.count()
