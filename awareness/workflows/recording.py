"""A write, as every front end makes it."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from awareness.accounts.callers import Caller
from awareness.core.idempotency import run_once
from awareness.workflows import insights as knowledge
from awareness.workflows.insights import Completion, Insight, Stored
from billing.quotas import OverLimit
from memories.events.recording import NewEvent, Receipt, record_events
from memories.knowledge import skills
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Memory, Skill


@dataclass(frozen=True)
class Recorded:
    receipt: Receipt
    # One for each insight, in order.
    stored: list[Stored]


def record(
    caller: Caller,
    memory: Memory,
    events: Sequence[NewEvent],
    insights: Sequence[Insight] = (),
    *,
    collapse: bool = True,
    idempotency_key: str = "",
) -> Recorded:
    def write() -> dict[str, Any]:
        if not insights:
            return vars(record_events(caller, memory, events, collapse=collapse))
        with transaction.atomic():
            # First, since its lock includes those that the events take.
            writer = KnowledgeWriter(caller, memory)
            receipt = record_events(caller, memory, events, collapse=collapse)
            stored = knowledge.store(writer, insights, receipt)
        return {**vars(receipt), "redactions": dict(memory.redactions), "stored": stored}

    try:
        if idempotency_key:
            outcome = run_once(
                caller.workspace_id,
                key=f"{caller.key_id}:{idempotency_key}",
                request=[memory.id, collapse, [*map(_as_released, events)], *insights],
                write=write,
            )
        else:
            outcome = dict(write())
    except OverLimit:
        _finish_tasks_alone(caller, memory, insights)
        raise
    stored = outcome.pop("stored", [])
    return Recorded(Receipt(**outcome), stored)


def _as_released(event: NewEvent) -> dict[str, Any]:
    """The fields by which version 0.1.0 knew a retry."""
    return {x: y for x, y in vars(event).items() if x not in ("files", "commit", "branch")}


def _finish_tasks_alone(caller: Caller, memory: Memory, insights: Sequence[Insight]) -> None:
    """A task can be finished whatever was sent along with that."""
    for each in insights:
        if isinstance(each.content, Completion):
            with contextlib.suppress(OverLimit), transaction.atomic():
                alone = [replace(each, event=None)]
                knowledge.store(KnowledgeWriter(caller, memory), alone, Receipt([], [], {}))


@transaction.atomic
def save_skill(
    caller: Caller, memory: Memory, draft: skills.SkillDraft, origin: Origin
) -> tuple[Skill, bool]:
    return skills.upsert(KnowledgeWriter(caller, memory), draft, origin)
