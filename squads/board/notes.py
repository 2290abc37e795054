"""A finish or a handoff is recorded as an event, so that the next agent can recall it."""

from typing import Any
from uuid import UUID

from awareness.accounts.callers import Caller
from awareness.core.text import labelled_lines
from memories.events.recording import NewEvent, record_events
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board.transitions import ENDINGS, FREE, RULES, UNDER_WAY
from squads.models import Task

HANDOFF = "task_handoff"
RESULT = "task_result"


def record_note(
    caller: Caller, memory: Memory, task: Task, status: str, said: dict[str, Any], origin: Origin
) -> UUID:
    """`said` may hold a result, a reason and a handoff."""
    handed_off = status in FREE and "handoff" in said
    paragraphs = [
        f"Task {'handed off' if handed_off else RULES[status].in_words or status}: {task.title}",
        said.get("result"),
        said.get("reason"),
        labelled_lines(said.get("handoff", {})),
    ]
    note = NewEvent(
        "\n".join(filter(None, paragraphs)),
        metadata={"task_id": str(task.id), "task_status": status},
        event_type=RESULT if status in ENDINGS else HANDOFF,
        source="board",
        agent_role=origin.agent_role or task.holder_role,
        session_id=origin.session_id,
        user_id=task.user_id or origin.user_id,
    )
    # Work that was begun can always be finished or handed back.
    ends_work = task.status in UNDER_WAY and status not in UNDER_WAY
    return UUID(record_events(caller, memory, [note], collapse=False, past_limits=ends_work).ids[0])
