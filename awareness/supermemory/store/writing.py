"""Write documents and conversations, and draw cards from them without a language model.

A short text becomes a card, word for word, and is searched as that card. Call these in a
transaction, with its KnowledgeWriter.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from awareness.core.errors import Invalid
from awareness.core.ids import digest, new_id
from awareness.core.redaction import MARK
from awareness.supermemory.store.reading import DOCUMENT, UNNAMED, Document, read_threads
from awareness.workflows.forgetting import forget
from awareness.workflows.rules import PREFERENCE, keep_rules
from memories.events import expiry
from memories.events.filters import EventFilter
from memories.events.recording import NewEvent, record_events
from memories.events.uploads import PART_CHARS
from memories.knowledge import card_queries, cards
from memories.knowledge.cards import Draft
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Card, CardVersion, Contribution, Event, Memory, Scope, Thread
from memories.search.index.passages import SESSION
from memories.search.splitting import PASSAGE_CHARS, split

SOURCE = "supermemory"


@dataclass(frozen=True)
class NewDocument:
    text: str
    name: str = ""
    title: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    kind: str = DOCUMENT
    occurred_at: datetime | None = None
    pinned: bool = False


def add_document(writer: KnowledgeWriter, new: NewDocument) -> int:
    """Returns its thread. Under a name that is taken, it is the next part or the longer whole."""
    new = _redacted(writer, new)
    session = new.name or _name_by_content(writer, new)
    threads = [*_in_session(writer, session).values_list("thread", flat=True)[:1]]
    known = next(iter(read_threads(writer.memory, threads).values()), None)
    if known and not new.name and known.text != new.text:
        # That one has been changed since, and is no longer this text.
        session, known = UNNAMED + new_id().hex, None
    if known is None:
        return _store(writer, session, new)[0].thread_id
    new = replace(new, metadata=known.first.metadata | new.metadata)
    if new.text != known.text and new.text.startswith(known.text):
        return rewrite(writer, known, new)
    if new.text not in (known.text, known.events[-1].content):
        _store(writer, session, replace(new, occurred_at=None))
    relabel(writer, known, new.metadata)
    return known.thread_id


def add_facts(
    writer: KnowledgeWriter, facts: Sequence[NewDocument]
) -> tuple[int | None, list[Card]]:
    """A card for each, whatever its length, and one document for those that are new."""
    session, thread_id, saved = UNNAMED + new_id().hex, None, []
    for fact in (_redacted(writer, each) for each in facts):
        same = card_queries.current_cards(writer.memory).filter(
            summary=fact.text, metadata=fact.metadata
        )
        if card := same.first():
            if fact.pinned:
                pin = Draft(updates=str(card.id), pinned=True)
                card, _ = cards.save_card(writer, pin, Origin())
        else:
            (event,) = _store(writer, session, fact, as_card=True)
            thread_id = event.thread_id
            card = card_queries.all_cards(writer.memory).get(source_event_id=event.id)
        saved.append(card)
    sources = _events(writer).filter(id__in=[card.source_event_id for card in saved])
    return thread_id or sources.values_list("thread", flat=True).first(), saved


def add_turns(writer: KnowledgeWriter, name: str, turns: Sequence[NewEvent]) -> int | None:
    """Clients send the new turns alone, or the whole transcript each time."""
    turns = [replace(x, content=writer.memory.redact(x.content), session_id=name) for x in turns]
    session = _in_session(writer, name).order_by("-occurred_at", "-id")
    said = [(turn.actor, turn.content) for turn in turns]
    oldest = session.values_list("actor", "content").last()
    expired = expiry.expired_start(writer.memory, name, said, oldest)
    turns, said = turns[expired:], said[expired:]
    stored = list(session.values_list("actor", "content")[: len(turns)])[::-1]
    known = next(n for n in range(len(stored), -1, -1) if said[:n] == stored[len(stored) - n :])
    # A user who writes twice before an answer sends the previous answer twice.
    if not known and len(said) > 1 and said[0][0] == "assistant":
        known = int(
            said[0] == session.filter(actor="assistant").values_list("actor", "content").first()
        )
    if not known and 1 < len(stored) < len(said):
        # The whole transcript, of which some turns have been deleted here.
        rest = iter(said)
        known = len(said) - len([*rest]) if all(turn in rest for turn in stored) else 0

    fresh = turns[known:]
    receipt = record_events(writer.caller, writer.memory, fresh, collapse=False)
    for turn, event_id in zip(fresh, receipt.ids, strict=True):
        keep_rules(writer, turn, UUID(event_id))
    return session.values_list("thread", flat=True).first()


def rewrite(writer: KnowledgeWriter, document: Document, new: NewDocument) -> int:
    """Replace its text, and the cards that were drawn from it."""
    old = [str(each) for each in _in_thread(writer, document).values_list("id", flat=True)]
    session = document.first.session_id or rename(writer, document, UNNAMED + new_id().hex)
    # First, so that the thread is never empty and keeps its id.
    _store(
        writer,
        session,
        _redacted(writer, replace(new, occurred_at=new.occurred_at or document.created_at)),
    )
    forget(writer.caller, writer.memory, EventFilter(ids=old))
    return document.thread_id


def relabel(writer: KnowledgeWriter, document: Document, metadata: dict[str, Any]) -> None:
    metadata, events = writer.memory.redact(metadata), _in_thread(writer, document)
    if events.exclude(metadata=metadata).update(metadata=metadata, recorded_at=timezone.now()):
        for card in cards_from(writer.memory, events).filter(live=True):
            cards.save_card(writer, Draft(updates=str(card.id), metadata=metadata), Origin())


def rename(writer: KnowledgeWriter, document: Document, name: str) -> str:
    if name != document.first.session_id:
        if _in_session(writer, name).exists():
            raise Invalid("customId: another document has it.")
        memory, events = writer.memory, _in_thread(writer, document)
        for derived in (memory.rows(Card), memory.rows(CardVersion), memory.rows(Contribution)):
            derived.filter(source_event_id__in=events.values("id")).update(session_id=name)
        events.update(session_id=name)
        thread = memory.rows(Thread).filter(id=document.thread_id)
        thread.update(key=SESSION + name, last_at=document.updated_at)
    return name


def delete_threads(writer: KnowledgeWriter, thread_ids: Sequence[int]) -> None:
    """A session goes as it does by any other route, with all that was written under its name."""
    events = _events(writer).filter(thread__in=thread_ids)
    lone = events.filter(session_id="").values_list("id", flat=True)
    sessions = [*events.exclude(session_id="").values_list("session_id", flat=True).distinct()]
    by_session = EventFilter(matches=[("session_id", sessions)] if sessions else ())
    for chosen in filter(None, [by_session, EventFilter(ids=[*map(str, lone)])]):
        forget(writer.caller, writer.memory, chosen)


def cards_from(memory: Memory, events: QuerySet[Event]) -> QuerySet[Card]:
    versions = memory.rows(CardVersion)
    drawn = versions.filter(source_event_id__in=events.values("id")).values("card")
    return card_queries.all_cards(memory).filter(id__in=drawn)


def _store(
    writer: KnowledgeWriter, session: str, new: NewDocument, *, as_card: bool = False
) -> list[Event]:
    as_card = as_card or (len(new.text) <= PASSAGE_CHARS and new.kind == DOCUMENT)
    parts = [
        NewEvent(
            part,
            title=new.title,
            metadata=new.metadata,
            scope=Scope.KNOWLEDGE,
            event_type=new.kind,
            source=SOURCE,
            session_id=session,
            occurred_at=new.occurred_at,
            # Or a dated text that was once replaced could never be put back.
            external_id=f"{UNNAMED}{new_id().hex}" if new.occurred_at else "",
            indexed=not as_card,
        )
        for part in ([new.text] if len(new.text) <= PART_CHARS else split(new.text, PART_CHARS))
    ]
    ids = record_events(writer.caller, writer.memory, parts, collapse=False).ids
    if as_card:
        draft = Draft(
            summary=new.text,
            metadata=new.metadata,
            category=PREFERENCE if new.metadata.get("type") == "preference" else None,
            pinned=new.pinned,
            # Two documents with one text each keep a card, since either may be deleted.
            external_id=f"{UNNAMED}{ids[0]}",
        )
        origin = Origin(session, source_event_id=UUID(ids[0]), occurred_at=new.occurred_at)
        cards.save_card(writer, draft, origin)
    return list(_events(writer).filter(id__in=ids).defer("content"))


def _redacted(writer: KnowledgeWriter, new: NewDocument) -> NewDocument:
    """Before it is compared with what is stored, or cut where a secret might lie."""
    text, metadata = writer.memory.redact(new.text.strip()), writer.memory.redact(new.metadata)
    return replace(new, text=text, metadata=metadata)


def _name_by_content(writer: KnowledgeWriter, new: NewDocument) -> str:
    """One that was redacted after it was stored is still named by the text that it had."""
    if MARK in new.text or MARK in str(new.metadata):
        unnamed = _events(writer).filter(session_id__startswith=UNNAMED, event_type=new.kind)
        for event in unnamed.filter(content=new.text, metadata=new.metadata).only("session_id"):
            if _in_session(writer, event.session_id).count() == 1:
                return event.session_id
    # Two users who send the same text each have a document.
    user = filter(None, [writer.memory.only_user_id])
    return UNNAMED + digest(new.text, new.metadata, new.kind, *user)[:24]


def _events(writer: KnowledgeWriter) -> QuerySet[Event]:
    return EventFilter().apply(writer.memory)


def _in_session(writer: KnowledgeWriter, session: str) -> QuerySet[Event]:
    return _events(writer).filter(session_id=session)


def _in_thread(writer: KnowledgeWriter, document: Document) -> QuerySet[Event]:
    return _events(writer).filter(thread=document.thread_id)
