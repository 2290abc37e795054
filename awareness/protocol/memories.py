"""A memory's own fields."""

from awareness.core import limits
from awareness.protocol.fields import Flag, Input, Object, Text

DESCRIPTION_CHARS = 4000


class MemoryChangeInput(Input):
    name = Text(required=False)
    description = Text(max_length=DESCRIPTION_CHARS)
    custom_type = Text()
    config = Object(4 * limits.METADATA_BYTES)
    redact_secrets = Flag(required=False, help_text="Only an owner can turn this off.")


class NewMemoryInput(MemoryChangeInput):
    name = Text(required=True)
    external_id = Text(help_text="Your id for it. If it is taken, that memory is returned.")
