"""A task as its card shows it. A board has over a hundred, so little is left to the template."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from awareness.core.text import clip
from awareness.dashboard import forms
from awareness.dashboard.board.seen import standing_of
from squads.board.transitions import FREE, Stage
from squads.models import Task

_TITLE_CHARS = 110
_REASON_CHARS = 200
_USUAL_PRIORITY = Task.Priority.MEDIUM


@dataclass(frozen=True)
class Card:
    id: str
    title: str
    reason: str
    priority: str
    stage: str
    holder: str
    # In seconds.
    lease: str
    waits_for: str
    has_handoff: bool
    verifier: str
    # What a drag sends of the state that the person saw.
    seen: str

    @classmethod
    def of(cls, task: Task, now: datetime) -> Self:
        ends, stage = task.lease_expires_at, task.current_stage
        priority = Task.Priority(task.priority)
        return cls(
            id=str(task.id),
            title=clip(task.title, _TITLE_CHARS),
            reason="" if task.status in FREE else task.reason[:_REASON_CHARS],
            priority="" if priority == _USUAL_PRIORITY else priority.label.capitalize(),
            stage="" if stage == Stage.WAITING else stage.capitalize(),
            holder=task.holder_role,
            lease=f"{(ends - now).total_seconds():.0f}" if ends else "",
            waits_for=str(len(task.blocked_by) or ""),
            has_handoff=bool(task.handoff) and not task.finished_at,
            verifier=task.verified_by,
            seen=forms.fingerprints(standing_of(task)),
        )
