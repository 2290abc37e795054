"""Skills as clients send and read them."""

from collections.abc import Sequence
from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema_field
from rest_framework.exceptions import ValidationError

from awareness.core import limits
from awareness.core.timestamps import timestamp, timestamp_or_none
from awareness.protocol.fields import Choice, Flag, Identifier, Input, Json, Strings, Text
from awareness.protocol.knowledge.cards import CardBrief, brief_card
from awareness.protocol.listing import ListInput
from memories.knowledge.skills import ORDERS, OUTCOMES, SkillDraft, SkillFilter, growth_stage
from memories.models import Card, Skill

_MOST_LINES = 50
_LINE_CHARS = 2000
_GUIDANCE = (
    "Follow the steps, mind the pitfalls, and run the checks. "
    "Then report success, partial or failed with awareness_mark_skill_used."
)


@extend_schema_field(
    {"type": "array", "items": {"anyOf": [{"type": "string"}, {"type": "object"}]}}
)
class Lines(Json[list[Any]]):
    """Strings, or objects that hold theirs under one of the given names."""

    absent = list

    def __init__(self, *names: str, **options: Any) -> None:
        self.names = (*names, "description", "text")
        super().__init__(**options)

    def to_internal_value(self, data: Any) -> list[Any]:
        items = self.unwrap(data)
        # Not cut into lines, which would cut a secret or a private span before its redaction.
        items = [items] if isinstance(items, str) else items
        if not isinstance(items, list) or len(items) > _MOST_LINES:
            raise ValidationError(f"must be a list of at most {_MOST_LINES} items.")
        lines: list[Any] = []
        for item in items:
            extras = item if isinstance(item, dict) else {"text": item}
            text = next((x for name in self.names if isinstance(x := extras.get(name), str)), None)
            if text is None or len(text) > _LINE_CHARS:
                raise ValidationError(f"each item must be text of up to {_LINE_CHARS} characters.")
            if text.strip():
                lines.append(self.line(text.strip(), extras, len(lines) + 1))
        return lines

    def line(self, text: str, extras: dict[str, Any], number: int) -> Any:
        return text


class Steps(Lines):
    def line(self, text: str, extras: dict[str, Any], number: int) -> Any:
        hint = str(extras.get("tool_hint") or "")[: limits.LABEL_CHARS]
        return {"step": number, "description": text} | ({"tool_hint": hint} if hint else {})


class Triggers(Lines):
    def line(self, text: str, extras: dict[str, Any], number: int) -> Any:
        weight = extras.get("weight")
        return {"pattern": text, "weight": weight if isinstance(weight, int | float) else 1}


class SkillChangeInput(Input):
    aliases = {"name": ("title",), "summary": ("description",), "methods": ("steps",)}

    name = Text().or_none()
    summary = Text(max_length=4000).or_none()
    methods = Steps("description", "action", "step").or_none()
    trigger_conditions = Triggers("pattern").or_none()
    pitfalls = Lines().or_none()
    verification = Lines().or_none()
    tags = Strings(limits.TAGS).or_none()
    source_card_ids = Strings(100).or_none()
    pinned = Flag(help_text="A pinned skill does not fade.").or_none()
    status = Choice(Skill.Status.values).or_none()

    def draft(self) -> SkillDraft:
        return SkillDraft(
            name=self.name,
            summary=self.summary,
            methods=self.methods,
            trigger_conditions=self.trigger_conditions,
            pitfalls=self.pitfalls,
            verification=self.verification,
            tags=self.tags,
            source_card_ids=self.source_card_ids,
            pinned=self.pinned,
            status=self.status,
        )


class SkillInput(SkillChangeInput):
    name = Text(required=True, help_text="A skill that has this name is revised.")


class SkillListInput(ListInput):
    status = Choice([*Skill.Status.values, "merged", "all"], default="active")
    sort = Choice(ORDERS, default="decay_score")
    query = Text(max_length=limits.REQUEST_BYTES, default="")
    category = Text(default="", help_text="Only skills with this tag.")
    user_id = Identifier(default="")

    def skill_filter(self) -> SkillFilter:
        return SkillFilter(self.status, self.sort, self.query, self.category, self.user_id)


class SkillUseInput(Input):
    skill_id = Text(help_text="From the start-of-session context, or from a recall.")
    context = Text(max_length=limits.REQUEST_BYTES, help_text="What you are about to do.")
    outcome = Choice(OUTCOMES, default="success", aliases={"failure": "failed", "fail": "failed"})


class SkillReply(TypedDict):
    id: str
    memory_id: str
    name: str
    summary: str
    methods: list[dict[str, Any]]
    trigger_conditions: list[dict[str, Any]]
    pitfalls: list[str]
    verification: list[str]
    tags: list[str]
    source_card_ids: list[str]
    status: str
    pinned: bool
    growth_stage: str
    confidence: float
    decay_score: float
    usage_count: int
    last_used_at: str | None
    created_at: str
    updated_at: str


class AppliedReply(SkillReply):
    skill_name: str
    linked_cards: list[CardBrief]
    source_card_count: int
    guidance: str


class UsedReply(TypedDict):
    success: bool
    skill_id: str
    outcome: str
    status: str
    usage_count: int
    decay_score: float
    confidence: float


def describe_skill(skill: Skill) -> SkillReply:
    return SkillReply(
        id=str(skill.id),
        memory_id=str(skill.memory_id),
        name=skill.name,
        summary=skill.summary,
        methods=skill.methods,
        trigger_conditions=skill.trigger_conditions,
        pitfalls=skill.pitfalls,
        verification=skill.verification,
        tags=skill.tags,
        source_card_ids=list(map(str, skill.source_card_ids)),
        status=skill.status,
        pinned=skill.pinned,
        growth_stage=growth_stage(skill),
        confidence=skill.confidence,
        decay_score=round(skill.decay_score, 2),
        usage_count=skill.usage_count,
        last_used_at=timestamp_or_none(skill.last_used_at),
        created_at=timestamp(skill.created_at),
        updated_at=timestamp(skill.updated_at),
    )


def describe_applied(skill: Skill, sources: Sequence[Card]) -> AppliedReply:
    return {
        **describe_skill(skill),
        "skill_name": skill.name,
        "linked_cards": [brief_card(card, 500) for card in sources[:3]],
        "source_card_count": len(sources),
        "guidance": _GUIDANCE,
    }


def describe_use(skill: Skill, outcome: str) -> UsedReply:
    return UsedReply(
        success=True,
        skill_id=str(skill.id),
        outcome=outcome,
        status=skill.status,
        usage_count=skill.usage_count,
        decay_score=round(skill.decay_score, 2),
        confidence=skill.confidence,
    )
