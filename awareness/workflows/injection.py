"""Choose what an agent is told unasked: at a conversation's opening, and beside a prompt."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile
from uuid import UUID

from django.db.models import Q, QuerySet

from awareness.accounts.callers import Caller
from awareness.core.text import one_spaced
from awareness.workflows import checkpoints
from awareness.workflows.context import Briefing, Wanted, brief
from awareness.workflows.recalling import recall
from billing.quotas import OverLimit
from memories.events import conversations, timeline
from memories.events.conversations import Exchange
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, extraction
from memories.knowledge.working_set import WorkingSet
from memories.models import Event, Kind, Memory
from memories.models.events import CHECKPOINT
from memories.search.analysis import find_names
from memories.search.recall import Hit, Query
from memories.search.small_talk import has_subject

MOST_HITS = 3
# A wrong memory does more harm than a missing one, so this is well above what a search shows.
SURE = 0.75
# A short prompt shares all of its words with some passage by chance, so the meaning must agree too.
_LEAST_SIMILARITY = 0.45
_CANDIDATES = 12
_NAMES_CHARS = 2000
_WANTED = Wanted(days=0, max_sessions=0, max_cards=15, max_tasks=8)
_ANSWERS_BEFORE_REMINDER = extraction.EVENTS_PER_REQUEST // 2
# A reminder that was not followed comes again only when there are so many times more answers.
_REMINDER_BACKOFF = 3


@dataclass(frozen=True)
class Conversation:
    """What a conversation holds already. The client keeps this between requests."""

    id: str
    told: Collection[UUID] = ()
    opened_at: datetime | None = None
    compacted_at: datetime | None = None
    # How many answers had gone unsaved at the last reminder.
    reminded_at: int = 0


@dataclass(frozen=True)
class Opening:
    briefing: Briefing
    left_off: list[Exchange]


@dataclass(frozen=True)
class Recollection:
    hit: Hit
    # A request says little without what came of it.
    outcome: Event | None = None


@dataclass(frozen=True)
class Recollections:
    items: list[Recollection] = field(default_factory=list)
    lexemes: dict[str, float] = field(default_factory=dict)


def choose_opening(
    caller: Caller, memory: Memory, conversation: Conversation, *, is_fork: bool
) -> Opening:
    """A conversation that is resumed gets only what is new to it."""
    briefing, told = brief(caller, memory, _WANTED), set(conversation.told)
    if told and conversation.opened_at:
        changed = card_queries.current_cards(memory).filter(updated_at__gt=conversation.opened_at)
        told -= set(changed.filter(id__in=told).values_list("id", flat=True))
    if told:
        notes = briefing.working_set
        groups = (notes.sections, notes.flags, notes.pinned)
        sections, flags, pinned = ([x for x in each if x.card.id not in told] for each in groups)
        lists = ("preferences", "cards", "risks", "tasks", "skills")
        briefing = replace(
            briefing,
            working_set=WorkingSet(sections, flags, pinned, 0, 0),
            **{name: [x for x in getattr(briefing, name) if x.id not in told] for name in lists},  # type: ignore[arg-type]
        )
    # One that is under way has its own place to go on from.
    is_new = not (is_fork or _answers(memory, conversation).exists())
    last = conversations.latest_other(memory, conversation.id) if is_new else None
    exchanges = conversations.last_exchanges(memory, last) if last else []
    return Opening(briefing, [x for x in exchanges if x.request.id not in told])


def choose_for_prompt(
    caller: Caller, memory: Memory, conversation: Conversation, prompt: str
) -> Recollections:
    if not has_subject(prompt):
        return Recollections()
    held = Q(session_id=conversation.id)
    if conversation.compacted_at:
        held &= Q(occurred_at__gt=conversation.compacted_at)
    chosen = EventFilter(where=~(held | Q(event_type=CHECKPOINT)))
    try:
        found = recall(
            caller, memory, Query(prompt, _CANDIDATES, chosen=chosen), counts_as_use=False
        )
    except OverLimit:
        return Recollections()

    sure = list(takewhile(lambda hit: (hit.score or 0) >= SURE, found.hits))
    if not sure:
        return Recollections()
    items: dict[object, Recollection] = {}
    names = find_names(prompt[:_NAMES_CHARS])
    # A card may be the very words of the turn that it came from.
    told_cards = card_queries.current_cards(memory).filter(
        id__in=conversation.told, source_event_id__in=[hit.event.id for hit in sure]
    )
    known = list(told_cards.values_list("summary", flat=True))
    for hit in sure:
        event = hit.event
        # One for each conversation, so that three hits are three chances.
        source = event.session_id if event.kind == Kind.EVENT and event.session_id else event.id
        if len(items) == MOST_HITS:
            break
        if event.id in conversation.told or hit.disputed_by or source in items:
            continue
        if not _agrees(hit, names):
            continue
        is_request = event.actor == conversations.USER and event.session_id
        outcome = conversations.outcome_of(memory, event) if is_request else None
        if outcome and outcome.id in conversation.told:
            outcome = None
        # The same request again is worth telling of, for what came of it then.
        if not _is_within(event.content, known if outcome else [prompt, *known]):
            items[source] = Recollection(hit, outcome)
            known.append(event.content)
    return Recollections(list(items.values()), found.lexemes)


def unsaved_answers(memory: Memory, conversation: Conversation) -> int:
    """How many this conversation has given since anyone last saved a card."""
    cards = card_queries.all_cards(memory).filter(kind=Kind.CARD).order_by("-updated_at")
    answers = _answers(memory, conversation)
    saved_at = cards.values_list("updated_at", flat=True).first()
    return (answers.filter(recorded_at__gt=saved_at) if saved_at else answers).count()


def is_reminder_due(unsaved: int, conversation: Conversation) -> bool:
    ignored = conversation.reminded_at if unsaved >= conversation.reminded_at else 0
    return unsaved >= max(_ANSWERS_BEFORE_REMINDER, _REMINDER_BACKOFF * ignored)


def checkpoint_of(memory: Memory, session_id: str, since: datetime | None) -> str:
    own = EventFilter(matches=[("session_id", [session_id])], since=since)
    stored = timeline.newest_checkpoint(memory, own, "")
    # A quick compaction can end before its checkpoint has arrived.
    return stored.content if stored else checkpoints.compose(memory, session_id).text


def _is_within(text: str, others: list[str]) -> bool:
    return any(one_spaced(text).casefold() in one_spaced(each).casefold() for each in others)


def _agrees(hit: Hit, names: list[str]) -> bool:
    """An identifier means nothing to the model, and a passage with no vector has a NaN."""
    unlike = hit.explanation.get("similarity", math.nan) < _LEAST_SIMILARITY
    return not unlike or any(name in hit.passage for name in names)


def _answers(memory: Memory, conversation: Conversation) -> QuerySet[Event]:
    return conversations.turns_of(memory, conversation.id).filter(actor=conversations.ASSISTANT)
