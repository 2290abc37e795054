"""Settings of a tag and of the organisation. They steer a language model, so none has an effect."""

from awareness.core.errors import Invalid
from awareness.core.timestamps import timestamp
from awareness.protocol.fields import Input, Text
from awareness.supermemory.base import Call, writing
from awareness.supermemory.inputs import checked_tag
from awareness.supermemory.shapes import Json
from awareness.supermemory.store.tags import CONTEXT, Tags, configure
from memories.models import Memory

CONTEXT_CHARS = 1500


class ContainerInput(Input):
    name = Text()
    entityContext = Text(max_length=CONTEXT_CHARS)

    def context(self) -> str | None:
        """Here an empty one or a null takes the stored one away."""
        return self.entityContext if "entityContext" in self._raw else None


def read_container(call: Call, tag: str) -> Json:
    return _describe(Tags(call.caller, [checked_tag(tag)]).existing(), tag)


@writing
def change_container(call: Call, tag: str) -> Json:
    given, tags = call.parse(ContainerInput), Tags(call.caller, [checked_tag(tag)])
    return _describe(configure(tags, name=given.name, context=given.context()), tag)


def read_settings(call: Call) -> Json:
    return {"shouldLLMFilter": False}


def change_settings(call: Call) -> Json:
    """For every key: one plugin sends this at its start, and crashes if it is refused."""
    if not isinstance(call.body, dict):
        raise Invalid("body: must be a JSON object.")
    workspace = str(call.caller.workspace_id)
    known = call.body.keys() & {"shouldLLMFilter", "filterPrompt"}
    return {"orgId": workspace, "orgSlug": workspace, "updated": {x: call.body[x] for x in known}}


def no_connections(call: Call) -> list[Json]:
    return []


def _describe(memory: Memory, tag: str) -> Json:
    return {
        "containerTag": tag,
        "name": memory.name,
        "entityContext": memory.config.get(CONTEXT) or None,
        "memoryFilesystemPaths": None,
        "profileBuckets": [],
        "updatedAt": timestamp(memory.updated_at),
    }
