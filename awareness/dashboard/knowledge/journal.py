"""The journal."""

from django.http import HttpResponse

from awareness.dashboard.knowledge import authors
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.events.journal import EntryInput, JournalInput
from awareness.workflows.writing import write
from memories.events import timeline
from memories.events.journal import entries_among, topics
from memories.events.recording import Outcome

_ENTRIES_SHOWN = 20
_TOPICS_SHOWN = 30
_ENTRY_CHARS = 2000


@memory_page
def journal(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        return _add(visit)
    memory, given = visit.memory, JournalInput.parse(visit.query)
    chosen, part = entries_among(given.event_filter(), given.topic), visit.query.get("find", "")
    entries = visit.paged(
        lambda limit, offset: timeline.list_events(memory, chosen, limit=limit, offset=offset),
        size=_ENTRIES_SHOWN,
    )
    names = authors.names(memory, (each.key_id for each in entries))
    return visit.render(
        "knowledge/journal",
        entries=entries,
        authored=[(each, names.get(each.key_id)) for each in entries],
        topics=visit.paged(
            lambda limit, offset: topics(memory, part.strip(), limit=limit, offset=offset),
            "topics",
            _TOPICS_SHOWN,
        ),
        most_chars=_ENTRY_CHARS,
    )


def _add(visit: MemoryVisit) -> HttpResponse:
    typed = {name: visit.form.get(name) for name in ("topic", "content")}
    # As on the board, a person's role is their address.
    writer = {"source": "dashboard", "agent_role": visit.member.user.email}
    entry = EntryInput.parse(typed | writer)
    written = write(visit.caller, entry.as_write(visit.memory.id).write)
    if written.receipt.outcomes != [Outcome.WRITTEN]:
        message = "The same entry was written a moment ago, so it was not added again."
        return visit.done(message, "journal", warns=True)
    topic = visit.memory.redactor().text(entry.topic)
    message = f"Added under “{topic}”. {written.notice}".strip()
    return visit.done(message, "journal", warns=bool(written.notice))
