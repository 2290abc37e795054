"""/v4/memories."""

from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from awareness.accounts.callers import Right
from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.fields import Events, Flag, Input, Object, Text, Time
from awareness.supermemory import inputs, shapes
from awareness.supermemory.base import Call, writing
from awareness.supermemory.filters import condition_in
from awareness.supermemory.inputs import PageInput
from awareness.supermemory.shapes import Fact, Json
from awareness.workflows import facts
from awareness.workflows.documents import add_facts
from memories.events.filters import unexpired
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Card, Memory

FACT_CHARS = 10_000
MOST_AT_ONCE = 100


class FactsInput(Input):
    memories = Events()


class FactInput(Input):
    content = Text(required=True, max_length=FACT_CHARS)
    isStatic = Flag(default=False)
    metadata = Object(limits.METADATA_BYTES)


class NamedInput(Input):
    id = Text(default="")
    content = Text(default="", max_length=limits.CARD_CHARS)
    reason = Text(default="", max_length=FACT_CHARS)


class RevisionInput(Input):
    newContent = Text(required=True, max_length=FACT_CHARS)
    metadata = Object(limits.METADATA_BYTES)
    forgetAfter = Time()
    forgetReason = Text(max_length=FACT_CHARS)


@writing
def add(call: Call) -> Json:
    items = FactsInput.parse_untyped(call.body).get("memories", [])
    if not 0 < len(items) <= MOST_AT_ONCE:
        raise Invalid(f"memories: give 1 to {MOST_AT_ONCE}.")
    given = [
        FactInput.parse_untyped(item, within=f"memories[{n}].") for n, item in enumerate(items)
    ]
    new = [replace(inputs.new_document(each), pinned=each["isStatic"]) for each in given]
    thread_id, cards = add_facts(call.writer(), new)
    return {
        "documentId": shapes.document_id(thread_id) if thread_id else None,
        "memories": [fact.describe() for fact in shapes.as_facts(cards)],
    }


@writing
def revise(call: Call) -> Json:
    named, given, writer = (
        _named(call),
        RevisionInput.parse_untyped(call.body),
        existing_writer(call),
    )
    if (card := facts.find_fact(writer.memory, named["id"], named["content"])) is None:
        raise facts.no_such_fact()
    draft = Draft(
        summary=given["newContent"],
        metadata=given.get("metadata"),
        expires_at=given.get("forgetAfter"),
        never_expires=call.body.get("forgetAfter", "") is None,
        details={facts.FORGET_REASON: given["forgetReason"]} if "forgetReason" in given else {},
    )
    return shapes.as_facts([facts.revise(writer, card, draft)])[0].describe()


@writing
def forget(call: Call) -> Json:
    named = _named(call)
    row = facts.forget_softly(existing_writer(call), named["id"], named["content"], named["reason"])
    shown = shapes.as_facts([row])[0].id if isinstance(row, Card) else str(row.id)
    return {"id": named["id"] or shown, "forgotten": True}


def listing(call: Call) -> Json:
    given = PageInput.parse_untyped(call.body)
    found, total = read_page(call, call.readable(), given)
    return {
        "memoryEntries": [fact.describe() | {"history": fact.history()} for fact in found],
        "pagination": shapes.pagination(given["page"], given["limit"], total),
    }


def read_page(call: Call, memories: list[Memory], given: dict[str, Any]) -> tuple[list[Fact], int]:
    cards = current_cards(call, memories).order_by(
        *inputs.ordering(given, "created_at", "updated_at", "id")
    )
    return shapes.as_facts(list(cards[inputs.bounds(given)])), cards.count()


def current_cards(call: Call, memories: list[Memory]) -> QuerySet[Card]:
    cards = Card.objects.of(call.caller.workspace_id).filter(unexpired(), live=True)
    return cards.filter(condition_in(call.body), memory__in=memories)


def existing_writer(call: Call) -> KnowledgeWriter:
    """A tag is not made for a change to what it cannot hold."""
    call.caller.require(Right.WRITE)
    if not (call.readable() or call.caller.only_memory_id):
        raise facts.no_such_fact()
    return call.writer()


def _named(call: Call) -> dict[str, Any]:
    named = NamedInput.parse_untyped(call.body)
    if not (named["id"] or named["content"]):
        raise Invalid("id: required, unless content gives the memory's exact words.")
    return named
