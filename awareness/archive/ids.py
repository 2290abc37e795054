"""An archive's ids, and those that its rows have once they are imported.

One archive can be imported into many memories, so an imported row cannot keep its id. It gets one
that differs by a mask of its memory, and is marked as version 8, so that an export can undo that.
The leading bits stay, and with them the order of the rows.
"""

from uuid import UUID

from awareness.core.ids import digest

_VERSION_BITS = 0xF << 76
_IMPORTED, _MADE_HERE = 8, 7


class Mask:
    def __init__(self, memory_id: UUID) -> None:
        self._bits = int(digest(memory_id, "archive")[:8], 16)

    def inward(self, archived: UUID) -> UUID:
        return self._flipped(archived, _IMPORTED)

    def outward(self, stored: UUID) -> UUID:
        return self._flipped(stored, _MADE_HERE) if stored.version == _IMPORTED else stored

    def _flipped(self, value: UUID, version: int) -> UUID:
        return UUID(int=(value.int ^ self._bits) & ~_VERSION_BITS | version << 76)
