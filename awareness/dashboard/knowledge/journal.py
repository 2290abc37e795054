"""The journal."""

from django.http import HttpResponse

from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.events.journal import EntryInput, JournalInput
from awareness.workflows import browsing
from awareness.workflows.writing import write
from memories.events import timeline

_TOPICS_LISTED = 30


@memory_page
def journal(visit: MemoryVisit) -> HttpResponse:
    memory = visit.memory
    if visit.posted:
        typed = {name: visit.form.get(name) for name in ("topic", "content")}
        entry = EntryInput.parse({**typed, "source": "dashboard"})
        write(visit.caller, entry.as_write(memory.id).write)
        return visit.done("Added.", "journal")
    given = JournalInput.parse(visit.query)
    entries, total = browsing.journal(
        memory, given.event_filter(), given.topic, limit=PAGE_SIZE, offset=given.offset
    )
    topics = timeline.journal_topics(memory)[:_TOPICS_LISTED]
    return visit.render("journal", entries=entries, topics=topics, pager=visit.pager(total))
