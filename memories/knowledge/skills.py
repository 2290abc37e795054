"""Skills: procedures that agents write down, apply, and report on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import digest_id, parse_id
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, mirror
from memories.knowledge.origin import NOBODY, KnowledgeWriter, Origin, lock_for_change
from memories.lineage.contributions import Traced
from memories.models import Card, Kind, Memory, Skill, SkillRevision

OUTCOMES = ("success", "partial", "failed")
ORDERS = ("decay_score", "usage_count", "confidence", "last_used_at", "updated_at", "created_at")
FAILURES_BEFORE_REVIEW = 3
# Of an unused skill. Each use makes it fade more slowly.
HALF_LIFE_DAYS = 30
# Below this a skill is left out of the start-of-session context.
FADED = 0.3
_FLOOR = 0.1


def unnumbered(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A step is the same step under another number."""
    return [{name: value for name, value in step.items() if name != "step"} for step in steps]


_LISTS = ("methods", "trigger_conditions", "pitfalls", "verification", "tags")
TRACED = Traced(
    Skill,
    {"name": "", "summary": "", **{name: [] for name in _LISTS}},
    ("status", "pinned"),
    simplified={"methods": unnumbered},
)


@dataclass(frozen=True)
class SkillDraft:
    """A new skill, or a change to one. What is None stays as it is."""

    name: str | None = None
    summary: str | None = None
    methods: list[dict[str, Any]] | None = None
    trigger_conditions: list[dict[str, Any]] | None = None
    pitfalls: list[str] | None = None
    verification: list[str] | None = None
    tags: list[str] | None = None
    source_card_ids: Sequence[str] | None = None
    pinned: bool | None = None
    status: str | None = None


@dataclass(frozen=True)
class SkillFilter:
    # Or "all".
    status: str
    # One of ORDERS. A search of the active skills gives the best match first.
    sort: str
    query: str = ""
    tag: str = ""
    user_id: str = ""


def all_skills(memory: Memory) -> QuerySet[Skill]:
    return memory.rows(Skill)


def freshest_first(memory: Memory) -> QuerySet[Skill]:
    """Those in use come before the rest, and the pinned before them."""
    return all_skills(memory).order_by("status", "-pinned", "-decay_score", "id")


def get_skill(memory: Memory, skill_id: object) -> Skill:
    if skill := all_skills(memory).filter(id=parse_id(skill_id)).first():
        return skill
    raise NotFound(
        "No such skill in this memory. List the skills to see their ids.",
        plainly="There is no such skill in this memory. It may have been deleted.",
    )


def skills_for(memory: Memory, user_id: str) -> QuerySet[Skill]:
    """One user's skills with those that name nobody; or everyone's."""
    return all_skills(memory).filter(user_id__in=[user_id, ""]) if user_id else all_skills(memory)


def list_skills(
    caller: Caller, memory: Memory, chosen: SkillFilter, *, limit: int, offset: int
) -> tuple[list[Skill], int]:
    tags = [chosen.tag] if chosen.tag else []
    skills = skills_for(memory, chosen.user_id).filter(
        tags__lower__contains=[tag.lower() for tag in tags]
    )
    skills = skills if chosen.status == "all" else skills.filter(status=chosen.status)
    if chosen.query and chosen.status == Skill.Status.ACTIVE:
        among = EventFilter(kinds=[Kind.SKILL])
        found = card_queries.search(caller, memory, skills, chosen.query, among)
        return found[offset : offset + limit], len(found)
    order = F(chosen.sort).desc(nulls_last=True)
    skills = skills.filter(name__icontains=chosen.query).order_by(order, "-id")
    return list(skills[offset : offset + limit]), skills.count()


def source_cards(memory: Memory, skill: Skill) -> list[Card]:
    """Those that still hold."""
    return card_queries.in_order(card_queries.current_cards(memory), skill.source_card_ids)


def growth_stage(skill: Skill) -> str:
    sources = len(skill.source_card_ids)
    if sources >= 5 and skill.usage_count >= 2:
        return "evergreen"
    return "budding" if sources >= 2 or skill.usage_count >= 2 else "seedling"


def upsert(writer: KnowledgeWriter, draft: SkillDraft, origin: Origin) -> tuple[Skill, bool]:
    """A skill of the same name is revised, and keeps its record. True if this one is new."""
    name = writer.memory.redactor().name(draft.name or "")
    named = name_digest(name, writer.memory.user(origin.user_id))
    skill = all_skills(writer.memory).filter(name_digest=named).first()
    if skill is None:
        return _revise(writer, Skill(**writer.stamp(origin)), draft), True
    SkillRevision(**writer.stamp(origin), skill=skill).save()
    sources = [*map(str, skill.source_card_ids), *(draft.source_card_ids or [])]
    revived = replace(draft, status=draft.status or Skill.Status.ACTIVE, source_card_ids=sources)
    before = TRACED.read(skill)
    after = TRACED.read(_revise(writer, skill, revived))
    said = {name: value for name, value in after.items() if getattr(revived, name) is not None}
    TRACED.note(skill, before, said, writer.stamp(origin))
    return skill, False


