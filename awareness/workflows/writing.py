"""A write from start to finish: store it, and then find what there is to tell the writer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar
from uuid import UUID

from awareness.accounts.callers import Caller, Right
from awareness.workflows.advice import Advice, Unprocessed, advise, due_for_extraction, watch
from awareness.workflows.insights import Insight, Stored
from awareness.workflows.recording import record
from billing import quotas
from memories.catalog import access_memory
from memories.events.recording import NewEvent, Outcome, Receipt
from memories.knowledge import cards, extraction
from memories.knowledge.origin import Origin
from memories.models import Memory

Part = TypeVar("Part", NewEvent, Origin)


@dataclass(frozen=True)
class Write:
    # With none, the caller's own memory.
    memory_id: object
    events: Sequence[NewEvent]
    insights: Sequence[Insight] = ()
    # The sessions that the writer has looked through for insights, even if it found none.
    processed: Collection[Origin] = ()
    # Whether an exact repeat of a stored event counts as that event.
    collapse: bool = True
    # The writer is a program, which must be handed the events that it should draw insights from.
    wants_material: bool = False


@dataclass(frozen=True)
class Written:
    receipt: Receipt
    # One for each insight, in order.
    stored: list[Stored]
    advice: Advice
    # Events from which the writer should now draw insights.
    unprocessed: Unprocessed | None
    # That the plan's limit has been passed.
    notice: str


def write(caller: Caller, new: Write, *, idempotency_key: str = "") -> Written:
    memory = access_memory(caller, new.memory_id, Right.WRITE)
    new = _for_its_user(memory, new) if memory.only_user_id else new
    check = watch(memory, new.events)
    recorded = record(
        caller,
        memory,
        new.events,
        new.insights,
        collapse=new.collapse,
        idempotency_key=idempotency_key,
    )
    receipt, stored = recorded.receipt, recorded.stored
    results = zip(receipt.ids, new.events, receipt.outcomes, strict=True)
    fresh = {event_id: event for event_id, event, outcome in results if outcome == Outcome.WRITTEN}
    if len(fresh) < len(new.events):
        # A repeat is no news.
        check = watch(memory, [*fresh.values()])
    for origin in new.processed:
        extraction.mark_processed(memory, origin.session_id, origin.user_id)
    unseen = {} if new.processed else fresh
    unprocessed = due_for_extraction(memory, unseen, with_material=new.wants_material)
    # Last, since it may have to wait for the model.
    advice = advise(caller, memory, [*fresh.values()], _changed_cards(new.insights, stored), check)
    notice = quotas.grace_notice(caller.workspace_id) if stored else receipt.notice
    return Written(receipt, stored, advice, unprocessed, notice)


def _for_its_user(memory: Memory, new: Write) -> Write:
    """All of a bound key's write is refused if any part of it names another user."""

    def own(part: Part) -> Part:
        return replace(part, user_id=memory.user(part.user_id))

    return replace(
        new,
        events=[own(each) for each in new.events],
        insights=[replace(each, origin=own(each.origin)) for each in new.insights],
        processed=[own(each) for each in new.processed],
    )


def _changed_cards(insights: Sequence[Insight], stored: Sequence[Stored]) -> list[UUID]:
    return [
        UUID(result["id"])
        for insight, result in zip(insights, stored, strict=True)
        if isinstance(insight.content, cards.Draft)
        and result["outcome"] in (cards.Outcome.CREATED, cards.Outcome.UPDATED)
    ]
