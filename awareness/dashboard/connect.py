"""The settings that connect a client to a memory, and whether one has written yet."""

from django.conf import settings
from django.http import HttpResponse

from awareness.dashboard.pages import MemoryVisit, memory_page
from awareness.protocol.client_settings import snippets, supermemory_snippets
from awareness.workflows import credentials
from memories.events.filters import EventFilter
from memories.models import Memory
from squads.board import queries as board


def is_in_use(memory: Memory) -> bool:
    return EventFilter().searchable(memory).exists() or board.list_tasks(memory).exists()


@memory_page
def connect(visit: MemoryVisit) -> HttpResponse:
    memory = visit.memory
    secrets = {"key": "aw_YOUR_KEY", "memory_id": str(memory.id), "token": "awt_YOUR_TOKEN"}
    if visit.posted:
        name = visit.form.get("name", "").strip() or memory.name
        issued = credentials.issue_credentials(
            visit.caller, memory, name=name, only_this_memory=True
        )
        secrets = issued.secrets()
    return show_settings(visit, secrets, has_key=visit.posted)


def show_settings(visit: MemoryVisit, secrets: dict[str, str], *, has_key: bool) -> HttpResponse:
    key, memory_id = secrets["key"], secrets["memory_id"]
    install, *by_hand = snippets(
        settings.PUBLIC_URL,
        key=key,
        memory_id=memory_id,
        token=secrets["token"],
        connect_first=True,
    )
    return visit.render(
        "connect",
        install=install,
        snippets=by_hand,
        supermemory=supermemory_snippets(settings.PUBLIC_URL, key=key, memory_id=memory_id),
        has_key=has_key,
        in_use=is_in_use(visit.memory),
    )


@memory_page
def first_write(visit: MemoryVisit) -> HttpResponse:
    if not is_in_use(visit.memory):
        # No swap, so that a screen reader is not told the same thing again.
        return HttpResponse(status=204)
    return visit.render("parts/first_write", in_use=True)
