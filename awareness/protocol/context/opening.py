"""The start-of-session context, within its budget."""

import secrets
from typing import Any, NotRequired, TypedDict, cast
from uuid import UUID

from django.utils import timezone

from awareness.core import limits
from awareness.core.blocks import inert
from awareness.core.text import clip
from awareness.core.timestamps import timestamp
from awareness.protocol.code.fields import CheckoutInput
from awareness.protocol.context import block
from awareness.protocol.context.notes import FULL_TOKENS, NoteReply, describe_working_set
from awareness.protocol.fields import Budget, Count, Flag, Identifier, Text
from awareness.workflows.context import Briefing, Wanted
from memories.events.recent import Day, Session
from memories.knowledge.working_set import WorkingSet
from memories.models import Card, Event, Skill
from memories.search import budget
from memories.search.recall import Recalled
from squads.models import Task

# What hosts show of a tool's reply: Gemini CLI cuts at 40,000 characters, OpenCode at 51,200 bytes.
REPLY_TOKENS = 13_000
_CARD_CHARS = 500
_SESSION_ID_BYTES = 80
_CHECKPOINT_CHARS = 2000
# Of the budget, the most that is held back from a large working set for everything else.
_KEPT_FOR_THE_REST = 0.25
# A list that has turns of its own at the room, and is then shown among `user_preferences`.
_PERSONAL = "personal"


class ContextBudget(Budget):
    LEAST = 250


class ContextInput(CheckoutInput):
    query = Text(max_length=limits.REQUEST_BYTES, help_text="The task at hand, if you know it.")
    days = Count(1, 90, default=7, help_text="How many days of history to cover.")
    max_sessions = Count(0, 20, default=5)
    max_cards = Count(0, 100, default=10)
    max_tasks = Count(0, 100, default=10)
    token_budget = ContextBudget(default=FULL_TOKENS)
    user_id = Identifier(help_text="Only this end user.")
    agent_role = Text(help_text="Whose checkpoint to give.")
    render = Flag(default=False, help_text="Give `rendered_context` in place of the lists.")

    def wanted(self) -> Wanted:
        return Wanted(
            days=self.days,
            max_sessions=self.max_sessions,
            max_cards=self.max_cards,
            max_tasks=self.max_tasks,
            query=self.query,
            user_id=self.user_id,
            agent_role=self.agent_role,
            unmerged=frozenset(self.unmerged_branches),
        )


class SessionInput(ContextInput):
    token_budget = ContextBudget(default=REPLY_TOKENS)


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


def describe_context(
    memory_id: UUID,
    given: ContextInput,
    briefing: Briefing,
    *,
    reserved_bytes: int = 0,
    notes_once: bool = False,
) -> ContextReply:
    """With `notes_once`, for a model that reads it all, the lists leave the notes to the block."""
    counts, lists = briefing.counts, _Lists(briefing)
    needs_attention = bool(counts["stale_tasks"] or counts["high_risks"])
    # What changes least comes first, for the sake of prompt caches.
    frame: Any = {
        "memory_id": str(memory_id),
        "days_included": given.days,
        **lists.empty(),
        "attention_summary": {**counts, "needs_attention": needs_attention},
        "generated_at": timestamp(timezone.now()),
    }
    room = given.token_budget * budget.BYTES_PER_TOKEN - reserved_bytes
    # Where the budget has room for it.
    if briefing.notice and budget.size_of([frame, briefing.notice]) + 2 * block.FRAME_BYTES < room:
        frame["notice"] = briefing.notice
    # Given this block, some plugins drop their own search. So it needs a query, or to be asked for.
    if given.render or given.sent("query"):
        frame["rendered_context"] = ""
        part = 1 if given.render else 7 / 8 if notes_once else 2 / 3
        for_block = int((room - budget.size_of(frame)) * part)
        frame["rendered_context"] = _render(lists, briefing.relevant, for_block)
        if notes_once:
            lists.working_set = WorkingSet([], [], [], 0, 0)
    if not given.render:
        frame |= lists.within(room - budget.size_of(frame))
    return cast(ContextReply, given.labelled(frame))


def describe_start(memory_id: UUID, given: ContextInput, briefing: Briefing) -> dict[str, Any]:
    """The context as MCP gives it, with an id to record under."""
    reply = dict(
        describe_context(
            memory_id, given, briefing, reserved_bytes=_SESSION_ID_BYTES, notes_once=True
        )
    )
    reply["recent_sessions"] = reply.pop("last_sessions")
    return {**reply, "session_id": f"ses_{timezone.now():%Y%m%d}_{secrets.token_hex(6)}"}


