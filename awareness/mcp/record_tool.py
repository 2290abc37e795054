"""awareness_record: events and insights, a move of a task, or a personal preference."""

from dataclasses import replace
from typing import Any

from awareness.accounts.bound_keys import require_unbound
from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.mcp.calls import Call, PersonalInput, Result
from awareness.mcp.task_tool import update_task
from awareness.protocol.board.moves import MoveInput
from awareness.protocol.events.new_events import WriteInput
from awareness.protocol.events.writes import parse_write
from awareness.protocol.fields import Identifier, Text
from awareness.protocol.knowledge.cards import CardInput
from awareness.protocol.knowledge.saving import describe_saved
from awareness.workflows import curation
from awareness.workflows.rules import PREFERENCE
from awareness.workflows.writing import write
from billing.quotas import OverLimit

_MOVE_FIELDS = {*MoveInput.fields, "visibility"}
_NOT_A_PREFERENCE = ("items", "events", "steps", "insights", "task_id")


class RecordInput(WriteInput, PersonalInput):
    key = Identifier(help_text="With personal: replaces the preference that has this key.")
    topic = Text(help_text="Makes it a journal entry on this topic.")


def use_record(call: Call) -> Result:
    if call.is_personal:
        return save_preference(call)
    arguments = call.arguments
    writing = any(arguments.get(name) for name in ("content", "items", "insights"))
    moving = arguments.get("task_id") and (arguments.get("status") or not writing)
    moving = moving or arguments.get("action") == "update_task"
    if moving:
        require_unbound(call.caller, "the task board")
    # The title and the other such fields are the event's here, and edit no task.
    move = {name: arguments[name] for name in arguments.keys() & _MOVE_FIELDS}
    reply: dict[str, Any] = {}
    # First, since a write can be sent again, but a claim's token is given only once.
    if writing or not moving:
        try:
            parsed = parse_write(arguments)
            written = write(call.caller, parsed.write, idempotency_key=call.idempotency_key)
            reply |= parsed.reply(written)
            reply |= {"count": reply["accepted"]} if arguments.get("items") else {}
        except OverLimit as refusal:
            if not moving:
                raise
            reply["notice"] = f"Nothing but the task's change was stored. {refusal.message}"
    if moving:
        memory = call.memory(Right.WRITE)
        reply |= update_task(call, memory, arguments.get("task_id"), move)
        if reply["status"] != "conflict":
            reply |= {"status": "ok", "task_id": reply["id"], "new_status": reply["status"]}
    return reply


def save_preference(call: Call) -> Result:
    if name := next(filter(call.arguments.get, _NOT_A_PREFERENCE), None):
        raise Invalid(f"{name}: not taken with personal. Save one content in each call.")
    memory, given = call.memory(Right.WRITE), CardInput.parse(call.arguments)
    draft = given.draft()
    saved = curation.save(
        call.caller, memory, replace(draft, category=draft.category or PREFERENCE)
    )
    return {**describe_saved(saved, given.notices), "memory": "personal"}
