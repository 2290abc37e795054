"""What an agent is told at the start of a session. Its cost must not grow with the memory."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core import sql
from awareness.workflows import preferences
from awareness.workflows.recalling import CONFIDENT, recall
from billing.quotas import OverLimit
from memories.events import recent
from memories.events.filters import EventFilter
from memories.handle import IN_MEMORY, OF_USER
from memories.knowledge import skills
from memories.knowledge.opening_cards import opening_cards
from memories.knowledge.working_set import WorkingSet, working_set
from memories.models import Card, Event, Memory, Skill
from memories.search.recall import Query, Recalled
from squads.board import queries as board
from squads.models import Task

MOST_SKILLS = 10
TASK_STALE_AFTER = timedelta(days=3)

_FRESHEST_SKILLS = f"""
SELECT {sql.columns(Skill)} FROM memories_skill
WHERE {IN_MEMORY} AND (%(user_id)s::text = '' OR user_id IN (%(user_id)s::text, ''))
  AND {OF_USER}
  AND status = '{Skill.Status.ACTIVE}' AND (decay_score > {skills.FADED} OR pinned)
ORDER BY pinned DESC, decay_score * confidence DESC, id LIMIT {MOST_SKILLS}
"""
_UNFINISHED = f"""
WITH unfinished AS NOT MATERIALIZED (
    SELECT * FROM squads_task WHERE {IN_MEMORY} AND finished_at IS NULL
      AND %(user_id)s::text IN ('', user_id)
)
SELECT id, workspace_id, memory_id, title, priority, status,
       (SELECT count(*) FROM unfinished) AS total,
       (SELECT count(*) FROM unfinished WHERE created_at < %(stale_from)s) AS stale
FROM unfinished ORDER BY finished_at DESC, priority, id LIMIT %(most)s
"""


@dataclass(frozen=True)
class Wanted:
    days: int
    max_sessions: int
    max_cards: int
    max_tasks: int
    query: str = ""
    user_id: str = ""
    agent_role: str = ""
    unmerged: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Briefing:
    working_set: WorkingSet
    checkpoint: Event | None
    preferences: list[Card]
    cards: list[Card]
    risks: list[Card]
    tasks: list[Task]
    skills: list[Skill]
    days: list[recent.Day]
    sessions: list[recent.Session]
    counts: dict[str, int]
    # Nobody asked for these hits, so only confident ones are kept.
    relevant: Recalled
    notice: str
    # The caller's own preferences, from their personal memory.
    personal: list[Card]


def brief(caller: Caller, memory: Memory, wanted: Wanted) -> Briefing:
    user = memory.user(wanted.user_id)
    chosen = EventFilter(matches=[("user_id", [user])] if user else [])
    relevant, notice = Recalled([]), ""
    if wanted.query:
        try:
            recalled = recall(
                caller,
                memory,
                Query(wanted.query, chosen=chosen, unmerged=wanted.unmerged),
                counts_as_use=False,
            )
        except OverLimit as refusal:
            # A session can still start with all that needs no search.
            recalled, notice = relevant, f"The query was not searched. {refusal.meter}"
        current = (hit for hit in recalled.hits if not hit.event.outdated_by)
        relevant = replace(recalled, hits=[x for x in current if (x.score or 0) >= CONFIDENT])

    matching = [hit.event.id for hit in relevant.hits]
    chosen_cards = opening_cards(memory, user, most_cards=wanted.max_cards, matching=matching)
    board.settle(memory.whole())
    tasks: list[Any] = memory.load(
        Task,
        _UNFINISHED,
        user_id=user,
        # One at least, since the counts come with it.
        most=max(wanted.max_tasks, 1),
        stale_from=timezone.now() - TASK_STALE_AFTER,
    )
    return Briefing(
        working_set(memory, user),
        recent.newest_checkpoint(memory, chosen, wanted.agent_role),
        chosen_cards.preferences,
        sorted(chosen_cards.cards, key=lambda card: card.branch in wanted.unmerged),
        chosen_cards.risks,
        tasks[: wanted.max_tasks],
        _freshest_skills(memory, user),
        recent.recent_days(memory, chosen, days=wanted.days),
        recent.recent_sessions(memory, chosen, limit=wanted.max_sessions),
        {
            "stale_tasks": tasks[0].stale if tasks else 0,
            "total_open_tasks": tasks[0].total if tasks else 0,
            "high_risks": chosen_cards.high_risks,
            "total_knowledge_cards": chosen_cards.total_cards,
        },
        relevant,
        notice,
        # An end user's context is not the member's own.
        [] if user or memory.is_personal else preferences.for_opening(caller),
    )


def _freshest_skills(memory: Memory, user_id: str) -> list[Skill]:
    best = memory.load(Skill, _FRESHEST_SKILLS, user_id=user_id)
    # By age once they are chosen, since every use would otherwise reorder them.
    return sorted(best, key=lambda skill: skill.id)
