"""A container tag is a memory, named by its external id or by its id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Forbidden, Invalid, NotFound
from awareness.core.redaction import Redactor
from awareness.core.tenancy import Row
from memories import catalog
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Event, Kind, Memory

DEFAULT_TAG = "sm_project_default"
TAG = re.compile(r"[A-Za-z0-9_:.-]{1,100}")
# The key of a tag's entityContext in its memory's config.
CONTEXT = "entity_context"


@dataclass(frozen=True)
class Tags:
    """The tags that a caller has named. With none, most operations take the default tag."""

    caller: Caller
    names: Sequence[str] = ()
    # Whether even an id must lie under them, as it must in a namespace.
    confined: bool = False

    def memories(self) -> list[Memory]:
        """A tag that is unknown, or outside the key's reach, is simply not among them."""
        return catalog.find_by_name(self.caller, self._or_default)

    def existing(self) -> Memory:
        if not (found := self.memories()):
            raise NotFound("No such container tag or namespace.")
        return found[0]

    def memories_or_all(self) -> list[Memory]:
        return self.memories() if self.names else list(catalog.list_memories(self.caller))

    def rows(self, model: type[Row]) -> QuerySet[Row]:
        """To be narrowed to some memories. For a bound key, they are only its user's."""
        return catalog.rows_within_reach(self.caller, model)

    def reachable_events(self) -> QuerySet[Event]:
        """Of every memory that the key reaches, unless it is confined to the tags."""
        memories = self.memories() if self.confined else catalog.list_memories(self.caller)
        return self.rows(Event).filter(memory__in=memories, kind=Kind.EVENT)

    def writer(self) -> KnowledgeWriter:
        """The memory is made if need be, in the write's own transaction."""
        caller = self.caller
        caller.require(Right.WRITE)
        tag, *others = self._or_default
        if others:
            raise Invalid("containerTags: a write takes one tag, since tags never share data.")
        if found := self.memories():
            return KnowledgeWriter(caller, found[0])
        if caller.only_memory_id:
            own = tag_of(catalog.access_memory(caller, None))
            raise Forbidden(
                f"This key is limited to one memory, so it cannot write to the tag {tag}. Set "
                f'"containerTag" and "projectContainerTag" to "{own}" in supermemory.json.'
            )
        # A first write is the dialect's only way to make a tag, so a bound key's makes one too.
        made = catalog.create_memory(replace(caller, only_user_id=""), name=tag, external_id=tag)
        made.only_user_id = caller.only_user_id
        return KnowledgeWriter(caller, made)

    @property
    def _or_default(self) -> Sequence[str]:
        return self.names or [str(self.caller.only_memory_id or DEFAULT_TAG)]


def tag_of(memory: Memory) -> str:
    return memory.external_id if TAG.fullmatch(memory.external_id) else str(memory.id)


def configure(tags: Tags, *, name: str, context: str | None) -> Memory:
    memory = keep_context(tags.writer(), context)
    if name in (memory.name, ""):
        return memory
    return catalog.update_memory(tags.caller, memory.id, name=name)


def keep_context(writer: KnowledgeWriter, context: str | None) -> Memory:
    """Plugins send the same one again and again, which is no change to record."""
    memory, caller = writer.memory, writer.caller
    if context is None or not caller.may(Right.MANAGE_MEMORIES):
        return memory
    if Redactor().text(context) == memory.config.get(CONTEXT, ""):
        return memory
    return catalog.update_memory(caller, memory.id, config=memory.config | {CONTEXT: context})
