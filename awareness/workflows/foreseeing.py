"""Work out what a deletion would take and leave, and carry it out only if that still holds."""

from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Max, Sum

from awareness.accounts.callers import Caller
from awareness.core.ids import digest, parse_id
from awareness.workflows.forgetting import forget_and_report
from memories.events.filters import EventFilter
from memories.knowledge import outdating
from memories.lineage.report import DOUBTS, Report
from memories.models import Card, Memory, Skill


@dataclass(frozen=True)
class Foreseen:
    report: Report
    # The events from which a named card was drawn, and which stay.
    sources: Collection[UUID]
    # It differs if the deletion would now do anything else, or take other words.
    fingerprint: str


@transaction.atomic
def foresee(
    caller: Caller, memory: Memory, chosen: EventFilter, most_doubts: int | None
) -> Foreseen:
    report = forget_and_report(caller, memory, chosen, dry_run=True, most_doubts=most_doubts)
    named = [*map(parse_id, chosen.ids)]
    sources = set(outdating.events_of(memory, named)) - report.going_along if named else set()
    touched = [*named, *(each.id for each in report.removed | report.changed)]
    state = (
        chosen.apply(memory).aggregate(Count("id"), Sum("size"), Max("recorded_at")),
        sorted(memory.rows(Card).filter(id__in=touched).values_list("id", "version")),
        sorted(memory.rows(Skill).filter(id__in=touched).values_list("id", "updated_at")),
        [sorted(x) for x in (report.removed, report.changed, report.restored, report.going_along)],
        # Any note that an agent saves meanwhile is one more doubt, and changes nothing.
        sorted(each for each in report.remaining.items() if each[1] not in DOUBTS),
    )
    return Foreseen(report, sources, digest(report.matched, *state)[:32])


@transaction.atomic
def forget_as_foreseen(
    caller: Caller, memory: Memory, chosen: EventFilter, fingerprint: str
) -> Report | None:
    """None, with nothing deleted, if it would no longer do what was foreseen."""
    memory.lock()
    if foresee(caller, memory, chosen, most_doubts=1).fingerprint != fingerprint:
        return None
    return forget_and_report(caller, memory, chosen)
