"""awareness_recall: an index of hits, their texts by id, or the start-of-session context."""

from collections.abc import Sequence
from dataclasses import replace

from awareness.core import limits, marks, stories
from awareness.core.errors import NotFound
from awareness.core.text import opens_with
from awareness.mcp.calls import Call
from awareness.mcp.lean import text
from awareness.protocol.code.story import StoryInput, describe_story
from awareness.protocol.context import opening
from awareness.protocol.events import recall
from awareness.protocol.fields import Offset, Text
from awareness.workflows import browsing
from awareness.workflows.context import brief
from awareness.workflows.finding import find
from awareness.workflows.preferences import memory_holding
from awareness.workflows.story import story_of
from memories.models import Event, Kind, Memory
from memories.search import budget
from memories.search.recall import Hit, Recalled

_CONTEXT_TOKENS = 2500
_INDEX_TOKENS = 1000
_EXCERPT_BYTES = 220
_TURNS_EACH_SIDE = 4
# With less room than this, a text waits for the next call.
_LEAST_TEXT_BYTES = 700
_WHOLE_FILE = "This is of the whole file. Only `awareness mcp` can follow a line."
_OTHER_READERS = "Read a task with awareness_task, and a retired card with awareness_card."


class RecallInput(recall.RecallInput):
    aliases = {**recall.RecallInput.aliases, "ids": ("id",)}

    around = Text()
    why = Text(max_length=limits.PATH_CHARS)
    offset = Offset()


class _ContextBudget(opening.ContextBudget):
    MOST = _CONTEXT_TOKENS


class _ContextInput(opening.ContextInput):
    token_budget = _ContextBudget(default=_CONTEXT_TOKENS)


def use_recall(call: Call) -> list[str]:
    memory, given = call.memory(), RecallInput.parse(call.arguments)
    if given.sent("around"):
        memory = memory_holding(call.caller, memory, given.around)
        return _read(browsing.turns_around(memory, given.around, _TURNS_EACH_SIDE))
    if given.why:
        return _why(memory, given)
    query = given.as_query()
    if not (query.text or query.chosen):
        return _context(call, memory)
    query = replace(query, limit=min(given.limit + given.offset, recall.MOST_HITS))
    recalled = find(call.caller, memory, query, agent_role=given.agent_role)
    if given.ids:
        return _by_ids([hit.event for hit in recalled.hits], len(given.ids), given.offset)
    notice = recall.remarks_on(given, recalled)
    return _index(replace(recalled, hits=recalled.hits[given.offset :]), notice, _index_room(given))


def _why(memory: Memory, given: RecallInput) -> list[str]:
    """From the memory alone. `awareness mcp` answers this itself, with git's help."""
    path, line, _ = stories.split_lines(given.why)
    asked = StoryInput.parse({"path": path}, within="why.")
    told = describe_story(asked.path, story_of(memory, asked.names(), asked.limit))
    return [*stories.for_a_model(told["story"], given.offset), *([_WHOLE_FILE] if line else [])]


def _context(call: Call, memory: Memory) -> list[str]:
    given = _ContextInput.parse(call.arguments | {"render": True, "keep_marks": True})
    briefing = brief(call.caller, memory, given.wanted())
    block = opening.describe_context(memory.id, given, briefing)["rendered_context"]
    # Without its tags, which stand for text that a hook put there.
    lines = block.split("\n")[1:-1]
    if text.size(lines) > text.MOST_BYTES:
        # Notes of many short lines: each goes on one.
        lines = "\n".join(lines).replace("\n  ", " / ").split("\n")
    return lines if len(lines) > 1 else ["Nothing is stored yet. Save with awareness_record."]


def _index_room(given: RecallInput) -> int:
    asked = given.sent("token_budget") or given.sent("limit")
    tokens = given.token_budget if asked else _INDEX_TOKENS
    return int(min(tokens * budget.BYTES_PER_TOKEN, text.MOST_BYTES))


def _index(recalled: Recalled, notice: str, room: int) -> list[str]:
    notices = [notice] if notice else []
    if not recalled.hits:
        return ["Nothing was found.", *notices]
    opening = [text.STORED_IS_DATA, *notices]
    closing = "A score under 0.5 is weak. Pass ids to read hits whole, or around for nearby turns."
    lines = [_index_line(hit, recalled) for hit in recalled.hits]
    shown = text.leading(lines, room - text.size([*opening, closing]))
    if len(shown) < len(lines):
        closing = f"{len(lines) - len(shown)} more did not fit. Pass ids to read hits whole."
    return [*opening, *shown, closing]


def _index_line(hit: Hit, recalled: Recalled) -> str:
    label = _label(hit.event)
    label += f" ({hit.memory})" if hit.memory else ""
    label += "" if hit.score is None else f" {hit.score:.2f}"
    label += f" (outdated by {hit.event.outdated_by})" if hit.event.outdated_by else ""
    label += f" (disputed by {hit.disputed_by})" if hit.disputed_by else ""
    said = budget.excerpt(hit, recalled.lexemes, _EXCERPT_BYTES)
    source = _source(hit.event)
    return text.entry(label, f"{source}: {said}" if source else said, _EXCERPT_BYTES + 50)


def _label(event: Event) -> str:
    # An event's own type is free text, whereas a card's is its category.
    kind = event.event_type if event.kind == Kind.CARD else event.kind
    return f"{event.occurred_at:%Y-%m-%d} {event.id} {text.one_line(kind, 24)}{marks.of(event)}"


def _source(event: Event) -> str:
    """Who said it, or its title unless the text repeats that."""
    title = "" if opens_with(event.content, event.title) else event.title
    return text.one_line(", ".join(filter(None, [event.actor, title])), 48)


def _by_ids(events: Sequence[Event], asked: int, offset: int) -> list[str]:
    if not events:
        raise NotFound(f"ids: nothing current in this memory has them. {_OTHER_READERS}")
    missing = asked - len(events)
    notices = [f"{missing} of the ids were not found. {_OTHER_READERS}"] if missing else []
    return [*_read(events, offset), *notices]


def _read(events: Sequence[Event], offset: int = 0) -> list[str]:
    lines = [text.STORED_IS_DATA]
    for place, event in enumerate(events):
        left, room = len(events) - place, text.MOST_BYTES - 2 * text.HINT_BYTES - text.size(lines)
        if room < _LEAST_TEXT_BYTES:
            return [*lines, f"{left} more did not fit. Ask again for the ids from {event.id} on."]
        source = _source(event)
        heading = text.entry(_label(event), source) if source else _label(event)
        share = max(room // left, _LEAST_TEXT_BYTES) - text.size([heading])
        read_on = f'awareness_recall with ids ["{event.id}"]'
        # Among many long events, some come with only their start.
        whole = len(event.content.encode()) >= event.size
        lines += [heading, *text.quote(event.content, share, read_on, offset=offset, whole=whole)]
    return lines
