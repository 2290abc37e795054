"""Events as clients list and read them."""

from typing import Any, NotRequired, TypedDict

from awareness.core.marks import Citation
from awareness.core.timestamps import timestamp
from awareness.protocol.events.filters import FilterInput
from awareness.protocol.fields import Count, Input, Offset
from memories.models import Event

_LABELS = (
    *("title", "tags", "event_type", "actor", "agent_role", "source", "user_id", "external_id"),
    *("files", "commit", "branch"),
)


class PageInput(FilterInput):
    limit = Count(1, 500, default=100)
    offset = Offset()


class AroundInput(Input):
    turns = Count(0, 50, default=5, help_text="How many on each side.")


class EventSummary(TypedDict):
    id: str
    content: str
    # When it happened. Clients show this as the memory's age.
    created_at: str
    session_id: str | None
    metadata: dict[str, Any]
    truncated: NotRequired[bool]
    title: NotRequired[str]
    tags: NotRequired[list[str]]
    event_type: NotRequired[str]
    actor: NotRequired[str]
    agent_role: NotRequired[str]
    source: NotRequired[str]
    user_id: NotRequired[str]
    external_id: NotRequired[str]
    files: NotRequired[list[str]]
    commit: NotRequired[str]
    branch: NotRequired[str]
    citations: NotRequired[list[Citation]]
    # The card that speaks in its place, since a card drawn from it has changed.
    outdated_by: NotRequired[str]


class EventReply(EventSummary):
    aw_time_iso: str
    recorded_at: str
    scope: str


def summarise(event: Event, text: str, *, bare: bool = False) -> EventSummary:
    labels: Any = {} if bare else {x: value for x in _LABELS if (value := getattr(event, x))}
    summary = EventSummary(
        id=str(event.id),
        content=text,
        created_at=timestamp(event.occurred_at),
        session_id=event.session_id or None,
        metadata={} if bare else event.metadata,
    )
    summary.update(labels)
    if event.citations:
        summary["citations"] = event.citations
    if event.outdated_by:
        summary["outdated_by"] = str(event.outdated_by)
    if text != event.content or len(text.encode()) < event.size:
        summary["truncated"] = True
    return summary


def describe(event: Event) -> EventReply:
    return {
        **summarise(event, event.content),
        "event_type": event.event_type or "message",
        "aw_time_iso": timestamp(event.occurred_at),
        "recorded_at": timestamp(event.recorded_at),
        "scope": event.scope,
    }
