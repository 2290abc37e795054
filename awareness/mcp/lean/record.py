"""awareness_record: a note or a card. It deletes nothing, so hosts need not ask first."""

from awareness.accounts.callers import Right
from awareness.core import limits
from awareness.core.errors import Invalid
from awareness.mcp.calls import Call, PersonalInput
from awareness.mcp.lean import card, text
from awareness.mcp.record_tool import save_preference
from awareness.protocol.events.new_events import EventInput
from awareness.protocol.events.writes import parse_write
from awareness.protocol.fields import Identifier, Text
from awareness.protocol.knowledge.cards import CardInput
from awareness.protocol.knowledge.saving import describe_saved
from awareness.workflows import curation
from awareness.workflows.writing import write

# What the full tool takes and this one does not. Ignoring it would lose it.
_ELSEWHERE = {
    **dict.fromkeys(("items", "events", "steps"), "Save one content in each call."),
    "insights": "Give a category to save a card, or use awareness_skill or awareness_task.",
    **dict.fromkeys(("key", "supersedes"), "Replace a card with awareness_card."),
    "task_id": "Change a task with awareness_task.",
}


class RecordInput(EventInput, PersonalInput):
    content = Text(required=True, max_length=limits.CONTENT_BYTES)
    category = Text()
    key = Identifier()
    # `awareness mcp` turns it into citations.
    cite = Text()


def use_record(call: Call) -> list[str]:
    for name in _ELSEWHERE:
        # A preference's key gives it a new version, and keeps the earlier one.
        if call.arguments.get(name) and not (name == "key" and call.is_personal):
            raise _not_taken(name)
    # Or a repeat of a pinned card's words could take its pin away.
    call = call.with_arguments(pinned=call.arguments.get("pinned") or None)
    if call.is_personal:
        return card.saved_lines(save_preference(call), "personal preference")
    return _save_card(call) if RecordInput.parse(call.arguments).sent("category") else _note(call)


def _not_taken(name: str) -> Invalid:
    return Invalid(f"{name}: not taken here, so nothing was saved. {_ELSEWHERE[name]}")


def _save_card(call: Call) -> list[str]:
    memory, given = call.memory(Right.WRITE), CardInput.parse(call.arguments)
    saved = curation.save(call.caller, memory, given.draft(), given.origin())
    return card.saved_lines(describe_saved(saved, given.notices))


def _note(call: Call) -> list[str]:
    parsed = parse_write(call.arguments)
    if parsed.envelopes.arrived:
        # They came as the content.
        raise _not_taken("insights")
    reply = parsed.reply(write(call.caller, parsed.write, idempotency_key=call.idempotency_key))
    if reply["written"]:
        said = f"Saved note {reply['id']}."
    elif reply["duplicates"]:
        said = f"It was saved before, as note {reply['id']}."
    elif reply["accepted"]:
        said = "Nothing was saved."
    else:
        raise Invalid("content: it has no text of its own, so nothing was saved.")
    return [said, *text.remarks(reply)]
