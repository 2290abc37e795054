"""Read an insights envelope, which a model wrote, and report what became of each item."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypedDict, cast

from awareness.core import limits
from awareness.core.cleaning import parse_json
from awareness.core.errors import Invalid, Refusal
from awareness.protocol.board.tasks import DETAIL_CHARS, TaskInput, parse_task
from awareness.protocol.fields import Flag, Input, Text, Time
from awareness.protocol.knowledge.cards import InsightCardInput, OriginInput
from awareness.protocol.knowledge.skills import SkillInput
from awareness.workflows.insights import (
    IN_REVIEW,
    SKIPPED,
    Brief,
    Completion,
    Content,
    Insight,
    NewEntity,
    NewRelation,
    Stored,
)
from memories.knowledge.cards import DROPPED_KEPT_FOR, LEAST_SELF_SCORE, Draft, Outcome
from memories.knowledge.origin import Origin
from memories.models import Kind
from squads.board.intents import Move
from squads.models import Task

DROPPED = (
    f"It gave itself under {LEAST_SELF_SCORE} for novelty or durability, so it was dropped. "
    f"It can be restored by its id for {DROPPED_KEPT_FOR.days} days."
)


class EntityInput(Input):
    aliases = {"entity_type": ("type",)}

    name = Text(required=True)
    entity_type = Text()


class RelationInput(Input):
    aliases = {
        "source": ("subject", "from"),
        "predicate": ("relation_type", "relation", "type"),
        "target": ("object", "to"),
    }

    source = Text(required=True)
    predicate = Text(default=NewRelation.predicate)
    target = Text(required=True)


class CompletionInput(Input):
    aliases = {"task_id": ("id",), "reason": ("result",)}

    task_id = Text(required=True)
    reason = Text(max_length=DETAIL_CHARS, default="")
    claim_token = Text(default="")
    force = Flag(default=False)


class BriefInput(Input):
    text = Text(required=True, max_length=limits.CARD_CHARS)


class DateInput(Input):
    source_date = Time()


def _parse_card(kind: str, item: dict[str, object]) -> Draft:
    action = str(item.get("action") or "")
    updates = action.removeprefix("update:").strip() if action.startswith("update:") else ""
    return InsightCardInput.parse(item).draft(updates, kind)


def _parse_completion(item: object) -> Completion:
    given = CompletionInput.parse(item)
    move = Move(Task.Status.DONE, result=given.reason, token=given.claim_token, force=given.force)
    return Completion(given.task_id, move)


def _parse_entity(item: object) -> NewEntity:
    given = EntityInput.parse(item)
    return NewEntity(given.name, given.entity_type)


def _parse_relation(item: object) -> NewRelation:
    given = RelationInput.parse(item)
    return NewRelation(given.source, given.target, given.predicate)


# Each list of the envelope: the field that a bare string stands for, and how to read an item.
_LISTS: dict[str, tuple[str, Callable[[dict[str, object]], Content]]] = {
    "knowledge_cards": ("summary", partial(_parse_card, Kind.CARD)),
    "risks": ("summary", partial(_parse_card, Kind.RISK)),
    "flags": ("summary", partial(_parse_card, Kind.FLAG)),
    "action_items": ("title", parse_task),
    "completed_tasks": ("task_id", _parse_completion),
    "skills": ("name", lambda item: SkillInput.parse(item).draft()),
    "entities": ("name", _parse_entity),
    "relations": ("source", _parse_relation),
    "turn_brief": ("text", lambda item: Brief(BriefInput.parse(item).text)),
}
_WITH_LABELS: dict[str, type[Input]] = {
    **dict.fromkeys(("knowledge_cards", "risks", "flags"), InsightCardInput),
    "action_items": TaskInput,
}
KEYS = frozenset({*_LISTS, "source_date", "source_texts"})


class InsightsReply(TypedDict, total=False):
    insights_stored: bool
    cards_created: int
    cards_updated: int
    cards_skipped_dup: int
    risks_created: int
    flags_created: int
    action_items_created: int
    tasks_created: int
    tasks_auto_completed: int
    # Completed tasks that wait for their review.
    tasks_in_review: int
    skills_created: int
    skills_updated: int
    entities_created: int
    relations_created: int
    card_ids: list[str]
    risk_ids: list[str]
    flag_ids: list[str]
    task_ids: list[str]
    skill_ids: list[str]
    cards_skipped: list[dict[str, Any]]
    skills_skipped: list[dict[str, Any]]
    insights_skipped: list[dict[str, Any]]


_COUNTS = {
    "cards_created": ("knowledge_cards", Outcome.CREATED),
    "cards_updated": ("knowledge_cards", Outcome.UPDATED),
    "cards_skipped_dup": ("knowledge_cards", Outcome.DUPLICATE),
    "risks_created": ("risks", Outcome.CREATED),
    "action_items_created": ("action_items", Outcome.CREATED),
    "tasks_auto_completed": ("completed_tasks", Outcome.UPDATED),
}
# Left out of a reply when they are zero.
_RARER_COUNTS = {
    "tasks_created": ("action_items", Outcome.CREATED),
    "tasks_in_review": ("completed_tasks", IN_REVIEW),
    "flags_created": ("flags", Outcome.CREATED),
    "skills_created": ("skills", Outcome.CREATED),
    "skills_updated": ("skills", Outcome.UPDATED),
    "entities_created": ("entities", Outcome.CREATED),
    "relations_created": ("relations", Outcome.CREATED),
}
_ID_LISTS = {
    "knowledge_cards": "card_ids",
    "risks": "risk_ids",
    "flags": "flag_ids",
    "action_items": "task_ids",
    "skills": "skill_ids",
}

Place = tuple[str, int]


@dataclass
class Envelopes:
    """All of the insights of one write."""

    insights: list[Insight] = field(default_factory=list)
    # Of every envelope. Even an empty one shows that the caller has dealt with its events.
    origins: set[Origin] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    _places: list[Place] = field(default_factory=list)
    _unread: list[tuple[Place, Stored]] = field(default_factory=list)

    @property
    def arrived(self) -> bool:
        return bool(self.origins)

    def read(self, envelope: object, origin: Origin, event: int | None) -> None:
        self.origins.add(origin)
        try:
            envelope = parse_json(envelope, "insights") if isinstance(envelope, str) else envelope
            envelope = {"knowledge_cards": envelope} if isinstance(envelope, list) else envelope
            if not isinstance(envelope, dict):
                raise Invalid("insights: must be a JSON object.")
        except Refusal as refusal:
            self._skip(("insights", 0), refusal.message)
            return
        if unknown := sorted(name[:40] for name in envelope.keys() - KEYS if envelope[name])[:5]:
            self._skip(("insights", 0), f"Unknown keys {unknown}. Use {', '.join(_LISTS)}.")
        try:
            date = DateInput.parse(envelope).source_date
            origin = replace(origin, occurred_at=date or origin.occurred_at)
        except Refusal as refusal:
            self._skip(("source_date", 0), refusal.message)
        for name in _LISTS:
            self._read_list(name, envelope.get(name) or [], origin, event)

    def reply(self, stored: Sequence[Stored]) -> InsightsReply:
        results = [*zip(self._places, stored, strict=True), *self._unread]
        # A version that went into the history only is an update all the same.
        counts = Counter(
            (name, Outcome.UPDATED if each["outcome"] == Outcome.BACKDATED else each["outcome"])
            for (name, _), each in results
        )
        reply: Any = {"insights_stored": any(each["outcome"] != SKIPPED for each in stored)}
        reply |= {field: counts[counted] for field, counted in _COUNTS.items()}
        reply |= {field: counts[each] for field, each in _RARER_COUNTS.items() if counts[each]}
        for (name, index), result in sorted(results, key=lambda each: each[0]):
            if result["outcome"] in (SKIPPED, Outcome.DROPPED):
                field, where = {
                    "knowledge_cards": ("cards_skipped", {"card_index": index}),
                    "skills": ("skills_skipped", {"skill_index": index}),
                }.get(name, ("insights_skipped", {"list": name, "index": index}))
                why = {"reasons": [result["reason"] or DROPPED]}
                kept_as = {"id": result["id"]} if result["id"] else {}
                reply.setdefault(field, []).append(where | why | kept_as)
            elif name in _ID_LISTS:
                reply.setdefault(_ID_LISTS[name], []).append(result["id"])
        return cast(InsightsReply, reply)

    def _read_list(self, name: str, items: object, origin: Origin, event: int | None) -> None:
        bare, parse = _LISTS[name]
        if isinstance(items, str) and items.lstrip().startswith("[") and name != "turn_brief":
            with contextlib.suppress(Refusal):
                items = parse_json(items)
        for index, item in enumerate(items if isinstance(items, list) else [items]):
            if len(self.insights) + len(self._unread) >= limits.INSIGHTS_PER_REQUEST:
                reason = f"Over {limits.INSIGHTS_PER_REQUEST} insights. Send the rest again."
                self._skip((name, index), reason)
                return
            try:
                item = {bare: item} if isinstance(item, str) else item
                if not isinstance(item, dict):
                    raise Invalid("Must be an object or a string.")
                own = OriginInput.parse(item).origin(otherwise=origin)
                self.insights.append(Insight(parse(item), own, event))
                self._places.append((name, index))
                self.notices += _WITH_LABELS.get(name, Input).notices_on(item, f"{name}[{index}].")
            except Refusal as refusal:
                self._skip((name, index), refusal.message)

    def _skip(self, place: Place, reason: str) -> None:
        self._unread.append((place, Stored(outcome=SKIPPED, id="", reason=reason)))
