"""What the page's script sends."""

from typing import Any

from awareness.archive.uploads.listing import Listed
from awareness.archive.uploads.receiving import MOST_FILES
from awareness.core.errors import Invalid
from awareness.protocol.fields import Count, Events, Flag, Input, Strings

_NAME_CHARS = 1000


class BeginInput(Input):
    # Each is a name, a size, and a time in milliseconds.
    files = Events()
    dry_run = Flag(default=False)

    def listed(self) -> list[Listed]:
        return [*map(_parse_file, self.files)]


class PartInput(Input):
    start = Count(0, 2**53)
    unreadable = Strings(MOST_FILES)

    def unreadable_files(self) -> list[int]:
        return [int(each) for each in self.unreadable if each.isdecimal()]


def _parse_file(given: Any) -> Listed:
    match given:
        case [str(name), int(size), int(time) | float(time)] if size >= 0 and abs(time) < 2**53:
            return Listed(name[:_NAME_CHARS], size, time / 1000)
    raise Invalid("The list of files did not arrive whole. Choose them again.")