def describe_session(session: Session) -> SessionReply:
    return SessionReply(
        session_id=inert(session.id),
        date=session.last_at.date().isoformat(),
        summary=inert(session.last_line),
        event_count=session.count,
    )


def describe_preference(card: Card) -> dict[str, Any]:
    """One from the caller's personal memory."""
    return _card(card) | {"memory": _PERSONAL} | ({"key": inert(card.key)} if card.key else {})


class _Lists:
    """A briefing's lists, described and measured once, since they are fitted up to three times."""

    def __init__(self, briefing: Briefing) -> None:
        self.working_set, self._checkpoint = briefing.working_set, briefing.checkpoint
        self._whole: dict[str, list[Any]] = {
            _PERSONAL: [describe_preference(card) for card in briefing.personal],
            "user_preferences": [_card(card) for card in briefing.preferences],
            "knowledge_cards": [_card(card) for card in briefing.cards],
            "risks": [_card(x) | {"level": x.details.get("level")} for x in briefing.risks],
            "active_skills": [_skill(skill) for skill in briefing.skills],
            "open_tasks": [_task(task) for task in briefing.tasks],
            # Its length depends on the room.
            "checkpoint": [],
            "recent_days": [_day(day) for day in briefing.days],
            "last_sessions": [describe_session(session) for session in briefing.sessions],
        }
        self._size = budget.size_of(self._whole)

    def empty(self) -> dict[str, Any]:
        return {
            name: None if name == "checkpoint" else [] for name in self._whole if name != _PERSONAL
        }

    def within(self, room: int, *, in_block: bool = False) -> dict[str, Any]:
        """The working set first. Then the lists take turns, so that none starves the others."""
        checkpoint = [_checkpoint(self._checkpoint, room)] if self._checkpoint else []
        wanted = self._whole | {"checkpoint": checkpoint}
        size = self._size + sum(map(budget.size_of, checkpoint))
        held_back = min(size, int(room * _KEPT_FOR_THE_REST))
        notes = describe_working_set(self.working_set, room - held_back, in_block=in_block)
        taken = sum(block.note_size(x) + 1 for x in notes) if in_block else budget.size_of(notes)
        # The rest takes less room as lines than as JSON, so what fits as one fits as the other.
        kept = wanted if size <= room - taken else budget.in_turns(wanted, room - taken)
        own = kept.pop(_PERSONAL)
        return kept | {
            "user_preferences": [*notes, *own, *kept["user_preferences"]],
            "checkpoint": next(iter(kept["checkpoint"]), None),
        }


def _render(every: _Lists, recalled: Recalled, room: int) -> str:
    room -= block.FRAME_BYTES
    for_hits, hits = min(room // 2, 6000), recalled.hits
    if hits:
        # A note that has given way to its title may come back as a hit.
        shown = _shown_whole(every.within(room - for_hits, in_block=True))
        hits = [hit for hit in hits if str(hit.event.id) not in shown]
    fitted = budget.fit(hits, recalled.lexemes, for_hits, block.hit_line)
    lists = every.within(room - budget.size_of(fitted), in_block=True)
    relevant = {str(hit.event.id): line for hit, line in zip(hits, fitted, strict=False)}
    for each in _shown_whole(lists):
        relevant.pop(each, None)
    lists["knowledge_cards"] = [x for x in lists["knowledge_cards"] if x["id"] not in relevant]
    return block.render(lists, [*relevant.values()], room + block.FRAME_BYTES)


def _shown_whole(lists: dict[str, Any]) -> set[str]:
    return {note["id"] for note in lists["user_preferences"] if "truncated" not in note}


def _checkpoint(event: Event, room: int) -> dict[str, str]:
    return {
        "id": str(event.id),
        "content": inert(clip(event.content, min(_CHECKPOINT_CHARS, room // 8 + 1))),
        "created_at": timestamp(event.occurred_at),
    }


def _day(day: Day) -> DayReply:
    narrative = inert("; ".join(day.lines))
    return DayReply(date=day.date.isoformat(), narrative=narrative, count=day.count)


def _card(card: Card) -> dict[str, Any]:
    mitigation = card.details.get("mitigation")
    summary = f"{card.summary} Mitigation: {mitigation}".strip() if mitigation else card.summary
    return {
        "id": str(card.id),
        "category": card.category,
        "title": inert(clip(card.title, 200)),
        "summary": inert(clip(summary or card.title, _CARD_CHARS)) + block.labels_of(card),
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
