"""/v4/conversations."""

import re
from typing import Any

from awareness.core import limits
from awareness.core.blocks import without_blocks
from awareness.core.errors import Invalid, TooLarge
from awareness.protocol.fields import Events, Input, Object, Text
from awareness.supermemory.base import Call, writing
from awareness.supermemory.containers import keep_context
from awareness.supermemory.inputs import SOURCE
from awareness.supermemory.shapes import Json, document_id
from awareness.workflows.documents import add_turns
from memories.events.recording import NewEvent

_MODEL_LINE = re.compile(r"\A\[model: [^\]\n]{0,200}\]\s*")
# A system prompt is the same in every conversation, and often holds what was recalled.
_KEPT_ROLES = ("user", "assistant", "tool")


class ConversationInput(Input):
    conversationId = Text(required=True)
    messages = Events()
    metadata = Object(limits.METADATA_BYTES)
    entityContext = Text(max_length=limits.METADATA_BYTES)


@writing
def add(call: Call) -> Json:
    given = ConversationInput.parse_untyped(call.body)
    messages, name = given.get("messages", []), given["conversationId"]
    if len(messages) > limits.EVENTS_PER_REQUEST:
        raise TooLarge(f"messages: more than {limits.EVENTS_PER_REQUEST}. Send only the new ones.")
    labels = {"event_type": "message", "source": SOURCE, "metadata": given.get("metadata", {})}
    turns = [
        NewEvent(text, actor=message["role"], **labels)
        for index, message in enumerate(messages)
        if (text := _text(message, index)) and message["role"] in _KEPT_ROLES
    ]
    writer = call.writer()
    keep_context(writer, given.get("entityContext"))
    thread_id = add_turns(writer, name, turns)
    return {
        "id": document_id(thread_id) if thread_id else "",
        "conversationId": name,
        "status": "done",
    }


def _text(message: Any, index: int) -> str:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise Invalid(f"messages[{index}]: must be an object with a role and content.")
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = (each.get("text") if isinstance(each, dict) else each for each in content)
        content = "\n".join(each for each in parts if isinstance(each, str))
    if not isinstance(content, str):
        raise Invalid(f"messages[{index}].content: must be a string or a list of parts.")
    if len(content.encode()) > limits.CONTENT_BYTES:
        raise TooLarge(f"messages[{index}].content: over 1 MiB. Add it as a document.")
    if message["role"] == "assistant":
        content = _MODEL_LINE.sub("", content)
    return without_blocks(content).strip()
