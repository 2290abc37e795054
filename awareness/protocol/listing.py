"""What every list takes."""

from awareness.protocol.fields import Count, Input, Offset


class ListInput(Input):
    aliases = {"query": ("search",), "level": ("severity",)}

    limit = Count(1, 500, default=50)
    offset = Offset()

    @property
    def window(self) -> slice:
        return slice(self.offset, self.offset + self.limit)
