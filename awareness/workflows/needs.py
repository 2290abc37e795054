"""All that waits for a person in a memory, as one list: tasks first, then doubts about cards."""

from django.db.models import QuerySet

from awareness.workflows import browsing
from memories.models import Memory, Review
from squads.board import queries
from squads.models import Task

MOST_COUNTED = 99
# Duplicates and old cards mislead no agent, so they wait in the review list.
_PRESSING = (Review.Reason.CONTRADICTION, Review.Reason.CITATION)


def needs_of(memory: Memory, limit: int, offset: int) -> list[Task | Review]:
    tasks = queries.needing_a_person(memory)
    found: list[Task | Review] = [*tasks.defer("context", "handoff")[offset : offset + limit]]
    if room := limit - len(found):
        skipped = 0 if found or not offset else offset - tasks.values("id")[:offset].count()
        found += _doubts(memory)[skipped : skipped + room]
    return found


def needs_you_count(memory: Memory) -> str:
    """Such as "7" or "99+". Empty if nothing waits."""
    count = queries.needing_a_person(memory).values("id")[: MOST_COUNTED + 1].count()
    if count <= MOST_COUNTED:
        count += _doubts(memory).order_by().values("id")[: MOST_COUNTED + 1].count()
    return f"{MOST_COUNTED}+" if count > MOST_COUNTED else str(count or "")


def _doubts(memory: Memory) -> QuerySet[Review]:
    return browsing.reviews_with_cards(memory).filter(reason__in=_PRESSING)
