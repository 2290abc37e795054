"""A write as clients send it, and the small reply that they get."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired

from awareness.core.cleaning import parse_json
from awareness.core.errors import Invalid
from awareness.protocol.events import advice
from awareness.protocol.events.advice import AdviceReply
from awareness.protocol.events.new_events import Item, WriteInput
from awareness.protocol.fields import Anything, as_notice
from awareness.protocol.knowledge import insights
from awareness.protocol.knowledge.cards import OriginInput
from awareness.protocol.knowledge.insights import Envelopes, InsightsReply
from awareness.protocol.requests import named_memory
from awareness.workflows.writing import Write, Written
from memories.events.recording import NewEvent, Outcome
from memories.knowledge.origin import Origin

_NOTHING_TO_STORE = (
    "Nothing was stored, because there was no content. "
    'A change to a task needs action: "update_task".'
)
_WAS_DELETED = (
    "Events that were deleted earlier were not stored again, "
    "and nor were turns that are older than the workspace keeps them."
)
_FIRST_IS_KEPT = "Where an external_id was used before, the earlier event was kept unchanged."


class SubmitInput(OriginInput):
    insights = Anything(help_text="The envelope. Its keys may stand at the top level instead.")

    def envelope(self) -> object:
        if self.sent("insights"):
            return self.insights
        return {name: value for name, value in self._raw.items() if name in insights.KEYS}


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


@dataclass(frozen=True)
class ParsedWrite:
    """A write, and what its reply needs to know of the form in which it came."""

    write: Write
    envelopes: Envelopes
    # Counting those that had no text.
    entries: int = 0
    closes_session: bool = False
    notices: Sequence[str] = ()

    def reply(self, done: Written) -> WriteReply:
        receipt, counts = done.receipt, Counter(done.receipt.outcomes)
        written, duplicates = counts[Outcome.WRITTEN], counts[Outcome.DUPLICATE]
        reply = WriteReply(
            status="ok" if written or duplicates else "skipped",
            accepted=len(self.write.events),
            written=written,
            duplicates=duplicates,
            skipped=self.entries - written - duplicates,
            failed=0,
            ids=receipt.ids,
        )
        if receipt.ids:
            reply["id"] = receipt.ids[0]
        if receipt.redactions:
            reply["redactions"] = receipt.redactions
        if self.envelopes.arrived:
            reply = {**reply, **self.envelopes.reply(done.stored)}
            reply["status"] = "ok" if reply["insights_stored"] else reply["status"]
        reply = {**reply, **advice.describe_advice(done.advice)}
        # Code reads the one and a model the other, so nobody is sent both.
        if done.unprocessed and done.unprocessed.events:
            reply["extraction_request"] = advice.extraction_request(done.unprocessed)
        elif done.unprocessed:
            reply["_extraction_instruction"] = advice.EXTRACTION_INSTRUCTION
        if notice := self._notice(done):
            reply["notice"] = notice
        return reply

    def _notice(self, done: Written) -> str:
        events, outcomes = self.write.events, done.receipt.outcomes
        notices = {
            _NOTHING_TO_STORE: not (events or self.envelopes.arrived or self.closes_session),
            done.notice: True,
            as_notice([*self.notices, *self.envelopes.notices]): True,
            _WAS_DELETED: Outcome.DELETED in outcomes,
            _FIRST_IS_KEPT: any(
                event.external_id and outcome == Outcome.DUPLICATE
                for event, outcome in zip(events, outcomes, strict=True)
            ),
        }
        return " ".join(text for text, applies in notices.items() if text and applies)


def parse_write(body: object) -> ParsedWrite:
    given = WriteInput.parse(_with_insights_in_place(body) if isinstance(body, dict) else body)
    items = given.read_items()
    envelopes = _envelopes(given, items)
    write = Write(
        named_memory(given.memory_id),
        [item.event for item in items if item.event],
        envelopes.insights,
        envelopes.origins,
        collapse=given.skip_duplicates,
        wants_material=given.sent("events"),
    )
    return ParsedWrite(write, envelopes, len(items), given.closes_session, given.notices)


def parse_submission(body: object, memory_id: object) -> ParsedWrite:
    """A write of insights alone."""
    given, envelopes = SubmitInput.parse(body), Envelopes()
    envelopes.read(given.envelope(), given.origin(), None)
    return ParsedWrite(Write(memory_id, [], envelopes.insights, envelopes.origins), envelopes)


def _with_insights_in_place(keys: dict[str, object]) -> dict[str, object]:
    """A model that is asked for insights sometimes sends them as the content."""
    if keys.get("insights"):
        return keys
    content = keys.get("content")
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
        return {**keys, "content": None, "insights": content}
    return keys


def _envelopes(given: WriteInput, items: Sequence[Item]) -> Envelopes:
    """An item's insights come from that event; those beside it from the only event, if any."""
    envelopes, beside = Envelopes(), given.origin()
    events: list[NewEvent] = []
    for item in items:
        if item.insights not in (None, ""):
            origin, source = (_origin(item.event), len(events)) if item.event else (beside, None)
            envelopes.read(item.insights, origin, source)
        events += filter(None, [item.event])
    if given.sent("insights"):
        shared = {(event.session_id, event.user_id) for event in events}
        origin = _origin(events[-1]) if len(shared) == 1 else beside
        envelopes.read(given.insights, origin, 0 if len(events) == 1 else None)
    return envelopes


def _origin(event: NewEvent) -> Origin:
    return Origin(event.session_id, event.user_id, event.agent_role, occurred_at=event.occurred_at)
