"""What every list takes."""

from awareness.protocol.fields import Count, Identifier, Input, Offset


class ForUserInput(Input):
    user_id = Identifier(help_text="Only what is this end user's, or nobody's.")


class ListInput(Input):
    aliases = {"query": ("search",), "level": ("severity",)}

    limit = Count(1, 500, default=50)
    offset = Offset()

    @property
    def window(self) -> slice:
        return slice(self.offset, self.offset + self.limit)
