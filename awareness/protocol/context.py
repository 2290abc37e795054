"""The start-of-session context, within its budget."""

import secrets
from typing import Any, NotRequired, TypedDict, cast

from django.utils import timezone

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.text import clip
from awareness.protocol import block
from awareness.protocol.events import inert, timestamp
from awareness.protocol.fields import Budget, Count, Flag, Input, Text
from awareness.protocol.notes import FULL_TOKENS, NoteReply, describe_working_set
from awareness.workflows.context import Briefing, Wanted, brief
from memories.events import Session
from memories.models import Card, Memory, Skill
from memories.search import budget
from squads.models import Task

_CARD_CHARS = 500
_SESSION_ID_BYTES = 80
_CHECKPOINT_CHARS = 2000
# Of the budget, the most that is held back from a large working set for everything else.
_KEPT_FOR_THE_REST = 0.25


class ContextBudget(Budget):
    LEAST = 250


class ContextInput(Input):
    query = Text(max_length=limits.REQUEST_BYTES, help_text="The task at hand, if you know it.")
    days = Count(1, 90, default=7, help_text="How many days of history to cover.")
    max_sessions = Count(0, 20, default=5)
    max_cards = Count(0, 100, default=10)
    max_tasks = Count(0, 100, default=10)
    token_budget = ContextBudget(default=FULL_TOKENS)
    user_id = Text(help_text="Only this end user.")
    agent_role = Text(help_text="Whose checkpoint to give.")
    render = Flag(default=False, help_text="Give `rendered_context` in place of the lists.")


class DayReply(TypedDict):
    date: str
    narrative: str
    count: int


class SessionReply(TypedDict):
    session_id: str
    date: str
    summary: str
    event_count: int


class ContextReply(TypedDict):
    memory_id: str
    days_included: int
    user_preferences: list[NoteReply]
    knowledge_cards: list[dict[str, Any]]
    risks: list[dict[str, Any]]
    active_skills: list[dict[str, Any]]
    open_tasks: list[dict[str, Any]]
    checkpoint: dict[str, str] | None
    recent_days: list[DayReply]
    last_sessions: list[SessionReply]
    attention_summary: dict[str, int | bool]
    rendered_context: NotRequired[str]
    generated_at: str
    notice: NotRequired[str]


def context(
    caller: Caller, memory: Memory, given: dict[str, Any], *, reserved_bytes: int = 0
) -> ContextReply:
    wanted = {name: given[name] for name in given.keys() & Wanted.__dataclass_fields__.keys()}
    briefing = brief(caller, memory, Wanted(**wanted))
    counts = briefing.counts
    needs_attention = bool(counts["stale_tasks"] or counts["high_risks"])
    # What changes least comes first, for the sake of prompt caches.
    frame: Any = {
        "memory_id": str(memory.id),
        "days_included": given["days"],
        **_lists(briefing, 0),
        "attention_summary": {**counts, "needs_attention": needs_attention},
        "generated_at": timestamp(timezone.now()),
    }
    room = given["token_budget"] * budget.BYTES_PER_TOKEN - reserved_bytes
    # Where the budget has room for it.
    if briefing.notice and budget.size_of([frame, briefing.notice]) + 2 * block.FRAME_BYTES < room:
        frame["notice"] = briefing.notice
    # Given this block, some plugins drop their own search. So it needs a query, or to be asked for.
    if given["render"] or "query" in given:
        frame["rendered_context"] = ""
        share = (room - budget.size_of(frame)) * (3 if given["render"] else 2) // 3
        frame["rendered_context"] = _render(briefing, share)
    if not given["render"]:
        frame |= _lists(briefing, room - budget.size_of(frame))
    return cast(ContextReply, frame)


