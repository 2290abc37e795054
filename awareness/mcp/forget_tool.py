"""awareness_forget."""

from awareness.accounts.callers import Right
from awareness.core import limits
from awareness.core.errors import Invalid, NotFound
from awareness.mcp.calls import Call, Result
from awareness.protocol.fields import Flag, Identifier, Input, Strings
from awareness.protocol.forgetting import describe_report
from awareness.workflows.forgetting import forget_here_or_personal
from memories.events.filters import EventFilter

_MOST_LISTED = 20
# Any other argument may be meant to narrow the deletion, as ids under a wrong name would be.
_OF_A_WHOLE_SOURCE = {"session_id", "user_id", "dry_run", "memory_id", "agent_role"}


class ForgetInput(Input):
    aliases = {"ids": ("id",)}

    ids = Strings(limits.TAGS * 2, help_text="Ids that a recall or a lookup returned.")
    session_id = Identifier(help_text="In place of ids: this whole conversation.")
    user_id = Identifier(help_text="In place of ids: all of this end user's.")
    dry_run = Flag(default=False, help_text="Say what would happen, and delete nothing.")

    def event_filter(self) -> EventFilter:
        """Beside anything else, even empty ids, a session or a user only says who is asking."""
        if self._raw.keys() - _OF_A_WHOLE_SOURCE:
            return EventFilter(ids=self.ids)
        names = {"session_id": self.session_id, "user_id": self.user_id}
        return EventFilter(matches=[(name, [value]) for name, value in names.items() if value])


def use_forget(call: Call) -> Result:
    memory, given = call.memory(Right.DELETE), ForgetInput.parse(call.arguments)
    if not (chosen := given.event_filter()):
        raise Invalid("ids: required. Give the ids of what to forget.")
    report = forget_here_or_personal(call.caller, memory, chosen, dry_run=given.dry_run)
    if chosen.ids and not report.matched:
        raise NotFound("ids: nothing in this memory has them. It may be forgotten already.")
    done = {"deleted": 0, "dry_run": True} if given.dry_run else {"deleted": report.matched}
    lineage = describe_report(report, _MOST_LISTED)
    return {"status": "ok", "matched": report.matched, **done, **lineage}
