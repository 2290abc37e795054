"""A memory as a whole: its activity, how to connect to it, and its settings."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from awareness.archive.download import download
from awareness.core.errors import Invalid
from awareness.dashboard.charts import day_chart
from awareness.dashboard.pages import MemoryVisit, Visit, memory_page, require_confirmation
from awareness.protocol.client_settings import snippets, supermemory_snippets
from awareness.protocol.memories import MemoryChangeInput
from awareness.workflows import credentials
from billing import reports
from memories import catalog, events
from memories.filters import EventFilter
from memories.knowledge import reviews, shelf
from memories.models import Memory
from memories.search.progress import index_progress
from squads import board
from squads.models import Task

DAYS = 30
_AGENTS_SHOWN = 12


def is_in_use(memory: Memory) -> bool:
    return EventFilter().searchable(memory).exists() or board.list_tasks(memory).exists()


@memory_page
def overview(visit: MemoryVisit) -> HttpResponse:
    memory, first = visit.memory, timezone.now().date() - timedelta(days=DAYS - 1)
    usage = reports.usage_since(memory.workspace_id, first, memory.id)
    agents = reports.by_agent(memory.workspace_id, usage)[:_AGENTS_SHOWN]
    written, totals = dict(events.events_by_day(memory)), board.settle(memory).totals
    return visit.render(
        "overview",
        in_use=is_in_use(memory),
        events=sum(written.values()),
        cards=shelf.current_cards(memory).count(),
        tasks=sum(count for status, count in totals.items() if status not in Task.FINISHED),
        reviews=reviews.open_reviews(memory).count(),
        writes=day_chart(written, first, DAYS),
        recalls=day_chart(reports.by_day(usage, "recalls"), first, DAYS),
        agents=agents,
        busiest=max((max(each.writes, each.recalls) for each in agents), default=1),
        index=index_progress(memory),
    )


@memory_page
def backlog(visit: MemoryVisit) -> HttpResponse:
    return visit.render("parts/backlog", index=index_progress(visit.memory))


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
    return visit.render(
        "connect",
        snippets=snippets(settings.PUBLIC_URL, **secrets),
        supermemory=supermemory_snippets(
            settings.PUBLIC_URL, key=secrets["key"], memory_id=secrets["memory_id"]
        ),
        has_key=has_key,
        origin=settings.PUBLIC_URL,
        in_use=is_in_use(visit.memory),
    )


@memory_page
def first_write(visit: MemoryVisit) -> HttpResponse:
    if not is_in_use(visit.memory):
        # No swap, so that a screen reader is not told the same thing again.
        return HttpResponse(status=204)
    return visit.render("parts/first_write", in_use=True)


@require_POST
@memory_page
def export(visit: MemoryVisit) -> Any:
    return download(visit.request, visit.caller, visit.memory)


@memory_page
def configure(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return visit.render("memory_settings")
    if "confirm" in visit.form:
        require_confirmation(visit, visit.memory.name)
        catalog.delete_memory(visit.caller, visit.memory.id)
        return Visit.done(visit, "The memory is deleted.", "workspace")
    changes = {"description": "", **MemoryChangeInput.parse(visit.form)}
    if not changes.get("name"):
        raise Invalid("name: required.")
    catalog.update_memory(visit.caller, visit.memory.id, **changes)
    return visit.done("Saved.", "memory_settings")
