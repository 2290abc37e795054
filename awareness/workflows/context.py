"""What an agent is told at the start of a session. Its cost must not grow with the memory."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.db.models import Case, Count, F, Q, QuerySet, When
from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.workflows.recalling import CONFIDENT, recall
from billing.quotas import OverLimit
from memories.events import timeline
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, skills
from memories.knowledge.working_set import WorkingSet, working_set
from memories.models import Card, Event, Kind, Memory, Skill
from memories.search.recall import Query, Recalled
from squads.board import queries as board
from squads.models import Task

MOST_PREFERENCES = 15
MOST_RISKS = 5
MOST_SKILLS = 10
TASK_STALE_AFTER = timedelta(days=3)
_RISK_ORDER = ("high", "medium", "low")


@dataclass(frozen=True)
class Wanted:
    days: int
    max_sessions: int
    max_cards: int
    max_tasks: int
    query: str = ""
    user_id: str = ""
    agent_role: str = ""


@dataclass(frozen=True)
class Briefing:
    working_set: WorkingSet
    checkpoint: Event | None
    preferences: list[Card]
    cards: list[Card]
    risks: list[Card]
    tasks: list[Task]
    skills: list[Skill]
    days: list[timeline.Day]
    sessions: list[timeline.Session]
    counts: dict[str, int]
    # Nobody asked for these hits, so only confident ones are kept.
    relevant: Recalled
    notice: str


def brief(caller: Caller, memory: Memory, wanted: Wanted) -> Briefing:
    user = wanted.user_id
    chosen = EventFilter(matches=[("user_id", [user])] if user else [])
    relevant, notice = Recalled([]), ""
    if wanted.query:
        try:
            recalled = recall(
                caller, memory, Query(wanted.query, chosen=chosen), counts_as_use=False
            )
        except OverLimit as refusal:
            # A session can still start with all that needs no search.
            recalled, notice = relevant, f"The query was not searched. {refusal.meter}"
        relevant = replace(recalled, hits=[x for x in recalled.hits if (x.score or 0) >= CONFIDENT])

    current = card_queries.cards_for(memory, user)
    unpinned = current.filter(kind=Kind.CARD, pinned=False).exclude(key__in=card_queries.SECTIONS)
    salient = unpinned.order_by(*card_queries.MOST_SALIENT)
    technical = salient.exclude(category__in=card_queries.PERSONAL)
    matching = card_queries.in_order(technical, [hit.event.id for hit in relevant.hits])
    risks = card_queries.open_risks(current)
    board.settle(memory)
    tasks = board.unfinished(memory, user)
    stale = Q(created_at__lt=timezone.now() - TASK_STALE_AFTER)
    return Briefing(
        working_set(memory, user),
        timeline.newest_checkpoint(memory, chosen, wanted.agent_role),
        list(salient.filter(category__in=card_queries.PERSONAL)[:MOST_PREFERENCES]),
        list(dict.fromkeys([*matching, *technical[: wanted.max_cards]]))[: wanted.max_cards],
        _gravest(risks),
        list(tasks[: wanted.max_tasks]),
        _freshest_skills(memory, user),
        timeline.recent_days(memory, chosen, days=wanted.days),
        timeline.recent_sessions(memory, chosen, limit=wanted.max_sessions),
        {
            **tasks.aggregate(stale_tasks=Count("id", filter=stale), total_open_tasks=Count("id")),
            "high_risks": risks.filter(details__level="high").count(),
            "total_knowledge_cards": current.filter(kind=Kind.CARD).count(),
        },
        relevant,
        notice,
    )


def _gravest(risks: QuerySet[Card]) -> list[Card]:
    ranks = (When(details__level=level, then=rank) for rank, level in enumerate(_RISK_ORDER))
    return list(risks.order_by(Case(*ranks), *card_queries.MOST_SALIENT)[:MOST_RISKS])


def _freshest_skills(memory: Memory, user_id: str) -> list[Skill]:
    active = skills.skills_for(memory, user_id).filter(status=Skill.Status.ACTIVE)
    fresh = active.filter(Q(decay_score__gt=skills.FADED) | Q(pinned=True))
    best = fresh.order_by("-pinned", (F("decay_score") * F("confidence")).desc(), "id")
    # By age once they are chosen, since every use would otherwise reorder them.
    return sorted(best[:MOST_SKILLS], key=lambda skill: skill.id)
