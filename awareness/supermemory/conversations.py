"""/v4/conversations."""

import re

from awareness.core import limits
from awareness.core.blocks import without_blocks
from awareness.core.errors import Invalid, TooLarge
from awareness.protocol.fields import Events, Identifier, Input, Object, Text
from awareness.supermemory.base import Call, writing
from awareness.supermemory.shapes import Json
from awareness.supermemory.store.reading import document_id
from awareness.supermemory.store.tags import keep_context
from awareness.supermemory.store.writing import SOURCE, add_turns
from memories.events.recording import NewEvent

_MODEL_LINE = re.compile(r"\A\[model: [^\]\n]{0,200}\]\s*")
# A system prompt is the same in every conversation, and often holds what was recalled.
_KEPT_ROLES = ("user", "assistant", "tool")


class ConversationInput(Input):
    conversationId = Identifier(required=True)
    messages = Events()
    metadata = Object(limits.METADATA_BYTES)
    entityContext = Text(max_length=limits.METADATA_BYTES).or_none()

    def turns(self) -> list[NewEvent]:
        if len(self.messages) > (most := limits.EVENTS_PER_REQUEST):
            raise TooLarge(f"messages: more than {most}. Send only the new ones.")
        said = [_parse_message(message, index) for index, message in enumerate(self.messages)]
        return [
            NewEvent(text, actor=role, event_type="message", source=SOURCE, metadata=self.metadata)
            for role, text in said
            if text and role in _KEPT_ROLES
        ]


@writing
def add(call: Call) -> Json:
    given = call.parse(ConversationInput)
    turns, writer = given.turns(), call.tags().writer()
    keep_context(writer, given.entityContext)
    thread_id = add_turns(writer, given.conversationId, turns)
    return {
        "id": document_id(thread_id) if thread_id else "",
        "conversationId": given.conversationId,
        "status": "done",
    }


def _parse_message(message: object, index: int) -> tuple[str, str]:
    """Its role and its text."""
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
    return message["role"], without_blocks(content).strip()
