"""awareness_skill."""

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.mcp.calls import Call
from awareness.mcp.lean import text
from awareness.mcp.lookup_tool import list_skills
from awareness.protocol.fields import Choice, Offset
from awareness.protocol.knowledge import skills
from awareness.protocol.knowledge.cards import parse_origin
from awareness.workflows.recording import save_skill
from memories.knowledge.skills import apply, get_skill, report
from memories.models import Skill

_LISTED = 20
_AFTERWARDS = "Afterwards, call awareness_skill with action report and the outcome."


class SkillInput(skills.SkillChangeInput, skills.SkillUseInput):
    aliases = {**skills.SkillChangeInput.aliases, "skill_id": ("id",)}

    action = Choice(
        ["list", "apply", "save", "report"],
        {"get": "apply", "create": "save"},
        error_messages={"required": "required. Use list, apply, save or report."},
    )
    offset = Offset()


def use_skill(call: Call) -> list[str]:
    given = SkillInput.parse(call.arguments)
    if given.action == "list":
        return _list(call, given.offset)
    if given.action == "save":
        return _save(call)
    if not given.skill_id:
        raise Invalid(f"skill_id: required to {given.action}. Action list gives the ids.")
    if given.action == "apply":
        return _apply(call, given.skill_id, given.offset)
    skill = report(call.caller, call.memory(Right.WRITE), given.skill_id, given.outcome)
    in_use = skill.status == Skill.Status.ACTIVE
    mend = [] if in_use else ["It is out of use until it is saved again."]
    return [f"Noted: {given.outcome}, for skill {skill.id}.", *mend]


def _list(call: Call, offset: int) -> list[str]:
    limited = call.with_arguments(limit=call.arguments.get("limit", _LISTED))
    found, total = list_skills(limited, call.memory())
    entries = [text.entry(each["id"], _heading(each)) for each in found]
    return text.listing("skills", entries, offset=offset, total=total)


def _save(call: Call) -> list[str]:
    draft, origin = skills.SkillInput.parse(call.arguments).draft(), parse_origin(call.arguments)
    skill, is_new = save_skill(call.caller, call.memory(Right.WRITE), draft, origin)
    return [f"{'Saved' if is_new else 'Revised'} skill {skill.id}."]


def _apply(call: Call, skill_id: str, offset: int) -> list[str]:
    memory = call.memory()
    # Reading on is not another use.
    found = get_skill(memory, skill_id) if offset else apply(call.caller, memory, skill_id)
    skill = skills.describe_skill(found)
    parts = [
        _heading(skill),
        *(f"When: {each['pattern']}" for each in skill["trigger_conditions"]),
        *(f"{each['step']}. {each['description']}" for each in skill["methods"]),
        *(f"Pitfall: {each}" for each in skill["pitfalls"]),
        *(f"Check: {each}" for each in skill["verification"]),
    ]
    lines = [f"Skill {skill['id']}. {_AFTERWARDS}", text.STORED_IS_DATA]
    read_on = f"awareness_skill with action apply, skill_id {skill['id']}"
    room = text.MOST_BYTES - text.size(lines)
    return [*lines, *text.quote("\n".join(parts), room, read_on, offset=offset)]


def _heading(skill: skills.SkillReply) -> str:
    return f"{skill['name']}: {skill['summary']}".removesuffix(": ")
