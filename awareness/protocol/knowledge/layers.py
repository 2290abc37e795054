"""The journal, pages, and the turns around a hit."""

from typing import Any

from django.db import transaction
from django.db.models import Q

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.protocol.events import writes
from awareness.protocol.events.filters import FilterInput, event_filter
from awareness.protocol.events.new_events import EventInput
from awareness.protocol.fields import Count, Input, Number, Text
from awareness.protocol.knowledge import curation
from awareness.protocol.knowledge.cards import CardReply, describe_card
from awareness.protocol.lookups import ListInput, page
from memories.events import timeline
from memories.knowledge import pages
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Event, Memory
from memories.models.events import PAGE

_PAGE_OPENING_CHARS = 300


class EntryInput(EventInput):
    topic = Text(required=True, help_text="What the entry is about, such as deploys.")
    content = Text(required=True, max_length=limits.CONTENT_BYTES)


class JournalInput(FilterInput, ListInput):
    topic = Text(help_text="Only this topic.")


class PageListInput(ListInput):
    category = Text(default="", help_text="Only pages of this kind, such as people.")


class PageInput(Input):
    aliases = {"content": ("summary", "text")}

    content = Text(
        required=True, max_length=limits.CARD_CHARS, help_text="Markdown, with ## sections."
    )
    title = Text(max_length=limits.TITLE_CHARS)
    section = Text(help_text="Replace or add only the section with this heading.")
    version = Number(help_text="The version that you read. The change fails if it has moved on.")


class AroundInput(Input):
    turns = Count(0, 50, default=5, help_text="How many on each side.")


def write_entry(caller: Caller, memory: Memory, body: Any) -> writes.WriteReply:
    EntryInput.parse_untyped(body)
    return writes.write(caller, {"event_type": "journal", **body, "memory_id": str(memory.id)})


def journal(memory: Memory, body: Any) -> tuple[list[Event], int]:
    """The newest first. An entry is any event that has a topic."""
    given = JournalInput.parse_untyped(body)
    topic = Q(metadata__topic__iexact=given["topic"]) if given.get("topic") else Q()
    chosen = event_filter(given, where=Q(metadata__has_key="topic") & topic)
    found = timeline.list_events(memory, chosen, limit=given["limit"], offset=given["offset"])
    return found, timeline.count_events(memory, chosen)


def list_pages(memory: Memory, body: Any) -> tuple[list[CardReply], int]:
    given, found = PageListInput.parse_untyped(body), pages.all_pages(memory)
    if given["category"]:
        found = found.filter(key__startswith=f"{given['category'].casefold()}/")
    return page(found, given, lambda card: describe_card(card, _PAGE_OPENING_CHARS))


def save_page(caller: Caller, memory: Memory, path: str, body: Any) -> curation.SavedReply:
    given = PageInput.parse_untyped(body)
    # Under the lock from the read on, so that two sections written at once both land.
    with transaction.atomic():
        writer, text = KnowledgeWriter(caller, memory), given.pop("content")
        old = pages.find_page(memory, path)
        if section := given.pop("section", ""):
            # Or a tag that it leaves open would swallow the sections after it.
            text = pages.with_section(
                old.summary if old else "", section, writer.memory.redact(text)
            )
        new = {
            "key": pages.page_key(path),
            "title": path.strip("/ ").partition("/")[2],
            "category": PAGE,
        }
        fields = {
            **({} if old else new),
            **given,
            "summary": text,
            "agent_role": body.get("agent_role"),
        }
        saved = curation.save(caller, memory, fields, str(old.id) if old else "", compare=False)
    if found := writer.memory.redactions:
        saved["redactions"] = dict(found)
    return saved


def turns_around(memory: Memory, event_id: str, body: Any) -> list[Event]:
    if not event_id:
        raise Invalid("id: required. Give the id of a hit.")
    return timeline.around(
        memory, timeline.get_event(memory, event_id), AroundInput.parse_untyped(body)["turns"]
    )
