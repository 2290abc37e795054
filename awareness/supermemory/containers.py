"""Settings of a tag and of the organisation. They steer a language model, so none has an effect."""

from typing import Any

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid, NotFound
from awareness.core.redaction import Redactor
from awareness.protocol.events.summaries import timestamp
from awareness.protocol.fields import Input, Text
from awareness.supermemory.base import Call, checked_tag, writing
from awareness.supermemory.inputs import CONTEXT_CHARS
from awareness.supermemory.shapes import Json
from memories import catalog
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Memory

_CONTEXT = "entity_context"


class ContainerInput(Input):
    name = Text()
    entityContext = Text(max_length=CONTEXT_CHARS)


def read_container(call: Call, tag: str) -> Json:
    if not (found := call.readable([checked_tag(tag)])):
        raise NotFound("No such container tag.")
    return _describe(found[0], tag)


@writing
def change_container(call: Call, tag: str) -> Json:
    given, writer = ContainerInput.parse_untyped(call.body), call.writer([checked_tag(tag)])
    memory = keep_context(
        writer, given.get("entityContext", "" if "entityContext" in call.body else None)
    )
    if given.get("name", memory.name) not in (memory.name, ""):
        memory = catalog.update_memory(call.caller, memory.id, name=given["name"])
    return _describe(memory, tag)


def keep_context(writer: KnowledgeWriter, context: str | None) -> Memory:
    """Plugins send the same one again and again, which is no change to record."""
    memory, caller = writer.memory, writer.caller
    if context is None or not caller.may(Right.MANAGE_MEMORIES):
        return memory
    if Redactor().text(context) == memory.config.get(_CONTEXT, ""):
        return memory
    return catalog.update_memory(caller, memory.id, config=memory.config | {_CONTEXT: context})


def read_settings(call: Call) -> Json:
    return {"shouldLLMFilter": False}


def change_settings(call: Call) -> Json:
    """For every key: one plugin sends this at its start, and crashes if it is refused."""
    if not isinstance(call.body, dict):
        raise Invalid("body: must be a JSON object.")
    workspace = str(call.caller.workspace_id)
    known = call.body.keys() & {"shouldLLMFilter", "filterPrompt"}
    return {"orgId": workspace, "orgSlug": workspace, "updated": {x: call.body[x] for x in known}}


def no_connections(call: Call) -> list[Any]:
    return []


def _describe(memory: Memory, tag: str) -> Json:
    return {
        "containerTag": tag,
        "name": memory.name,
        "entityContext": memory.config.get(_CONTEXT) or None,
        "memoryFilesystemPaths": None,
        "profileBuckets": [],
        "updatedAt": timestamp(memory.updated_at),
    }
