"""Skills."""

from typing import Any

from django.http import HttpResponse

from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import digest
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.card_forms import UNCHANGED
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.skills import SkillChangeInput
from awareness.workflows.forgetting import forget
from billing import quotas
from memories.events.filters import EventFilter
from memories.knowledge import skills
from memories.knowledge.origin import lock_for_change
from memories.models import Skill

_SKILLS_SHOWN = 25
# The fields that have an item on each line, each with the skill's list and the key of the text.
_LISTS = {
    "lines": ("methods", "description"),
    "triggers": ("trigger_conditions", "pattern"),
    "pitfalls": ("pitfalls", ""),
    "verification": ("verification", ""),
}


@memory_page
def skill_list(visit: MemoryVisit) -> HttpResponse:
    every = skills.freshest_first(visit.memory)
    if part := visit.query.get("query", "").strip():
        every = every.filter(name__icontains=part)
    return visit.render(
        "knowledge/skills", skills=visit.paged(every, size=_SKILLS_SHOWN), faded=skills.FADED
    )


@memory_page
def one_skill(visit: MemoryVisit, skill_id: str) -> HttpResponse:
    caller, memory, form = visit.caller, visit.memory, visit.form
    if visit.posted:
        lock_for_change(caller, memory)
    skill = skills.get_skill(memory, skill_id)
    if not visit.posted:
        return visit.render(
            "knowledge/skill",
            skill=skill,
            state=_state(skill),
            values=_fields(skill),
            editor=authors.editor_of(visit.memory, skill),
            sources=skills.source_cards(memory, skill),
            faded=skills.FADED,
        )
    authors.expect(visit, skill, _state(skill))
    if "delete" in form:
        forget(caller, memory, EventFilter(ids=[skill_id]))
        return visit.done("The skill is deleted.", "skills")
    revision = digest(skill.name, skill.summary, skill.methods)
    if form.get("revision", revision) != revision:
        raise Conflict("This skill has changed since you opened it. Reload, and edit it again.")
    buttons = {name: form[name] for name in ("pinned", "status") if name in form}
    if not (body := _edits(visit, skill) | buttons):
        return visit.done(UNCHANGED, "skill", skill_id)
    saved = skills.edit(caller, memory, skill_id, SkillChangeInput.parse(body).draft())
    notice = quotas.grace_notice(caller.workspace_id)
    message = f"{_what_happened(skill, saved)} {notice}".strip()
    return visit.done(message, "skill", skill_id, warns=bool(notice))


def _state(skill: Skill) -> dict[str, object]:
    return {"text": digest(_fields(skill)), "standing": skill.status, "pin": skill.pinned}


def _fields(skill: Skill) -> dict[str, str]:
    lists = {field: "\n".join(line for line, _ in _by_line(skill, field)) for field in _LISTS}
    return {"name": skill.name, "summary": skill.summary, **lists}


def _by_line(skill: Skill, field: str) -> list[tuple[str, Any]]:
    name, key = _LISTS[field]
    return [(" ".join((x[key] if key else x).splitlines()), x) for x in getattr(skill, name)]


def _edits(visit: MemoryVisit, skill: Skill) -> dict[str, Any]:
    changes = authors.changes(visit, skill, _fields(skill))
    if not changes.get("name", skill.name).strip():
        raise Invalid("name: required.")
    body: dict[str, Any] = {x: y or " " for x, y in changes.items() if x not in _LISTS}
    for field in changes.keys() & _LISTS:
        # An item that was left alone keeps its hint and its line breaks.
        items = dict(_by_line(skill, field))
        # Redacted first, since a secret or a private span can run over several lines.
        lines = visit.memory.redact(changes[field]).splitlines()
        body[_LISTS[field][0]] = [items.get(line, line) for line in lines]
    return body


def _what_happened(before: Skill, skill: Skill) -> str:
    in_use = skill.status == Skill.Status.ACTIVE
    if skill.status != before.status:
        return "It is back in use." if in_use else "It is out of use, and agents no longer see it."
    if skill.pinned != before.pinned:
        opening = "Pinned, so it does not fade." if skill.pinned else "Unpinned."
    else:
        opening = UNCHANGED if _fields(skill) == _fields(before) else "Saved."
    return opening if in_use else f"{opening} Agents do not see it until it is put back in use."