@transaction.atomic
def edit(
    caller: Caller, memory: Memory, skill_id: object, draft: SkillDraft, origin: Origin = NOBODY
) -> Skill:
    writer, skill = KnowledgeWriter(caller, memory), get_skill(memory, skill_id)
    before = TRACED.read(skill)
    after = TRACED.read(_revise(writer, skill, draft))
    if said := {name: value for name, value in after.items() if value != before[name]}:
        TRACED.note(skill, before, said, writer.stamp(origin), is_edit=True)
    return skill


def _revise(writer: KnowledgeWriter, skill: Skill, draft: SkillDraft) -> Skill:
    memory = writer.memory
    changes = {name: value for name, value in vars(draft).items() if value is not None}
    changes |= {"name": memory.redact_name(draft.name)} if draft.name else {}
    for name, value in memory.redact(changes).items():
        if value != getattr(skill, name):
            skill.note_editor(writer.caller.actor_id, [name])
        setattr(skill, name, value)
    if not (skill.summary or skill.methods):
        raise Invalid(
            "methods: required. List the steps, or give a summary.",
            plainly="List the steps, or give a summary.",
        )
    skill.name_digest = name_digest(skill.name, skill.user_id)
    if all_skills(memory).filter(name_digest=skill.name_digest).exclude(id=skill.id).exists():
        raise Conflict("name: another skill has it.", plainly="Another skill has this name.")
    sources = card_queries.all_cards(memory).filter(id__in=map(parse_id, skill.source_card_ids))
    skill.source_card_ids = list(sources.order_by("id").values_list("id", flat=True))
    if draft.status == Skill.Status.ACTIVE:
        skill.failures_in_a_row, skill.decay_score = 0, 1
    skill.updated_at = skill.decayed_at = timezone.now()
    skill.save()
    if changes.keys() - {"status", "pinned"}:
        writer.charge()
    mirror.show_skill(memory, skill)
    return skill


@transaction.atomic
def apply(caller: Caller, memory: Memory, skill_id: object) -> Skill:
    """A caller who can only read gets the skill, and its use is not counted."""
    if counted := caller.may(Right.WRITE):
        lock_for_change(caller, memory)
    skill = get_skill(memory, skill_id)
    if skill.status != Skill.Status.ACTIVE:
        raise Conflict(f"This skill's status is {skill.status}. Write it again to use it.")
    if counted:
        skill.decay_score = 1
        _used(memory, skill)
    return skill


@transaction.atomic
def report(caller: Caller, memory: Memory, skill_id: object, outcome: str) -> Skill:
    lock_for_change(caller, memory)
    skill = get_skill(memory, skill_id)
    if outcome == "failed":
        skill.failures_in_a_row += 1
        skill.decay_score = max(round(skill.decay_score - 0.2, 3), _FLOOR)
        skill.confidence = max(round(skill.confidence - 0.1, 3), _FLOOR)
    elif outcome == "partial":
        skill.failures_in_a_row, skill.decay_score = 0, 0.7
    else:
        skill.failures_in_a_row, skill.decay_score = 0, 1
        skill.confidence = min(round(skill.confidence + 0.05, 3), 1)
    if skill.failures_in_a_row >= FAILURES_BEFORE_REVIEW and skill.status == Skill.Status.ACTIVE:
        skill.status = Skill.Status.NEEDS_REVIEW
        skill.note_editor(caller.actor_id, ["status"])
    return _used(memory, skill)


def decay(memory: Memory, now: datetime) -> None:
    """From the score that it has, so that time never undoes a failure."""
    fading = list(all_skills(memory).filter(pinned=False, decayed_at__lt=now))
    for skill in fading:
        days = (now - skill.decayed_at).total_seconds() / 86_400
        half_life = HALF_LIFE_DAYS * (1 + math.log1p(skill.usage_count))
        skill.decay_score, skill.decayed_at = skill.decay_score * 0.5 ** (days / half_life), now
    all_skills(memory).bulk_update(fading, ["decay_score", "decayed_at"])


def _used(memory: Memory, skill: Skill) -> Skill:
    skill.usage_count += 1
    skill.last_used_at = skill.decayed_at = timezone.now()
    skill.save()
    mirror.show_skill(memory, skill)
    return skill


def name_digest(name: str, user_id: str) -> UUID:
    return digest_id(name.casefold().split(), user_id)
