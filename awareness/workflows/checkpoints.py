"""Write down where a conversation stands, from what is stored, before its window fills."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Q

from awareness.core.ids import digest_id
from awareness.core.text import clip, one_spaced
from memories.events import conversations
from memories.events.deletion import bury, is_buried
from memories.events.filters import EventFilter
from memories.events.recording import NewEvent
from memories.knowledge import card_queries
from memories.models import Event, Kind, Memory
from memories.models.events import CHECKPOINT, DRAWN_FROM, HOST_SUMMARY
from memories.search.budget import share_out
from memories.search.small_talk import has_subject
from squads.board import queries as board

MOST_DECISIONS = 5
MOST_TASKS = 4
MOST_FILES = 12
_BYTES = 1400
_LINE_CHARS = 240
_TURNS_READ = 200
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_DECIDES = re.compile(
    r"\b(?:decided?|decision|chose|agreed|settled on|go(?:ing)? with|went with|instead of"
    r"|rather than|switch(?:ed)? to|(?:we|let's|we'll|we will|i'll) (?:use|keep|store)"
    r"|never|always|must|root cause)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Checkpoint:
    text: str
    quoted: list[UUID]


def compose(memory: Memory, session_id: str, files: Sequence[str] = ()) -> Checkpoint:
    turns = conversations.turns_of(memory, session_id).filter(outdated_by=None)
    opening = conversations.shortened(turns.filter(actor=conversations.USER), 8)
    if not opening:
        return Checkpoint("", [])
    objective = next((each for each in opening if has_subject(each.content)), opening[0])
    latest = conversations.shortened(turns.reverse(), _TURNS_READ)
    requests = (x for x in latest if x.actor == conversations.USER and has_subject(x.content))
    now = next(requests, objective)
    # A card that a model saves through a tool names no conversation. One that expires would
    # outlive itself here.
    its_own = Q(session_id=session_id) | Q(session_id="", updated_at__gte=opening[0].occurred_at)
    saved = (
        card_queries.current_cards(memory)
        .filter(its_own, kind=Kind.CARD, expires_at=None)
        .order_by("-updated_at")
    )
    cards = list(saved.exclude(key__in=card_queries.SECTIONS)[:MOST_DECISIONS])
    decisions = dict.fromkeys([*(card.text for card in cards), *_decisions(latest)])
    tasks = list(board.unfinished(memory)[:MOST_TASKS])
    sections = {
        "Objective": [objective.content],
        "Latest request": [now.content] if now != objective else [],
        "Decisions": list(decisions)[:MOST_DECISIONS],
        "Open tasks": [task.title for task in tasks],
        "Files": [", ".join(files[-MOST_FILES:])] if files else [],
    }
    texts = [clip(one_spaced(x), _LINE_CHARS) for items in sections.values() for x in items]
    fitted = iter(share_out(texts, _BYTES))
    lines = [f"{name}: {' | '.join(next(fitted) for _ in x)}" for name, x in sections.items() if x]
    return Checkpoint("\n".join(lines), [*(x.id for x in cards), *(x.id for x in tasks)])


def as_event(memory: Memory, about: NewEvent, files: Sequence[str]) -> NewEvent | None:
    """None for a conversation of which nothing is stored."""
    checkpoint = compose(memory, about.session_id, files)
    metadata = {DRAWN_FROM: [str(each) for each in checkpoint.quoted]}
    event = replace(about, content=checkpoint.text, event_type=CHECKPOINT, metadata=metadata)
    return event if checkpoint.text else None


def drawn_from(memory: Memory, events: Sequence[UUID], others: Sequence[UUID]) -> list[UUID]:
    """The checkpoints and hosts' summaries that may quote these events, cards or tasks."""
    stored = EventFilter().apply(memory)
    derived = Q(event_type=HOST_SUMMARY) | Q(event_type=CHECKPOINT, metadata__has_key=DRAWN_FROM)
    sessions = stored.filter(id__in=events).exclude(derived).values("session_id")
    found = stored.filter(derived, session_id__in=sessions)
    quoting = stored.filter(
        event_type=CHECKPOINT, metadata__drawn_from__has_any_keys=[*map(str, others)]
    )
    return [*found.values_list("id", flat=True), *quoting.values_list("id", flat=True)]


def bar_summaries(memory: Memory, events: Sequence[UUID]) -> None:
    """The host still has these turns when they are deleted here, and may yet summarise them."""
    turns = EventFilter().apply(memory).filter(id__in=events, actor__in=conversations.SPEAKERS)
    sessions = turns.exclude(external_id="").values_list("session_id", flat=True).distinct()
    bury(memory, {bar: bar for bar in (_bar(memory, session) for session in sessions)})


def is_summary_barred(memory: Memory, session_id: str) -> bool:
    return is_buried(memory, [_bar(memory, session_id)])


def _bar(memory: Memory, session_id: str) -> UUID:
    return digest_id(memory.id, HOST_SUMMARY, session_id)


def _decisions(newest_first: Sequence[Event]) -> list[str]:
    """The user's own first, since a model says "always" and "must" of anything."""
    turns = sorted(newest_first, key=lambda turn: turn.actor != conversations.USER)
    sentences = (x.strip("-*# ") for turn in turns for x in _SENTENCE_END.split(turn.content))
    return [x for x in sentences if _DECIDES.search(x) and not x.endswith("?")]
