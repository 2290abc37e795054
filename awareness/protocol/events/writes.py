"""Make a write, and turn its receipt into a small reply."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from typing import Any, NotRequired

from awareness.accounts.callers import Caller
from awareness.core.cleaning import parse_json
from awareness.core.errors import Invalid
from awareness.protocol.events import advice
from awareness.protocol.events.advice import AdviceReply
from awareness.protocol.events.new_events import WriteInput, is_event, read_event, read_events
from awareness.protocol.knowledge import insights
from awareness.protocol.knowledge.cards import parse_origin
from awareness.protocol.knowledge.insights import Envelopes, InsightsReply
from awareness.protocol.requests import named_memory
from awareness.workflows.advice import advise, due_for_extraction
from awareness.workflows.recording import Recorded, record
from billing import quotas
from memories.events.recording import NewEvent, Outcome
from memories.knowledge import extraction
from memories.knowledge.origin import Origin

_NOTHING_TO_STORE = (
    "Nothing was stored, because there was no content. "
    'A change to a task needs action: "update_task".'
)
_WAS_DELETED = "Events that were deleted earlier were not stored again."
_FIRST_IS_KEPT = "Where an external_id was used before, the earlier event was kept unchanged."


class WriteReply(InsightsReply, AdviceReply):
    status: str
    accepted: int
    written: int
    duplicates: int
    skipped: int
    failed: int
    ids: list[str]
    id: NotRequired[str]
    redactions: NotRequired[dict[str, int]]
    notice: NotRequired[str]


def write(caller: Caller, body: Any, *, idempotency_key: str = "") -> WriteReply:
    body = _with_insights_in_place(body)
    given = WriteInput.parse_untyped(body)
    items, parsed = read_events(body, given)
    events = [event for event in parsed if event]
    envelopes = _envelopes(given, items, parsed)
    recorded = record(
        caller,
        named_memory(given.get("memory_id")),
        events,
        envelopes.insights,
        collapse=given["skip_duplicates"],
        idempotency_key=idempotency_key,
    )

    receipt = recorded.receipt
    counts = Counter(receipt.outcomes)
    written, duplicates = counts[Outcome.WRITTEN], counts[Outcome.DUPLICATE]
    reply = WriteReply(
        status="ok" if written or duplicates else "skipped",
        accepted=len(events),
        written=written,
        duplicates=duplicates,
        skipped=len(items) - written - duplicates,
        failed=0,
        ids=receipt.ids,
    )
    if receipt.ids:
        reply["id"] = receipt.ids[0]
    if receipt.redactions:
        reply["redactions"] = receipt.redactions
    if envelopes.arrived:
        reply.update(envelopes.reply(recorded.stored))  # type: ignore[typeddict-item]
        reply["status"] = "ok" if reply["insights_stored"] else reply["status"]
    reply.update(_advice(caller, recorded, events, envelopes, to_sdk="events" in given))  # type: ignore[typeddict-item]
    notices = {
        _NOTHING_TO_STORE: not (events or envelopes.arrived or body.get("close_session")),
        (quotas.grace_notice(caller.workspace_id) if recorded.stored else receipt.notice): True,
        _WAS_DELETED: counts[Outcome.DELETED],
        _FIRST_IS_KEPT: any(
            event.external_id and outcome == Outcome.DUPLICATE
            for event, outcome in zip(events, receipt.outcomes, strict=True)
        ),
    }
    if notice := " ".join(text for text, applies in notices.items() if text and applies):
        reply["notice"] = notice
    return reply


def parse_event(item: Any) -> NewEvent:
    if not (is_event(item) and item.get("external_id")):
        raise Invalid("Needs content, and an external_id by which a second import can tell it.")
    if (event := read_event(item, {}, {}, "")) is None:
        raise Invalid("It has no text.")
    return event


def _with_insights_in_place(body: Any) -> Any:
    """A model that is asked for insights sometimes sends them as the content."""
    if not isinstance(body, dict) or body.get("insights"):
        return body
    content = body.get("content")
    if (
        isinstance(content, str)
        and content.lstrip().startswith("{")
        and "knowledge_cards" in content
    ):
        with contextlib.suppress(Invalid):
            content = parse_json(content)
    if (
        isinstance(content, dict)
        and "knowledge_cards" in content
        and content.keys() <= insights.KEYS
    ):
        return {**body, "content": None, "insights": content}
    return body


def _envelopes(
    given: dict[str, Any], items: Sequence[Any], parsed: Sequence[NewEvent | None]
) -> Envelopes:
    """An item's insights come from that event; those beside it from the only event, if any."""
    envelopes, beside = Envelopes(), parse_origin(given)
    events: list[NewEvent] = []
    for item, event in zip(items, parsed, strict=True):
        if isinstance(item, dict) and item.get("insights") not in (None, ""):
            origin, source = (_origin(event), len(events)) if event else (beside, None)
            envelopes.read(item["insights"], origin, source)
        events += filter(None, [event])
    if "insights" in given:
        shared = {(event.session_id, event.user_id) for event in events}
        origin = _origin(events[-1]) if len(shared) == 1 else beside
        envelopes.read(given["insights"], origin, 0 if len(events) == 1 else None)
    return envelopes


def _origin(event: NewEvent) -> Origin:
    return Origin(event.session_id, event.user_id, event.agent_role, occurred_at=event.occurred_at)


def _advice(
    caller: Caller,
    recorded: Recorded,
    events: Sequence[NewEvent],
    envelopes: Envelopes,
    *,
    to_sdk: bool,
) -> AdviceReply:
    memory, receipt = recorded.memory, recorded.receipt
    results = zip(receipt.ids, events, receipt.outcomes, strict=True)
    written = {
        event_id: event for event_id, event, outcome in results if outcome == Outcome.WRITTEN
    }
    cards = envelopes.changed_cards(recorded.stored)
    reply = advice.describe_advice(advise(caller, memory, [*written.values()], cards))
    for origin in envelopes.origins:
        extraction.mark_processed(memory, origin.session_id, origin.user_id)
    due = None if envelopes.arrived else due_for_extraction(memory, written)
    # Code reads the one and a model the other, so nobody is sent both.
    if due and due.events and to_sdk:
        reply["extraction_request"] = advice.extraction_request(due)
    elif due:
        reply["_extraction_instruction"] = advice.EXTRACTION_INSTRUCTION
    return reply
