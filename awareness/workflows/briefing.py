"""What the holder of a task should know before it starts."""

import contextlib
import logging
from dataclasses import dataclass, replace

from django.db import connection, transaction

from awareness.workflows.recalling import CONFIDENT, recall_for_free
from memories.events.filters import EventFilter
from memories.models import Memory
from memories.search.recall import Hit, Query, Recalled
from squads.board import dependencies, vectors
from squads.board.claims import Claim
from squads.board.intents import Taker
from squads.board.past import Past, past_of
from squads.board.transitions import Stage, Status
from squads.models import Task

logger = logging.getLogger(__name__)

MOST_DEPENDENCIES = 20
MOST_MEMORIES = 6


@dataclass(frozen=True)
class TaskBriefing:
    claim: Claim
    dependencies: list[Task]
    relevant: Recalled
    past: Past
    # Only for a taker with a worktree.
    builds_on: list[Task] | None
    # The past, the dependencies or the memories could not be read.
    is_partial: bool = False


def brief_holder(memory: Memory, claim: Claim, taker: Taker) -> TaskBriefing:
    """What is only advice cannot fail it, since the claim stands and its token must be given."""
    # Without these, the work would be done on the wrong code.
    builds_on = dependencies.with_commits(memory, claim.task) if taker.worktree else None
    earlier: list[Task] = []
    past = Past()
    try:
        # A failed statement would spoil a transaction that the caller has open.
        with transaction.atomic() if connection.in_atomic_block else contextlib.nullcontext():
            past = past_of(memory, claim.task) if claim.has_past else past
            earlier = dependencies.results_for(memory, claim.task, MOST_DEPENDENCIES)
            return TaskBriefing(claim, earlier, _relevant(memory, claim, earlier), past, builds_on)
    except Exception:
        logger.exception("A claim was answered with only a part of its briefing.")
        return TaskBriefing(claim, earlier, Recalled([]), past, builds_on, is_partial=True)


def _relevant(memory: Memory, claim: Claim, earlier: list[Task]) -> Recalled:
    task = claim.task
    # No use as memories: what is shown anyway, and a finish of this task that did not stand.
    told = {(str(each.id), each.status) for each in earlier}
    told |= {(str(task.id), Status.DONE), (str(task.id), Status.OPEN)}
    # The result of a task that was reviewed is in the event of that.
    told |= {(str(each.id), Stage.REVIEW.rules.status) for each in earlier if each.review}

    def is_news(hit: Hit) -> bool:
        note = (str(hit.event.metadata.get(name)) for name in ("task_id", "task_status"))
        stands = not hit.event.outdated_by
        return stands and (hit.score or 0) >= CONFIDENT and tuple(note) not in told

    chosen = EventFilter(matches=[("user_id", [task.user_id, ""])] if task.user_id else [])
    text, limit = vectors.query_for(task.title, task.detail), MOST_MEMORIES + len(told)
    recalled = recall_for_free(memory, Query(text, limit, chosen=chosen, vector=claim.vector))
    return replace(recalled, hits=[*filter(is_news, recalled.hits)][:MOST_MEMORIES])
