"""awareness_record with `personal`, in the full tools and the lean ones."""

from dataclasses import replace

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.mcp.calls import Call, Result
from awareness.protocol.knowledge.cards import CardInput
from awareness.protocol.knowledge.saving import describe_saved
from awareness.workflows import curation
from awareness.workflows.rules import PREFERENCE

_NOT_A_PREFERENCE = ("items", "events", "steps", "insights", "task_id")


def save_preference(call: Call) -> Result:
    if name := next(filter(call.arguments.get, _NOT_A_PREFERENCE), None):
        raise Invalid(f"{name}: not taken with personal. Save one content in each call.")
    memory, given = call.memory(Right.WRITE), CardInput.parse(call.arguments)
    draft = given.draft()
    saved = curation.save(
        call.caller, memory, replace(draft, category=draft.category or PREFERENCE)
    )
    return {**describe_saved(saved, given.notices), "memory": "personal"}
