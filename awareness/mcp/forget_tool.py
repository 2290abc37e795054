"""awareness_forget."""

from awareness.accounts.callers import Right
from awareness.core import limits
from awareness.core.errors import Invalid, NotFound
from awareness.mcp.calls import Call, Result
from awareness.protocol.fields import Input, Strings
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter


class ForgetInput(Input):
    aliases = {"ids": ("id",)}

    ids = Strings(limits.TAGS * 2, help_text="Ids that a recall or a lookup returned.")


def use_forget(call: Call) -> Result:
    memory = call.memory(Right.DELETE)
    if not (ids := ForgetInput.parse(call.arguments).ids):
        raise Invalid("ids: required. Give the ids of what to forget.")
    if not (deleted := forget(call.caller, memory, EventFilter(ids=ids))):
        raise NotFound("ids: nothing in this memory has them. It may be forgotten already.")
    return {"status": "ok", "deleted": deleted}
