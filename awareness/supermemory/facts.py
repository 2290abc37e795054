"""/v4/memories."""

from typing import Self

from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.fields import Events, Flag, Input, Object, Text, Time
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import PageInput
from awareness.supermemory.shapes import Json, describe_fact, describe_history, pagination
from awareness.supermemory.store import facts
from awareness.supermemory.store.listing import list_facts
from awareness.supermemory.store.reading import document_id
from awareness.supermemory.store.writing import NewDocument, add_facts
from memories.documents import FORGET_REASON
from memories.knowledge.cards import Draft
from memories.models import Card

FACT_CHARS = 10_000
MOST_AT_ONCE = 100


class FactInput(Input):
    content = Text(required=True, max_length=FACT_CHARS)
    isStatic = Flag(default=False)
    metadata = Object(limits.METADATA_BYTES)


class FactsInput(Input):
    memories = Events()

    def documents(self) -> list[NewDocument]:
        if not 0 < len(self.memories) <= MOST_AT_ONCE:
            raise Invalid(f"memories: give 1 to {MOST_AT_ONCE}.")
        given = (FactInput.parse(x, within=f"memories[{n}].") for n, x in enumerate(self.memories))
        return [NewDocument(x.content, metadata=x.metadata, pinned=x.isStatic) for x in given]


class NamedInput(Input):
    id = Text()
    content = Text(max_length=limits.CARD_CHARS)
    reason = Text(max_length=FACT_CHARS)

    @classmethod
    def parse(cls, data: object, *, within: str = "") -> Self:
        given = super().parse(data, within=within)
        if not (given.id or given.content):
            raise Invalid("id: required, unless content gives the memory's exact words.")
        return given


class RevisionInput(Input):
    newContent = Text(required=True, max_length=FACT_CHARS)
    metadata = Object(limits.METADATA_BYTES).or_none()
    forgetAfter = Time()
    forgetReason = Text(max_length=FACT_CHARS)

    def draft(self) -> Draft:
        return Draft(
            summary=self.newContent,
            metadata=self.metadata,
            expires_at=self.forgetAfter,
            never_expires=self._raw.get("forgetAfter", "") is None,
            details={FORGET_REASON: self.forgetReason} if self.sent("forgetReason") else {},
        )


@writing
def add(call: Call) -> Json:
    new = call.parse(FactsInput).documents()
    thread_id, cards = add_facts(call.tags().writer(), new)
    return {
        "documentId": document_id(thread_id) if thread_id else None,
        "memories": [describe_fact(fact) for fact in facts.as_facts(cards)],
    }


@writing
def revise(call: Call) -> Json:
    named, draft = call.parse(NamedInput), call.parse(RevisionInput).draft()
    return describe_fact(facts.revise(call.tags(), named.id, named.content, draft))


@writing
def forget(call: Call) -> Json:
    named = call.parse(NamedInput)
    row = facts.forget_softly(call.tags(), named.id, named.content, named.reason)
    shown = facts.as_facts([row])[0].id if isinstance(row, Card) else str(row.id)
    return {"id": named.id or shown, "forgotten": True}


def listing(call: Call) -> Json:
    page = call.parse(PageInput).wanted()
    found, total = list_facts(call.tags(), call.condition(), page)
    return {
        "memoryEntries": [describe_fact(x) | {"history": describe_history(x)} for x in found],
        "pagination": pagination(page, total),
    }
