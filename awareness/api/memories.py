"""Memories, and the wizard that setup tools call before they make one."""

from typing import Any, TypedDict

from rest_framework.request import Request
from rest_framework.response import Response

from awareness.accounts.bound_keys import by_user
from awareness.api.base import DeletedReply, Endpoint
from awareness.api.reference import documented
from awareness.core.timestamps import timestamp
from awareness.protocol.fields import Count, Events, Input, Offset
from awareness.protocol.memories import DESCRIPTION_CHARS, MemoryChangeInput, NewMemoryInput
from memories import catalog
from memories.models import Memory
from memories.search.progress import index_progress

_NAME_WORDS = 6


class MemoryPageInput(Input):
    skip = Offset()
    limit = Count(1, 1000, default=100)


class WizardInput(Input):
    messages = Events(help_text="The last user message describes the memory.")


class MemoryReply(TypedDict):
    id: str
    name: str
    description: str
    custom_type: str
    config: dict[str, Any]
    external_id: str | None
    redact_secrets: bool
    created_at: str
    updated_at: str


class IndexReply(TypedDict):
    passages: int
    pending: int


class MemoryDetailReply(MemoryReply):
    index: IndexReply
    index_settled: bool


class Plan(TypedDict):
    name: str
    create_payload: dict[str, str]


class WizardReply(TypedDict):
    plan: Plan


def describe(memory: Memory) -> MemoryReply:
    """A bound key is not shown the settings, whose text may be about any user."""
    return MemoryReply(
        id=str(memory.id),
        name=memory.name,
        description="" if memory.only_user_id else memory.description,
        custom_type=memory.custom_type,
        config={} if memory.only_user_id else memory.config,
        external_id=memory.external_id or None,
        redact_secrets=memory.redact_secrets,
        created_at=timestamp(memory.created_at),
        updated_at=timestamp(memory.updated_at),
    )


class Memories(Endpoint):
    @documented(
        "List memories, the key's own first",
        reply=list[MemoryReply],
        parameters=[MemoryPageInput],
        operation_id="memories_list",
    )
    @by_user
    def get(self, request: Request) -> Response:
        page = self.query(MemoryPageInput)
        memories = catalog.list_memories(self.caller)[page.skip : page.skip + page.limit]
        return Response([describe(memory) for memory in memories])

    @documented("Create a memory", request=NewMemoryInput, reply=MemoryReply, statuses=[201])
    def post(self, request: Request) -> Response:
        given = NewMemoryInput.parse(self.body())
        memory = catalog.create_memory(
            self.caller, external_id=given.external_id, **given.changes()
        )
        return Response(describe(memory), status=201)


class OneMemory(Endpoint):
    @documented("Read a memory, and how much of it awaits a vector", reply=MemoryDetailReply)
    @by_user
    def get(self, request: Request, memory_id: str) -> Response:
        memory = self.memory()
        progress = index_progress(memory)
        index = IndexReply(passages=progress.passages, pending=progress.pending)
        return Response({**describe(memory), "index": index, "index_settled": progress.settled})

    @documented("Change a memory", request=MemoryChangeInput, reply=MemoryReply)
    def patch(self, request: Request, memory_id: str) -> Response:
        changes = MemoryChangeInput.parse(self.body()).changes()
        return Response(describe(catalog.update_memory(self.caller, self.memory_id, **changes)))

    @documented("Delete a memory and all that it holds", reply=DeletedReply)
    def delete(self, request: Request, memory_id: str) -> Response:
        # Not by `local`, which is too easy a way to lose a whole project's memory.
        catalog.delete_memory(self.caller, memory_id)
        return Response(DeletedReply(id=memory_id, deleted=True))


class Wizard(Endpoint):
    @documented("Propose a memory from a description", request=WizardInput, reply=WizardReply)
    def post(self, request: Request) -> Response:
        said = [
            str(message.get("content") or "")
            for message in WizardInput.parse(self.body()).messages
            if isinstance(message, dict) and message.get("role", "user") == "user"
        ]
        description = "".join(said[-1:])[:DESCRIPTION_CHARS].strip()
        name = " ".join(description.split()[:_NAME_WORDS])[:80].rstrip(".,;:") or "New memory"
        payload = {"name": name, "description": description, "custom_type": "universal"}
        return Response(WizardReply(plan=Plan(name=name, create_payload=payload)))
