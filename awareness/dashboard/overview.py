"""A memory's activity, and how far its index has got."""

from datetime import timedelta

from django.http import HttpResponse
from django.utils import timezone

from awareness.dashboard.charts import day_chart
from awareness.dashboard.connect import is_in_use
from awareness.dashboard.pages import MemoryVisit, memory_page
from billing import reports
from memories.events import timeline
from memories.knowledge import card_queries, reviews
from memories.search.progress import index_progress
from squads.board import queries as board
from squads.models import Task

DAYS = 30
_AGENTS_SHOWN = 12


@memory_page
def overview(visit: MemoryVisit) -> HttpResponse:
    memory, first = visit.memory, timezone.now().date() - timedelta(days=DAYS - 1)
    usage = reports.usage_since(memory.workspace_id, first, memory.id)
    agents = reports.by_agent(memory.workspace_id, usage)[:_AGENTS_SHOWN]
    written, totals = dict(timeline.events_by_day(memory)), board.settle(memory).totals
    return visit.render(
        "overview",
        in_use=is_in_use(memory),
        events=sum(written.values()),
        cards=card_queries.current_cards(memory).count(),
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
