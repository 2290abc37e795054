"""Store what a model made of a conversation. One bad item never costs the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict
from uuid import UUID

from django.db import transaction

from awareness.core.errors import Refusal
from awareness.core.ids import parse_id
from billing.quotas import OverLimit
from memories.events.recording import NewEvent, Receipt, record_events
from memories.events.recording import Outcome as EventOutcome
from memories.knowledge import cards, graph, outdating, skills
from memories.knowledge.cards import Draft, Outcome
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.knowledge.skills import SkillDraft
from memories.models.events import BRIEF_OF
from squads.board import dependencies, moves, posting
from squads.board import queries as board
from squads.board.intents import Move
from squads.board.obstacles import Loss, Lost
from squads.board.posting import NewTask

SKIPPED = "skipped"
IN_REVIEW = "in_review"


@dataclass(frozen=True)
class Completion:
    task_id: str
    move: Move


@dataclass(frozen=True)
class NewEntity:
    name: str
    entity_type: str = ""


@dataclass(frozen=True)
class NewRelation:
    source: str
    target: str
    predicate: str = "related_to"


@dataclass(frozen=True)
class Brief:
    text: str


_Single = Draft | SkillDraft | Completion | NewEntity | NewRelation | Brief
Content = _Single | NewTask
_DIVIDED_BY_USER = Draft | SkillDraft | Brief
_SHARED = "This key is bound to one user_id, and tasks and the graph are shared by all users."


@dataclass(frozen=True)
class Insight:
    content: Content
    origin: Origin
    # Which of the same write's events it was drawn from.
    event: int | None = None


class Stored(TypedDict):
    """Ids and fixed words only, since it is kept for a retry."""

    outcome: str
    id: str
    reason: str


def store(writer: KnowledgeWriter, insights: Sequence[Insight], receipt: Receipt) -> list[Stored]:
    results: dict[int, Stored] = {}
    tasks: dict[int, tuple[NewTask, Origin]] = {}
    completions: dict[int, tuple[Completion, Origin]] = {}
    for index, insight in enumerate(insights):
        origin = insight.origin
        if insight.event is not None:
            is_gone = receipt.outcomes[insight.event] == EventOutcome.DELETED
            if is_gone and insight.event not in receipt.too_old:
                results[index] = _skipped("Its event was deleted.")
                continue
            origin = replace(origin, source_event_id=UUID(receipt.ids[insight.event]))
        if writer.caller.only_user_id and not isinstance(insight.content, _DIVIDED_BY_USER):
            results[index] = _skipped(_SHARED)
        elif isinstance(insight.content, NewTask):
            tasks[index] = insight.content, origin
        elif isinstance(insight.content, Completion):
            completions[index] = insight.content, origin
        else:
            results[index] = _attempt(writer, insight.content, origin)
    # A task cannot be done before those that it depends on, which may come later in the list.
    ids = [parse_id(each.task_id) for each, _ in completions.values()]
    places = dependencies.places_in_order(writer.memory, ids) if len(ids) > 1 else {}
    for _, index in sorted(zip((places.get(x, 0) for x in ids), completions, strict=True)):
        results[index] = _attempt(writer, *completions[index])
    # Together, since one may depend on another that comes after it.
    posted = posting.post(writer, [*tasks.values()]) if tasks else []
    for index, each in zip(tasks, posted, strict=True):
        if isinstance(each, Refusal):
            results[index] = _skipped(each.message)
        else:
            results[index] = _stored(*_once(each.task, each.created))
    return [results[index] for index in range(len(insights))]


def _attempt(writer: KnowledgeWriter, content: _Single, origin: Origin) -> Stored:
    try:
        with transaction.atomic():
            return _stored(*_store_one(writer, content, origin))
    except OverLimit:
        raise
    except Refusal as refusal:
        return _skipped(refusal.message)


def _stored(row_id: object, outcome: str) -> Stored:
    return Stored(outcome=outcome, id=str(row_id), reason="")


def _skipped(reason: str) -> Stored:
    return Stored(outcome=SKIPPED, id="", reason=reason)


def _store_one(writer: KnowledgeWriter, content: _Single, origin: Origin) -> tuple[object, str]:
    caller, memory = writer.caller, writer.memory
    match content:
        case Draft():
            card, outcome = cards.save_card(writer, content, origin)
            return card.id, outcome
        case SkillDraft():
            skill, created = skills.upsert(writer, content, origin)
            return skill.id, Outcome.CREATED if created else Outcome.UPDATED
        case Completion(task_id, move):
            # A model that notices a finish must not write over what the worker reported.
            if (task := board.get_task(memory, task_id)).status == move.status:
                return task.id, Outcome.DUPLICATE
            if task.awaits_merge and not (move.force or move.token):
                raise Lost(task, Loss.MERGE)
            moved = moves.move(caller, memory, task_id, move, origin)
            return task.id, Outcome.UPDATED if moved.task.status == move.status else IN_REVIEW
        case NewEntity(name, entity_type):
            return _once(*graph.add_entity(writer, name, entity_type, origin))
        case NewRelation(source, target, predicate):
            return _once(*graph.add_relation(writer, source, predicate, target, origin))
        case Brief(text):
            brief = NewEvent(
                text,
                event_type="turn_brief",
                session_id=origin.session_id,
                user_id=origin.user_id,
                agent_role=origin.agent_role,
                occurred_at=origin.long_ago,
                external_id=f"{BRIEF_OF}{origin.source_event_id}" if origin.source_event_id else "",
            )
            receipt = record_events(caller, memory, [brief])
            written = receipt.outcomes == [EventOutcome.WRITTEN]
            # Its event may have come too late to be news.
            outdating.mark(memory, [origin.source_event_id] if origin.source_event_id else [])
            return receipt.ids[0], Outcome.CREATED if written else Outcome.DUPLICATE


def _once(row: Any, created: bool) -> tuple[object, str]:
    return row.id, Outcome.CREATED if created else Outcome.DUPLICATE
