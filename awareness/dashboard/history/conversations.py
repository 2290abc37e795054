"""Conversations, read as chats, with what the model was told beside each prompt."""

from django.conf import settings
from django.http import HttpResponse

from awareness.core.errors import Invalid, NotFound
from awareness.dashboard.history import forgetting, told
from awareness.dashboard.history.naming import host_title
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from memories.events import exchanges, injections, outlines
from memories.events import timeline as events
from memories.events.filters import EventFilter
from memories.models import Event
from memories.models.events import CHECKPOINT, HOST_SUMMARY

_LISTED = 20
# How many of its events are read to outline a conversation in the list, and on its own page.
_READ_FOR_THE_LIST, _READ_FOR_ITS_PAGE = 60, 1000
# Past this, a page of a conversation shows the start of each turn, with a link to the rest.
_WHOLE_BYTES = 200_000
_ASIDES = {CHECKPOINT: "Checkpoint", HOST_SUMMARY: "The host's summary, at a compaction"}


@memory_page
def conversations(visit: MemoryVisit) -> HttpResponse:
    page = visit.paged(outlines.newest_first(visit.memory), size=_LISTED)
    last_at = {outlines.session_of(thread): thread.last_at for thread in page}
    found = outlines.outlines_of(visit.memory, [*last_at], most=_READ_FOR_THE_LIST)
    listed = [
        (found[name], at, [*map(host_title, found[name].hosts)])
        for name, at in last_at.items()
        if name in found
    ]
    return visit.render("history/conversations", page=page, listed=listed)


@memory_page
def session(visit: MemoryVisit) -> HttpResponse:
    if not (name := (visit.form if visit.posted else visit.query).get("id")):
        raise Invalid("id: required.", plainly="Choose a conversation from their list.")
    memory, chosen = visit.memory, EventFilter(matches=[("session_id", [name])])
    if visit.posted:
        return forgetting.delete_at_once(visit, "conversation", chosen)
    if not (outline := outlines.outlines_of(memory, [name], most=_READ_FOR_ITS_PAGE).get(name)):
        raise NotFound("No such conversation in this memory. It may have been deleted.")

    def turns(limit: int, offset: int) -> list[Event]:
        return events.list_events(
            memory, chosen, limit=limit, offset=offset, oldest_first=True, whole_bytes=_WHOLE_BYTES
        )

    page = visit.paged(turns)
    laid_out = exchanges.exchanges_of(memory, page) if page else []
    records = [record for each in laid_out for record in each.records]
    parts = told.parts_of(visit, records)
    for turn in page:
        vars(turn)["aside"] = _ASIDES.get(turn.event_type, "")
    return visit.render(
        "history/session",
        outline=outline,
        hosts=[*map(host_title, outline.hosts)],
        page=page,
        exchanges=[(x, [part for row in x.records for part in parts[row.id]]) for x in laid_out],
        has_records=bool(records),
        is_cut=len(records) == exchanges.MOST_RECORDS,
        kept_days=settings.INJECTION_DAYS,
        kept_since=injections.kept_since(),
    )
