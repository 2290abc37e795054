"""Choose what an agent is told unasked: at a conversation's opening, and beside a prompt."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core.text import one_spaced
from awareness.workflows import checkpoints, preferences
from awareness.workflows.context import Briefing, Wanted, brief
from awareness.workflows.recalling import recall
from billing.quotas import OverLimit
from memories import personal
from memories.events import conversations, recent
from memories.events.conversations import Exchange
from memories.events.filters import EventFilter
from memories.events.injections import Item
from memories.knowledge import card_queries, citations, extraction, reviews
from memories.knowledge.working_set import WorkingSet
from memories.models import Card, Event, Kind, Memory
from memories.models.events import CHECKPOINT
from memories.search.analysis import find_names
from memories.search.recall import Hit, Query
from memories.search.small_talk import has_subject

MOST_HITS = 3
MOST_PREFERENCES = 2
# From this score a hit is always told, if its evidence agrees.
SURE = 0.6
# Lesser ones are told only until the answer is very likely to be among those that are.
_LEAST_SCORE, _WORTH_TELLING, _ENOUGH = 0.04, 0.1, 0.95
# A score trusts that the memory has an answer. Most prompts have none, so a hit must beat chance.
_LEAST_MARGIN = 0.15
# A short prompt shares all of its words with some passage by chance, so the meaning must agree too.
_LEAST_SIMILARITY = 0.45
# With no vector to go by.
_LEAST_COVERAGE, _CERTAIN = 0.38, 0.9
_CANDIDATES = 12
_NAMES_CHARS = 2000
_TOLD_OF_A_FILE = ("pitfall", "decision")
_WANTED = Wanted(days=0, max_sessions=0, max_cards=15, max_tasks=8)
_ANSWERS_BEFORE_REMINDER = extraction.EVENTS_PER_REQUEST // 2
# A reminder that was not followed comes again only when there are so many times more answers.
_REMINDER_BACKOFF = 3

# A text, and what it shows.
Shown = tuple[str, list[Item]]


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
class Moment:
    """The point in a conversation at which a hook asks."""

    conversation: Conversation
    # "start", "fork" or "compaction", if the conversation is to be given its opening.
    opening: str = ""
    prompt: str = ""
    wants_checkpoint: bool = True
    # The user's own time, by which "yesterday" is read.
    as_of: datetime | None = None
    # The files that the agent has just opened or edited.
    files: Sequence[str] = ()
    unmerged: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Opening:
    briefing: Briefing
    left_off: list[Exchange]
    checkpoint: str


@dataclass(frozen=True)
class Recollection:
    hit: Hit
    # A request says little without what came of it.
    outcome: Event | None = None


@dataclass(frozen=True)
class Recollections:
    items: list[Recollection] = field(default_factory=list)
    lexemes: dict[str, float] = field(default_factory=dict)
    # Of all that was weighed, since a hit from a branch may have pushed out another.
    branches: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Injection:
    # As it stands once it has been given the opening and the reminder.
    conversation: Conversation
    opening: Shown
    recollections: Recollections
    # To save what the conversation has settled.
    remind: bool
    # Those about the moment's files, the weightiest first.
    cards: list[Card]


def inject(
    caller: Caller, memory: Memory, moment: Moment, show: Callable[[Opening], Shown]
) -> Injection:
    """`show` fits the opening into its budget. What it has no room for may come as a hit."""
    conversation, found, remind = moment.conversation, Recollections(), False
    opening: Shown = "", []
    if moment.opening:
        now = timezone.now()
        opening = show(_choose_opening(caller, memory, moment))
        conversation = replace(
            conversation,
            told={*conversation.told, *(x for item in opening[1] for x in item.held)},
            opened_at=now,
            compacted_at=now if moment.opening == "compaction" else conversation.compacted_at,
        )
    if moment.prompt:
        unsaved = _unsaved_answers(memory, conversation) if caller.may(Right.WRITE) else 0
        found = _choose_for_prompt(caller, memory, conversation, moment)
        found = _with_preferences(caller, conversation, moment.prompt, found)
        if remind := _is_reminder_due(unsaved, conversation):
            conversation = replace(conversation, reminded_at=unsaved)
    cards = _choose_for_files(memory, conversation, moment) if moment.files else []
    return Injection(conversation, opening, found, remind, cards)


def _choose_for_files(memory: Memory, conversation: Conversation, moment: Moment) -> list[Card]:
    """An imported note names its own file, which the agent is reading anyway."""
    about = citations.cards_about(memory, moment.files).filter(category__in=_TOLD_OF_A_FILE)
    unheard = about.exclude(id__in=conversation.told)
    unheard = unheard.filter(Q(external_id="") | Q(details__has_key="citations"))
    return sorted(
        reviews.with_disputes(memory, unheard).order_by(*card_queries.MOST_SALIENT)[:_CANDIDATES],
        key=lambda x: (x.branch in moment.unmerged, _TOLD_OF_A_FILE.index(x.category)),
    )


def _choose_opening(caller: Caller, memory: Memory, moment: Moment) -> Opening:
    """A conversation that is resumed gets only what is new to it."""
    conversation, wanted = moment.conversation, replace(_WANTED, unmerged=moment.unmerged)
    briefing, told = brief(caller, memory, wanted), set(conversation.told)
    if told and conversation.opened_at:
        changed = card_queries.current_cards(memory).filter(updated_at__gt=conversation.opened_at)
        told -= set(changed.filter(id__in=told).values_list("id", flat=True))
        told -= {x.id for x in briefing.personal if x.updated_at > conversation.opened_at}
    if told:
        notes = briefing.working_set
        groups = (notes.sections, notes.flags, notes.pinned)
        sections, flags, pinned = ([x for x in each if x.card.id not in told] for each in groups)
        lists = ("personal", "preferences", "cards", "risks", "tasks", "skills")
        briefing = replace(
            briefing,
            working_set=WorkingSet(sections, flags, pinned, 0, 0),
            **{name: [x for x in getattr(briefing, name) if x.id not in told] for name in lists},  # type: ignore[arg-type]
        )
    # One that is under way has its own place to go on from.
    is_new = not (moment.opening == "fork" or _answers(memory, conversation).exists())
    last = conversations.latest_other(memory, conversation.id) if is_new else None
    exchanges = conversations.last_exchanges(memory, last) if last else []
    left_off = [each for each in exchanges if each.request.id not in told]
    return Opening(briefing, left_off, _checkpoint(memory, moment))


def _choose_for_prompt(
    caller: Caller, memory: Memory, conversation: Conversation, moment: Moment
) -> Recollections:
    prompt = moment.prompt
    if not has_subject(prompt):
        return Recollections()
    held = Q(session_id=conversation.id)
    if conversation.compacted_at:
        held &= Q(occurred_at__gt=conversation.compacted_at)
    chosen = EventFilter(where=~(held | Q(event_type=CHECKPOINT)))
    try:
        query = Query(
            prompt, _CANDIDATES, chosen=chosen, as_of=moment.as_of, unmerged=moment.unmerged
        )
        found = recall(caller, memory, query, counts_as_use=False)
    except OverLimit:
        return Recollections()

    branches = {x.event.branch: x.event.commit for x in reversed(found.hits) if x.event.branch}
    if not (likely := _worth_telling(found.hits, prompt)):
        is_disputed = any(hit.disputed_by for hit in found.hits)
        return Recollections(branches=branches if is_disputed else {})
    items: dict[object, Recollection] = {}
    # A card may be the very words of the turn that it came from.
    told_cards = card_queries.current_cards(memory).filter(
        id__in=conversation.told, source_event_id__in=[hit.event.id for hit in likely]
    )
    known = list(told_cards.values_list("summary", flat=True))
    for hit in likely:
        # One for each conversation, so that three hits are three chances.
        event, source = hit.event, _source(hit.event)
        if len(items) == MOST_HITS:
            break
        if event.id in conversation.told or source in items:
            continue
        is_request = event.actor == conversations.USER and event.session_id
        outcome = conversations.outcome_of(memory, event) if is_request else None
        if outcome and outcome.id in conversation.told:
            outcome = None
        # The same request again is worth telling of, for what came of it then.
        if not _is_within(event.content, known if outcome else [prompt, *known]):
            items[source] = Recollection(hit, outcome)
            known.append(event.content)
    return Recollections(list(items.values()), found.lexemes, branches)


def _with_preferences(
    caller: Caller, conversation: Conversation, prompt: str, found: Recollections
) -> Recollections:
    """Those that were saved since the opening, or that it had no room for.

    Even a routine prompt, such as "commit it", may have a preference that bears on it.
    """
    own = personal.handle_of(caller)
    # They have usually all been told, and then there is nothing to search for.
    if not (own and preferences.newest_first(own).exclude(id__in=conversation.told).exists()):
        return found
    hits = preferences.search(caller, Query(prompt, _CANDIDATES)).hits
    untold = [Recollection(x) for x in hits if x.event.id not in conversation.told]
    items = [*untold[:MOST_PREFERENCES], *found.items]
    return replace(found, items=items)


def _worth_telling(hits: Sequence[Hit], prompt: str) -> list[Hit]:
    """Those that hold today, if one of them is likely to be right."""
    names = find_names(prompt[:_NAMES_CHARS])
    chances: dict[object, float] = {}
    kept = []
    for hit in hits:
        score = hit.score or 0
        is_wanted = score >= SURE or (score >= _LEAST_SCORE and sum(chances.values()) < _ENOUGH)
        is_stale = hit.event.outdated_by or (hit.disputed_by and not hit.held_then)
        if is_wanted and not is_stale and _agrees(hit, names):
            chances.setdefault(_source(hit.event), score)
            kept.append(hit)
    return kept if sum([*chances.values()][:MOST_HITS]) >= _WORTH_TELLING else []


def _source(event: Event) -> object:
    return event.session_id if event.kind == Kind.EVENT and event.session_id else event.id


def _unsaved_answers(memory: Memory, conversation: Conversation) -> int:
    """How many this conversation has given since anyone last saved a card."""
    cards = card_queries.all_cards(memory).filter(kind=Kind.CARD).order_by("-updated_at")
    answers = _answers(memory, conversation)
    saved_at = cards.values_list("updated_at", flat=True).first()
    return (answers.filter(recorded_at__gt=saved_at) if saved_at else answers).count()


def _is_reminder_due(unsaved: int, conversation: Conversation) -> bool:
    ignored = conversation.reminded_at if unsaved >= conversation.reminded_at else 0
    return unsaved >= max(_ANSWERS_BEFORE_REMINDER, _REMINDER_BACKOFF * ignored)


def _checkpoint(memory: Memory, moment: Moment) -> str:
    conversation, just_compacted = moment.conversation, moment.opening == "compaction"
    # OpenCode keeps nothing that it was told, and asks again when it has been restarted.
    has_lost_it = conversation.compacted_at and not conversation.told
    if not (moment.wants_checkpoint and (just_compacted or has_lost_it)):
        return ""
    since = conversation.compacted_at if just_compacted else None
    own = EventFilter(matches=[("session_id", [conversation.id])], since=since)
    stored = recent.newest_checkpoint(memory, own, "")
    # A quick compaction can end before its checkpoint has arrived.
    return stored.content if stored else checkpoints.compose(memory, conversation.id).text


def _is_within(text: str, others: list[str]) -> bool:
    return any(one_spaced(text).casefold() in one_spaced(each).casefold() for each in others)


def _agrees(hit: Hit, names: list[str]) -> bool:
    """An identifier means nothing to the model, and a passage with no vector has a NaN."""
    measures, score = hit.explanation, hit.score or 0
    if score >= SURE and (hit.via or any(name in hit.passage for name in names)):
        return True
    if not measures:
        return False
    if math.isnan(measures["similarity"]):
        return measures["coverage"] >= _LEAST_COVERAGE or score >= _CERTAIN
    is_timely = measures.get("date", 0) > 0 and score >= SURE
    return measures["similarity"] >= _LEAST_SIMILARITY and (
        measures["margin"] >= _LEAST_MARGIN or is_timely
    )


def _answers(memory: Memory, conversation: Conversation) -> QuerySet[Event]:
    return conversations.turns_of(memory, conversation.id).filter(actor=conversations.ASSISTANT)
