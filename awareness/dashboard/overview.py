"""Whether a memory earns its keep, and how far its index has got."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from django.utils import timezone

from awareness.dashboard.charts import day_chart
from awareness.dashboard.connect import is_in_use
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from billing import reports
from memories.events import activity
from memories.knowledge import card_queries
from memories.models import Memory
from memories.search.progress import count_waiting
from squads.board import queries as board
from squads.models import Task

DAYS = 30
_CARDS_SHOWN = 6
_AGENTS_SHOWN = 8
_MOST_COUNTED = 1000


@memory_page
def overview(visit: MemoryVisit) -> HttpResponse:
    memory, today = visit.memory, timezone.now().date()
    first = today - timedelta(days=DAYS - 1)
    usage = reports.usage_since(memory.workspace_id, first, memory.id)
    agents = reports.by_agent(memory.workspace_id, usage)
    use, totals = activity.use_since(memory, first), board.settle(memory).totals
    injections, tokens = sum(use.injections.values()), sum(use.tokens.values())
    return visit.render(
        "overview",
        in_use=is_in_use(memory),
        days=DAYS,
        captures=sum(use.captures.values()),
        injections=day_chart(use.injections, first, DAYS),
        tokens=tokens,
        tokens_each=round(tokens / (injections or 1)),
        recalls=sum(each.recalls for each in agents),
        delivered=day_chart(board.done_by_day(memory, first), first, DAYS),
        unfinished=sum(count for status, count in totals.items() if status not in Task.FINISHED),
        events=day_chart(activity.events_between(memory, first, today), first, DAYS),
        all_events=activity.total_events(memory),
        cards=card_queries.current_cards(memory).values("id")[:_MOST_COUNTED].count(),
        most_told=activity.most_told(memory, _CARDS_SHOWN),
        told_days=settings.INJECTION_DAYS,
        agents=visit.paged(agents, "agents", _AGENTS_SHOWN),
        **_backlog(memory),
    )


@memory_page
def backlog(visit: MemoryVisit) -> HttpResponse:
    return visit.render("parts/backlog", **_backlog(visit.memory))


def _backlog(memory: Memory) -> dict[str, Any]:
    return {"waiting": count_waiting(memory, _MOST_COUNTED), "most_counted": _MOST_COUNTED}
