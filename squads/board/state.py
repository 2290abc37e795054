"""Where a board stands. The web server imports this before any model can be."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

# Redis carries the id of each memory whose board has changed.
CHANNEL = "boards"


@dataclass
class BoardState:
    # By the database's clock, which is the only one that leases go by.
    now: datetime
    last_entry: int = 0
    last_ready: int = 0
    totals: Counter[str] = field(default_factory=Counter)
    has_lapsed_lease: bool = False

    @classmethod
    def from_row(cls, row: Any) -> Self:
        now, last_entry, last_ready, totals, lapsed = row
        return cls(now, last_entry, last_ready, Counter(totals), lapsed)
