"""awareness_skill."""

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.mcp.calls import Call
from awareness.mcp.lean import text
from awareness.protocol import lookups
from awareness.protocol.fields import Choice, Offset
from awareness.protocol.knowledge import skills
from awareness.protocol.knowledge.cards import parse_origin
from awareness.workflows.recording import save_skill
from memories.knowledge.skills import get_skill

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
    given = SkillInput.parse_untyped(call.arguments)
    if given["action"] == "list":
        return _list(call, given["offset"])
    if given["action"] == "save":
        fields, origin = (
            skills.SkillInput.parse_untyped(call.arguments),
            parse_origin(call.arguments),
        )
        skill, is_new = save_skill(call.caller, call.memory(Right.WRITE), fields, origin)
        return [f"{'Saved' if is_new else 'Revised'} skill {skill.id}."]
    if not (skill_id := given.get("skill_id")):
        raise Invalid(f"skill_id: required to {given['action']}. Action list gives the ids.")
    if given["action"] == "apply":
        return _apply(call, skill_id, given["offset"])
    used = skills.report_use(call.caller, call.memory(Right.WRITE), skill_id, call.arguments)
    mend = [] if used["status"] == "active" else ["It is out of use until it is saved again."]
    return [f"Noted: {used['outcome']}, for skill {used['skill_id']}.", *mend]


def _list(call: Call, offset: int) -> list[str]:
    asked = {"limit": _LISTED, **call.arguments}
    found, total = lookups.list_skills(call.caller, call.memory(), asked)
    entries = [text.entry(each["id"], _heading(each)) for each in found]
    return text.listing("skills", entries, offset=offset, total=total)


def _apply(call: Call, skill_id: str, offset: int) -> list[str]:
    # Reading on is not another use.
    if offset:
        skill = skills.describe_skill(get_skill(call.memory(), skill_id))
    else:
        skill = skills.apply_skill(call.caller, call.memory(), skill_id)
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
