"""Delete anything by its id, or events by a filter, and take their words out of all the rest."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db import transaction

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Invalid
from awareness.core.ids import parse_id
from awareness.workflows import checkpoints, preferences
from memories import documents, personal
from memories.catalog import audit_use
from memories.events import injections
from memories.events.deletion import erase, remove_events
from memories.events.filters import EventFilter
from memories.knowledge import cards, forgetting_cards, forgetting_graph, forgetting_skills
from memories.lineage import doubts
from memories.lineage.report import Reason, Report
from memories.lineage.sources import Sources
from memories.models import Card, Entity, Memory, Relation, Skill
from memories.models.events import BRIEF_OF
from squads.board import forgetting as tasks
from squads.models import Schedule, Task
from squads.schedules import lineage as schedules

_NAMED_BY_ID = (Card, Skill, Task, Entity, Relation)
_SHARED_BY_USERS = (Task, Entity, Relation)
_BESIDE_CARDS = (Skill, Task, Entity, Relation, Schedule)


def forget(caller: Caller, memory: Memory, chosen: EventFilter, *, dry_run: bool = False) -> int:
    """Return how many things were named or matched, not counting those derived from them."""
    return forget_and_report(caller, memory, chosen, dry_run=dry_run).matched


@transaction.atomic
def forget_here_or_personal(
    caller: Caller, memory: Memory, chosen: EventFilter, *, dry_run: bool = False
) -> Report:
    """A recall shows ids of the caller's personal memory too, so those can be named as well."""
    own_ids = [] if memory.is_personal else preferences.own_among(caller, chosen.ids)
    report = forget_and_report(caller, memory, chosen, dry_run=dry_run)
    if own_ids:
        more = forget_and_report(caller, personal.open_own(caller), chosen, dry_run=dry_run)
        report.matched += more.matched
        report.removed |= more.removed
        report.changed |= more.changed
        report.restored |= more.restored
        report.remaining |= more.remaining
    return report


@transaction.atomic
def forget_and_report(
    caller: Caller,
    memory: Memory,
    chosen: EventFilter,
    *,
    dry_run: bool = False,
    most_doubts: int | None = None,
) -> Report:
    """A dry run does the same to all that was derived, and then takes it back.

    With `most_doubts`, the search for what only may have come from it stops at so many of a kind.
    """
    caller.require(Right.DELETE)
    if not chosen:
        raise Invalid(
            "filter: empty, which would delete everything. "
            "Give ids, session_id, user_id, tags, since, until or metadata_filter."
        )
    memory.lock()
    events = list(chosen.apply(memory).values_list("id", flat=True))
    named = _named_rows(memory, chosen)
    report = Report(matched=len(events) + sum(map(len, named.values())))
    names = _whole_session_or_user(chosen)
    sources = Sources(events, names and _whole_session_or_user(chosen.within(memory)))
    shown = _ids_of_its_user(memory)
    footprint = doubts.footprint_of(memory, sources, _BESIDE_CARDS)

    named_cards = list(memory.rows(Card).filter(id__in=named[Card]))
    sources = replace(sources, events=[*events, *_going_along(memory, events, named_cards)])
    # One user's words are taken out of the rows that they share with others too.
    whole = memory.whole()
    _delete_named(whole, named, named_cards, report)
    forgetting_cards.forget(whole, sources, report)
    forgetting_skills.forget(whole, sources, report)
    forgetting_graph.forget(whole, sources, report)
    schedules.forget(whole, sources, report)
    tasks.forget(caller, whole, named[Task], sources, report)
    report.changed -= report.removed
    for item, reason in doubts.in_doubt(memory, footprint, _BESIDE_CARDS, most_doubts):
        report.remaining.setdefault(item, reason)
    notes = doubts.notes_in_doubt(memory, footprint, sources, most_doubts)
    report.remaining |= dict.fromkeys(notes, Reason.NO_SOURCE)

    is_due = report.matched or report.removed or report.changed or report.restored
    going = _events_going(memory, sources, named, report) if is_due or footprint.spans else []
    report.going_along = set(going).difference(events)

    if dry_run:
        transaction.set_rollback(True)
    else:
        # A conversation may have been told something before it had any turn.
        injections.drop(memory, injections.going_with(memory, events, sources.names))
        if is_due or footprint.spans:
            checkpoints.bar_summaries(memory, sources.events)
            remove_events(memory, going)
            audit_use(caller, "events.delete", memory)
    return report if shown is None else _only_of(report, shown)


def _ids_of_its_user(memory: Memory) -> set[UUID] | None:
    """Of the cards and skills that a bound key may hear of. None for any other caller."""
    if not memory.only_user_id:
        return None
    return {x for model in (Card, Skill) for x in memory.rows(model).values_list("id", flat=True)}


def _only_of(report: Report, ids: set[UUID]) -> Report:
    """Its events are the user's own already."""
    removed, changed, restored, remaining = (
        {item for item in each if item.id in ids or item.type == "event"}
        for each in (report.removed, report.changed, report.restored, report.remaining)
    )
    reasons = {item: report.remaining[item] for item in remaining}
    return Report(report.matched, removed, changed, restored, reasons)


def _named_rows(memory: Memory, chosen: EventFilter) -> dict[Any, list[UUID]]:
    """With further conditions, ids only narrow a choice of events."""
    ids = [parse_id(each) for each in chosen.ids] if chosen == EventFilter(ids=chosen.ids) else []
    rows: dict[Any, Any] = {model: memory.rows(model).filter(id__in=ids) for model in _NAMED_BY_ID}
    if memory.only_user_id:
        rows |= {model: rows[model].none() for model in _SHARED_BY_USERS}
    return {model: list(found.values_list("id", flat=True)) for model, found in rows.items()}


def _whole_session_or_user(chosen: EventFilter) -> dict[str, list[str]]:
    """What was submitted under that name goes too, even if it came with no event."""
    allowed = defaultdict(list)
    for name, values in chosen.matches:
        allowed[name].append(set(map(str, values)))
    if chosen != EventFilter(matches=chosen.matches) or allowed.keys() - {"session_id", "user_id"}:
        return {}
    return {name: sorted(set.intersection(*each)) for name, each in allowed.items()}


def _going_along(memory: Memory, events: Collection[UUID], named: list[Card]) -> list[UUID]:
    """The events' briefs, and the events that are only the text of a named card."""
    names = [f"{BRIEF_OF}{each}" for each in events]
    briefs = EventFilter().apply(memory).exclude(external_id="").filter(external_id__in=names)
    found = (briefs, documents.spoken_for_by(memory, named))
    return [each for rows in found for each in rows.values_list("id", flat=True)]


def _delete_named(
    memory: Memory, named: dict[Any, list[UUID]], named_cards: list[Card], report: Report
) -> None:
    """But for tasks, which go under the board's lock."""
    cards.delete_cards(memory, named_cards)
    forgetting_skills.delete_skills(memory, named[Skill])
    erase(memory, Relation, named[Relation])
    report.note_removed("relation", forgetting_graph.delete_entities(memory, named[Entity]))


def _events_going(
    memory: Memory, sources: Sources, named: dict[Any, list[UUID]], report: Report
) -> list[UUID]:
    """With the checkpoints and summaries that may quote them, or anything that has changed."""
    quoted = [*named[Card], *named[Task], *(item.id for item in report.removed | report.changed)]
    return [*sources.events, *checkpoints.drawn_from(memory, sources.events, quoted)]
