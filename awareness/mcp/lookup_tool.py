"""awareness_lookup: any list, within a budget."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from awareness.accounts.bound_keys import require_unbound
from awareness.core import limits
from awareness.core.paging import page
from awareness.mcp.calls import Call, Result
from awareness.mcp.task_tool import list_tasks
from awareness.protocol.context import guidance, opening
from awareness.protocol.events.advice import describe_signal
from awareness.protocol.events.filters import FilterInput
from awareness.protocol.events.recall import render_hit
from awareness.protocol.events.summaries import AroundInput
from awareness.protocol.fields import Budget, Choice, Count, Flag, Offset, Text
from awareness.protocol.knowledge.cards import CardListInput, describe_card
from awareness.protocol.knowledge.graph import EntityListInput, describe_entity
from awareness.protocol.knowledge.pages import PageListInput, describe_listed_page
from awareness.protocol.knowledge.reviews import ReviewListInput, describe_review
from awareness.protocol.knowledge.skills import SkillListInput, describe_skill
from awareness.workflows import browsing
from awareness.workflows.context import brief
from awareness.workflows.preferences import memory_holding
from memories.events import recent, timeline
from memories.knowledge import card_queries, signals, skills
from memories.models import Event, Kind, Memory
from memories.search import budget
from memories.search.recall import Hit

_USUAL_LIMIT = 10
# Room in the budget for the keys around the list.
_ENVELOPE_BYTES = 80

# A page of a list, as it is sent, and the total.
Listed = tuple[Sequence[Any], int]


def list_cards(call: Call, memory: Memory, kind: str = Kind.CARD) -> Listed:
    given = CardListInput.parse(call.arguments)
    found, total = card_queries.list_cards(
        call.caller, memory, given.card_filter(kind), limit=given.limit, offset=given.offset
    )
    return [describe_card(card) for card in found], total


def list_skills(call: Call, memory: Memory) -> Listed:
    given = SkillListInput.parse(call.arguments)
    found, total = skills.list_skills(
        call.caller, memory, given.skill_filter(), limit=given.limit, offset=given.offset
    )
    return [describe_skill(skill) for skill in found], total


def _pages(call: Call, memory: Memory) -> Listed:
    given = PageListInput.parse(call.arguments)
    found, total = page(browsing.pages_in(memory, given.category, given.user_id), given.window)
    return [describe_listed_page(each) for each in found], total


def _reviews(call: Call, memory: Memory) -> Listed:
    given = ReviewListInput.parse(call.arguments)
    found, total = page(browsing.reviews_with_cards(memory, given.user_id), given.window)
    return [describe_review(review) for review in found], total


def _entities(call: Call, memory: Memory) -> Listed:
    given = EntityListInput.parse(call.arguments)
    found, total = page(
        browsing.entities(memory, given.query, given.entity_type, given.user_id), given.window
    )
    return [describe_entity(entity) for entity in found], total


def _rules(call: Call, memory: Memory) -> Listed:
    rules = browsing.rules(memory, FilterInput.parse(call.arguments).user_id)
    return guidance.describe_rules(rules), len(rules)


def _agents(call: Call, memory: Memory) -> Listed:
    profiles = guidance.agent_profiles(memory)
    return profiles, len(profiles)


def _signals(call: Call, memory: Memory) -> Listed:
    standing = signals.standing(memory, FilterInput.parse(call.arguments).user_id)
    return [describe_signal(signal) for signal in standing], len(standing)


# By type: the key under which clients read the list, and where it comes from.
_LISTS: dict[str, tuple[str, Callable[[Call, Memory], Listed]]] = {
    "knowledge": ("knowledge_cards", list_cards),
    "risks": ("risks", partial(list_cards, kind=Kind.RISK)),
    "flags": ("flags", partial(list_cards, kind=Kind.FLAG)),
    "pages": ("pages", _pages),
    "skills": ("skills", list_skills),
    "reviews": ("reviews", _reviews),
    "graph": ("entities", _entities),
    "rules": ("rules", _rules),
    "agents": ("agents", _agents),
    "perception": ("signals", _signals),
}
_DIVIDED_BY_USER = {
    *("knowledge", "risks", "flags", "pages", "skills", "reviews", "rules", "perception"),
    *("journal", "conversation", "timeline", "session_history", "context", "handoff"),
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
    pinned = Flag().or_none()
    limit = Count(1, 500).or_none()
    offset = Offset()
    token_budget = Budget()


def look_up(call: Call) -> Result:
    memory, given = call.memory(), LookupInput.parse(call.budgeted())
    if given.type not in _DIVIDED_BY_USER:
        require_unbound(call.caller, f"the list of {given.type}")
    chosen, limit = given.event_filter(), given.limit or _USUAL_LIMIT
    room = given.token_budget * budget.BYTES_PER_TOKEN - _ENVELOPE_BYTES
    match given.type:
        case "context":
            return _context(call, memory)
        case "handoff":
            return _context(call, memory, days=3, max_cards=5)
        case "tasks":
            board: dict[str, Any] = dict(list_tasks(call))
            return {"tasks": board.pop("action_items"), **board}
        case "session_history" if not given.sent("session_id"):
            sessions = recent.recent_sessions(memory, chosen, limit=limit, offset=given.offset)
            shown = budget.leading(map(opening.describe_session, sessions), room)
            return {"sessions": shown, "total": timeline.count_sessions(memory, chosen)}
        case "session_history" | "timeline":
            in_order = given.type == "session_history"
            found = browsing.list_events(
                memory, chosen, limit=limit, offset=given.offset, oldest_first=in_order
            )
            return _events(*found, room)
        case "journal":
            found = browsing.journal(memory, chosen, given.topic, limit=limit, offset=given.offset)
            return _events(*found, room)
        case "conversation":
            memory = memory_holding(call.caller, memory, given.id)
            turns = browsing.turns_around(memory, given.id, AroundInput.parse(call.arguments).turns)
            return _events(turns, len(turns), room)
    key, listing = _LISTS[given.type]
    items, total = listing(call.with_arguments(limit=limit), memory)
    # One that is too long by itself is shortened later, or the list would end at it.
    at_least = [] if call.names_a_budget else items[:1]
    return {key: budget.leading(items, room) or at_least, "total": total}


def _context(call: Call, memory: Memory, **defaults: int) -> Result:
    given = opening.ContextInput.parse(defaults | call.budgeted())
    briefing = brief(call.caller, memory, given.wanted())
    return opening.describe_context(memory.id, given, briefing, notes_once=True)


def _events(events: Sequence[Event], total: int, room: int) -> Result:
    shown = budget.fit([Hit(event) for event in events], {}, room, render_hit)
    return {"events": shown, "total": total}