def start_session(caller: Caller, memory: Memory, given: dict[str, Any]) -> dict[str, Any]:
    """The context as MCP gives it, with an id to record under."""
    reply = dict(context(caller, memory, given, reserved_bytes=_SESSION_ID_BYTES))
    reply["recent_sessions"] = reply.pop("last_sessions")
    return {**reply, "session_id": f"ses_{timezone.now():%Y%m%d}_{secrets.token_hex(6)}"}


def describe_session(session: Session) -> SessionReply:
    return SessionReply(
        session_id=inert(session.id),
        date=session.last_at.date().isoformat(),
        summary=inert(session.last_line),
        event_count=session.count,
    )


def _render(briefing: Briefing, room: int) -> str:
    room -= block.FRAME_BYTES
    shown = {card.id for card in briefing.preferences}
    shown |= {note.card.id for note in briefing.working_set.notes if note.whole}
    hits = [hit for hit in briefing.relevant.hits if hit.event.id not in shown]
    relevant = budget.fit(hits, briefing.relevant.lexemes, min(room // 2, 6000), block.hit_line)
    # An item takes less room as a line than as JSON, so what fits as one fits as the other.
    lists = _lists(briefing, room - budget.size_of(relevant))
    found = {str(hit.event.id) for hit in hits[: len(relevant)]}
    lists["knowledge_cards"] = [x for x in lists["knowledge_cards"] if x["id"] not in found]
    return block.render(lists, relevant, room + block.FRAME_BYTES)


def _lists(briefing: Briefing, room: int) -> dict[str, Any]:
    """The working set first. Then the lists take turns, so that none starves the others."""
    checkpoint = briefing.checkpoint
    wanted: dict[str, list[Any]] = {
        "user_preferences": [_card(card) for card in briefing.preferences],
        "knowledge_cards": [_card(card) for card in briefing.cards],
        "risks": [_card(risk) | {"level": risk.details.get("level")} for risk in briefing.risks],
        "active_skills": [_skill(skill) for skill in briefing.skills],
        "open_tasks": [_task(task) for task in briefing.tasks],
        "checkpoint": [
            {
                "id": str(each.id),
                "content": inert(clip(each.content, min(_CHECKPOINT_CHARS, room // 8 + 1))),
                "created_at": timestamp(each.occurred_at),
            }
            for each in filter(None, [checkpoint])
        ],
        "recent_days": [
            DayReply(date=x.date.isoformat(), narrative=inert("; ".join(x.lines)), count=x.count)
            for x in briefing.days
        ],
        "last_sessions": [describe_session(session) for session in briefing.sessions],
    }
    held_back = min(budget.size_of(wanted), int(room * _KEPT_FOR_THE_REST))
    notes = describe_working_set(briefing.working_set, room - held_back)
    lists: dict[str, Any] = budget.in_turns(wanted, room - budget.size_of(notes))
    lists["user_preferences"][:0] = notes
    lists["checkpoint"] = next(iter(lists["checkpoint"]), None)
    return lists


def _card(card: Card) -> dict[str, Any]:
    mitigation = card.details.get("mitigation")
    summary = f"{card.summary} Mitigation: {mitigation}".strip() if mitigation else card.summary
    return {
        "id": str(card.id),
        "category": card.category,
        "title": inert(clip(card.title, 200)),
        "summary": inert(clip(summary or card.title, _CARD_CHARS)),
    }


def _skill(skill: Skill) -> dict[str, Any]:
    steps = [
        {"step": x["step"], "description": inert(clip(x["description"], 120))}
        for x in skill.methods
    ]
    return {
        "id": str(skill.id),
        "title": inert(skill.name),
        "summary": inert(clip(skill.summary, 300)),
        "methods": steps[:5],
        "decay_score": round(skill.decay_score, 1),
        "usage_count": skill.usage_count,
    }


def _task(task: Task) -> dict[str, Any]:
    return {
        "id": str(task.id),
        "title": inert(clip(task.title, 200)),
        "priority": task.get_priority_display(),
        "status": task.status,
    }
