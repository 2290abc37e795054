"""What became of an imported record."""

from enum import StrEnum


class Outcome(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    KNOWN = "known"
    DELETED = "deleted"
    # Of a note whose file is gone.
    RETIRED = "retired"
