"""Change an event that is already stored, and its passages with it. Hold the memory's lock."""

from collections.abc import Sequence

from django.db import transaction

from awareness.core import limits
from billing import metering
from memories.embedding.queue import wake_embedder
from memories.events import repeats
from memories.events.recording import NewEvent
from memories.models import Event, Memory
from memories.search.drafts import draft_passages
from memories.search.index import passages


def lengthen_events(memory: Memory, again: Sequence[NewEvent]) -> set[tuple[str, str]]:
    """Where a stored event's text is only the start of the new one.

    Returns the user and the external id of each that grew.
    """
    sent = {(each.user_id, each.external_id): each.content for each in again}
    stored = memory.rows(Event).exclude(external_id="")
    found = stored.filter(external_id__in={x for _, x in sent}, user_id__in={x for x, _ in sent})
    named = ((event, (event.user_id, event.external_id)) for event in found)
    return {x for event, x in named if x in sent and lengthen_event(memory, event, sent[x])}


def lengthen_event(memory: Memory, event: Event, content: str) -> bool:
    if content == event.content:
        return False
    content = memory.redactor().text(content)
    return content.startswith(event.content) and rewrite_event(memory, event, content)


def complete_place(memory: Memory, event: Event, new: NewEvent) -> None:
    """A later copy of a turn may know more of its files, commit and branch."""
    files = [*dict.fromkeys([*event.files, *memory.redactor().json(list(new.files))])]
    place = {
        "files": files[: limits.FILES],
        "commit": event.commit or new.commit,
        "branch": event.branch or memory.redactor().text(new.branch),
    }
    if changed := {name: x for name, x in place.items() if x != getattr(event, name)}:
        vars(event).update(changed)
        event.save(update_fields=changed)


def take_over_event(memory: Memory, event: Event, new: NewEvent) -> bool:
    """Give a stored event the new one's external id, metadata and text.

    Returns whether its text changed.
    """
    event.external_id, event.metadata = new.external_id, memory.redact(new.metadata)
    repeats.identify([event])
    event.save(update_fields=["external_id", "identity", "metadata"])
    complete_place(memory, event, new)
    return rewrite_event(memory, event, memory.redact(new.content))


def rewrite_event(memory: Memory, event: Event, content: str) -> bool:
    if content == event.content:
        return False
    metering.count_growth(memory.workspace_id, memory.id, len(content.encode()) - event.size)
    passages.remove_passages(memory, [event.id])
    event.content, event.size = content, len(content.encode())
    drafts = {event.id: draft_passages(event)}
    passages.add_passages(
        memory, [event], drafts, passages.place_in_threads(memory, [event], drafts)
    )
    event.save(update_fields=["content", "size"])
    transaction.on_commit(wake_embedder)
    return True
