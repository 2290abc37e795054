"""A finish or a handoff is recorded as an event, so that the next agent can recall it."""

from typing import Any
from uuid import UUID

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.text import labelled_lines
from memories.events.recording import NewEvent, record_events
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board.intents import Move
from squads.board.transitions import ENDINGS, FREE, UNDER_WAY, Stage, in_words
from squads.models import Task, TaskRun

HANDOFF = "task_handoff"
RESULT = "task_result"


def is_worth_a_note(wanted: Move, origin: Origin) -> bool:
    # A reason is worth keeping too, unless a worker is only giving its task back.
    explained = wanted.reason and (origin.session_id or not wanted.token)
    return bool(wanted.status in ENDINGS or wanted.handoff or wanted.result or explained)


def record_note(caller: Caller, memory: Memory, task: Task, wanted: Move, origin: Origin) -> UUID:
    status, said = wanted.status or task.status, wanted.said
    stage = wanted.stage or (task.stage if status == task.status else "")
    handed_off = status in FREE and "handoff" in said
    paragraphs = [
        f"Task {'handed off' if handed_off else in_words(status, stage)}: {task.title}",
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
        **_place(memory, task, wanted),
    )
    # Work that was begun can always be finished or handed back.
    was_begun = task.status in UNDER_WAY or task.stage == Stage.REVIEW
    ends_work = was_begun and status not in UNDER_WAY and status != task.status
    return UUID(record_events(caller, memory, [note], collapse=False, past_limits=ends_work).ids[0])


def _place(memory: Memory, task: Task, wanted: Move) -> dict[str, Any]:
    """As the worker read it from git. What was merged is on no branch of its own any more."""
    news = wanted.run.facts if wanted.run else {}
    if not (task.branch or news.get("branch")):
        return {}
    runs = memory.rows(TaskRun).filter(task=task).order_by("-claim")
    facts: dict[str, Any] = (
        dict(runs.values("files", "commit", "merge_commit").first() or {}) | news
    )
    is_merged = wanted.stage == Stage.MERGED
    return {
        "files": facts.get("files", [])[: limits.FILES],
        "commit": facts.get("merge_commit" if is_merged else "commit") or task.commit,
        "branch": "" if is_merged else news.get("branch") or task.branch,
    }
