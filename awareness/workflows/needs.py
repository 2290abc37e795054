"""All that waits for a person in a memory, as one list: tasks first, then doubts about cards."""

from dataclasses import dataclass

from django.db.models import QuerySet

from awareness.workflows import browsing
from memories.models import Memory, Review
from squads.board import queries
from squads.models import Task

MOST_COUNTED = 99
# Duplicates and old cards mislead no agent, so they wait in the review list.
_PRESSING = (Review.Reason.CONTRADICTION, Review.Reason.CITATION)


@dataclass(frozen=True)
class NeedsYou:
    """A slice of it reads no further than its end."""

    memory: Memory

    def __getitem__(self, part: slice) -> list[Task | Review]:
        queries.settle(self.memory)
        start, tasks = part.start or 0, queries.needing_a_person(self.memory)
        found: list[Task | Review] = [*tasks.defer("context", "handoff")[start : part.stop]]
        if room := part.stop - start - len(found):
            skipped = 0 if found else start - tasks[:start].count()
            found += _doubts(self.memory)[skipped : skipped + room]
        return found


def needs_you_count(memory: Memory) -> str:
    """Such as "7" or "99+". Empty if nothing waits."""
    count = queries.needing_a_person(memory).values("id")[: MOST_COUNTED + 1].count()
    if count <= MOST_COUNTED:
        count += _doubts(memory).order_by().values("id")[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")


def _doubts(memory: Memory) -> QuerySet[Review]:
    return browsing.reviews_with_cards(memory).filter(reason__in=_PRESSING)
