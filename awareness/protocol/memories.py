"""A memory's own fields."""

from typing import Any, TypedDict

from awareness.core import limits
from awareness.protocol.fields import Flag, Input, Object, Text

DESCRIPTION_CHARS = 4000


class MemoryFields(TypedDict, total=False):
    name: str
    description: str
    custom_type: str
    config: dict[str, Any]
    redact_secrets: bool


class MemoryChangeInput(Input):
    name = Text(required=False)
    description = Text(max_length=DESCRIPTION_CHARS)
    custom_type = Text()
    config = Object(4 * limits.METADATA_BYTES)
    redact_secrets = Flag(required=False, help_text="Only an owner can turn this off.")

    def changes(self) -> MemoryFields:
        """A description can be emptied, and a name cannot."""
        changes = MemoryFields()
        if self.name:
            changes["name"] = self.name
        if self.sent("description") or self._raw.get("description") == "":
            changes["description"] = self.description
        if self.sent("custom_type"):
            changes["custom_type"] = self.custom_type
        if self.sent("config"):
            changes["config"] = self.config
        if self.sent("redact_secrets"):
            changes["redact_secrets"] = self.redact_secrets
        return changes


class NewMemoryInput(MemoryChangeInput):
    name = Text(required=True)
    external_id = Text(help_text="Your id for it. If it is taken, that memory is returned.")
