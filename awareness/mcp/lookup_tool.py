"""awareness_lookup: any list, within a budget."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.mcp.calls import ENVELOPE_BYTES, Call, Result
from awareness.mcp.task_tool import list_tasks
from awareness.protocol import lookups
from awareness.protocol.context import guidance, opening
from awareness.protocol.events import recall
from awareness.protocol.events.advice import describe_signal
from awareness.protocol.events.filters import FilterInput, event_filter
from awareness.protocol.fields import Budget, Choice, Count, Flag, Offset, Text
from awareness.protocol.knowledge import layers
from memories.events import timeline
from memories.knowledge import signals
from memories.models import Kind, Memory
from memories.search import budget
from memories.search.recall import Hit

Listed = tuple[Sequence[Any], int]


def _whole(items: Sequence[Any]) -> Listed:
    return items, len(items)


def _user(arguments: dict[str, Any]) -> str:
    return str(arguments.get("user_id") or "")


# By type: the key under which clients read the list, and where it comes from.
_LISTS: dict[str, tuple[str, Callable[[Caller, Memory, Any], Listed]]] = {
    "knowledge": ("knowledge_cards", lookups.list_cards),
    "risks": ("risks", partial(lookups.list_cards, kind=Kind.RISK)),
    "flags": ("flags", partial(lookups.list_cards, kind=Kind.FLAG)),
    "pages": ("pages", lambda _, memory, given: layers.list_pages(memory, given)),
    "skills": ("skills", lookups.list_skills),
    "reviews": ("reviews", lambda _, memory, given: lookups.list_reviews(memory, given)),
    "graph": ("entities", lambda _, memory, given: lookups.list_entities(memory, given)),
    "rules": ("rules", lambda _, memory, given: _whole(guidance.rules(memory, _user(given)))),
    "agents": ("agents", lambda _, memory, given: _whole(guidance.agent_profiles(memory))),
    "perception": (
        "signals",
        lambda _, memory, x: _whole([*map(describe_signal, signals.standing(memory, _user(x)))]),
    ),
}


class LookupInput(FilterInput):
    type = Choice(
        [
            *_LISTS,
            "tasks",
            "journal",
            "conversation",
            "timeline",
            "session_history",
            "context",
            "handoff",
        ],
        default="timeline",
    )
    query = Text(max_length=limits.REQUEST_BYTES, help_text="For knowledge, skills and graph.")
    topic = Text(help_text="For journal.")
    id = Text(help_text="For conversation.")
    status = Text()
    category = Text()
    pinned = Flag(required=False)
    limit = Count(1, 500, required=False)
    offset = Offset()
    token_budget = Budget()


def look_up(call: Call) -> Result:
    memory, given = call.memory(), LookupInput.parse_untyped(call.budgeted())
    kind, chosen = given["type"], event_filter(given)
    page = {"limit": given.get("limit", 10), "offset": given["offset"]}
    room = given["token_budget"] * budget.BYTES_PER_TOKEN - ENVELOPE_BYTES
    if kind in ("context", "handoff"):
        shorter = {"days": 3, "max_cards": 5} if kind == "handoff" else {}
        wanted = opening.ContextInput.parse_untyped(shorter | call.budgeted())
        return opening.context(call.caller, memory, wanted, notes_once=True)
    if kind == "tasks":
        found: dict[str, Any] = dict(list_tasks(call))
        return {"tasks": found.pop("action_items"), **found}
    if kind in _LISTS:
        key, listing = _LISTS[kind]
        items, total = listing(call.caller, memory, call.arguments | page)
        # One that is too long by itself is shortened later, or the list would end at it.
        at_least = [] if call.names_a_budget else items[:1]
        return {key: budget.leading(items, room) or at_least, "total": total}
    if kind == "session_history" and "session_id" not in given:
        sessions = timeline.recent_sessions(memory, chosen, **page)
        described = budget.leading([opening.describe_session(each) for each in sessions], room)
        return {"sessions": described, "total": timeline.count_sessions(memory, chosen)}
    if kind == "journal":
        listed, total = layers.journal(memory, call.arguments | page)
    elif kind == "conversation":
        listed = layers.turns_around(memory, given.get("id", ""), call.arguments)
        total = len(listed)
    else:
        listed = timeline.list_events(
            memory, chosen, **page, oldest_first=kind == "session_history"
        )
        total = timeline.count_events(memory, chosen)
    shown = budget.fit([Hit(event) for event in listed], {}, room, recall.render_hit)
    return {"events": shown, "total": total}
