"""Save, read and delete schedules."""

from datetime import datetime
from itertools import chain, count
from typing import NamedTuple, TypedDict
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from awareness.accounts.callers import Caller, Right
from awareness.core import limits
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import digest_id, parse_id
from memories.events.deletion import bury, erase, is_buried
from memories.knowledge.origin import NOBODY, KnowledgeWriter, Origin, lock_for_change
from memories.lineage.contributions import Traced
from memories.models import Memory
from squads.models import Run, Schedule
from squads.schedules import timing
from squads.schedules.outcomes import with_outcomes

MOST_SCHEDULES = 200
# Not its times: a deletion must never set a schedule going.
TRACED = Traced(Schedule, {"name": "", "title": "", "detail": ""}, is_personal=False)
# These steer no agent, so whoever changes only them does not become the author of its tasks.
_TUNING = {"priority", "timeout_seconds", "paused"}


class Changes(TypedDict, total=False):
    """What is left out stays as it is."""

    title: str
    detail: str
    priority: int
    timeout_seconds: int
    cron: str
    # With no zone, it is in the schedule's.
    run_at: datetime
    timezone: str
    paused: bool


class WantedSchedule(NamedTuple):
    name: str
    changes: Changes
    # What it starts from, if it is new.
    defaults: Changes
    origin: Origin = NOBODY


def all_schedules(memory: Memory) -> QuerySet[Schedule]:
    return memory.rows(Schedule).order_by("name")


def with_last_outcomes(memory: Memory) -> QuerySet[Schedule]:
    """Every schedule, each with the `last_outcome` of its runs."""
    runs = memory.rows(Run).filter(schedule=OuterRef("id")).order_by("-due_at")
    last = with_outcomes(memory, runs).values("outcome_now")[:1]
    return all_schedules(memory).annotate(last_outcome=Subquery(last))


def get_schedule(memory: Memory, id_or_name: str) -> Schedule:
    named = Q(id=parse_id(id_or_name)) | Q(name__in=[id_or_name, stored_name(memory, id_or_name)])
    if schedule := all_schedules(memory).filter(named).first():
        return schedule
    raise NotFound(
        "No such schedule in this memory. List the schedules to see their names.",
        plainly="There is no such schedule in this memory. It may have been deleted.",
    )


def runs_of(schedule: Schedule) -> QuerySet[Run]:
    """The latest first."""
    runs = schedule.home.rows(Run).filter(schedule_id=schedule.id)
    return runs.order_by("-due_at")


def current_runs(schedule: Schedule) -> QuerySet[Run]:
    """The latest first, each with what has become of its task by now."""
    runs: QuerySet[Run] = with_outcomes(schedule.home, runs_of(schedule))
    return runs


def stored_name(memory: Memory, name: str) -> str:
    """A title may stand in for it, and hold a secret."""
    return memory.redactor().name(name)[: limits.LABEL_CHARS]


@transaction.atomic
def save(caller: Caller, memory: Memory, wanted: WantedSchedule, id_or_name: str = "") -> Schedule:
    """Change the one that `id_or_name` names or that has the wanted name, or else create it."""
    writer = KnowledgeWriter(caller, memory)
    if id_or_name:
        return _change(writer, get_schedule(memory, id_or_name), wanted, is_edit=True)
    if not wanted.name:
        raise Invalid(
            "title: required, unless routine names a ready-made schedule.",
            plainly="Give it a title.",
        )
    name = stored_name(memory, wanted.name)
    if schedule := all_schedules(memory).filter(name=name).first():
        return _change(writer, schedule, wanted, is_edit=False)
    schedule = Schedule(**writer.stamp(wanted.origin), name=name, **wanted.defaults)
    return apply(writer, schedule, wanted.changes)


@transaction.atomic
def create(caller: Caller, memory: Memory, wanted: WantedSchedule) -> Schedule:
    """Unlike `save`, it never changes one that is there."""
    lock_for_change(caller, memory)
    title = memory.redactor().text((wanted.defaults | wanted.changes).get("title", ""))
    titles = dict(all_schedules(memory).values_list("name", "title"))
    if title.casefold() in map(str.casefold, titles.values()):
        raise Conflict("title: there is a schedule with this title already. Give this one another.")
    name = stored_name(memory, wanted.name)
    if wanted.defaults and name in titles:
        raise Conflict(f"This routine is on already, under the title “{titles[name]}”.")
    # A schedule keeps its name when its title changes.
    numbered = (f"{name[: limits.LABEL_CHARS - 5]} {n}" for n in count(2))
    free = next(each for each in chain([name], numbered) if each not in titles)
    return save(caller, memory, wanted._replace(name=free))


def has_run_out(schedule: Schedule) -> bool:
    """Whether its times are all past, so that resuming it would do nothing."""
    return not (schedule.next_run_at or timing.runs_after(schedule, timezone.now(), 1))


def _change(
    writer: KnowledgeWriter, schedule: Schedule, wanted: WantedSchedule, *, is_edit: bool
) -> Schedule:
    before = TRACED.read(schedule)
    only_tunes = wanted.changes and wanted.changes.keys() <= _TUNING
    if not (is_edit or only_tunes):
        _take_over(writer, schedule)
    after = TRACED.read(apply(writer, schedule, wanted.changes))
    sent = () if is_edit else wanted.changes
    if said := {x: value for x, value in after.items() if x in sent or value != before[x]}:
        said |= {} if is_edit else {"name": schedule.name}
        TRACED.note(schedule, before, said, writer.stamp(wanted.origin), is_edit=is_edit)
    return schedule


def apply(
    writer: KnowledgeWriter, schedule: Schedule, fields: Changes, *, restoring: bool = False
) -> Schedule:
    new, was_running = schedule._state.adding, schedule.next_run_at is not None
    if new and all_schedules(writer.memory).count() >= MOST_SCHEDULES:
        raise Invalid(f"A memory can have {MOST_SCHEDULES} schedules. Delete one first.")
    if fields.get("cron") and fields.get("run_at"):
        raise Invalid("run_at: give either this or cron, not both.")
    earlier = {name: getattr(schedule, name) for name in Changes.__annotations__}
    before = (schedule.cron, schedule.run_at, schedule.timezone)
    asked, was_paused = (schedule.title, schedule.detail), schedule.paused
    if fields.get("cron") or fields.get("run_at"):
        schedule.cron, schedule.run_at = "", None
    vars(schedule).update(writer.memory.redact(fields))
    if not schedule.title:
        raise Invalid("title: required. It is the title of each task.")
    schedule.timezone = timing.checked_zone(schedule.timezone)
    if schedule.run_at:
        schedule.run_at = schedule.run_at.replace(
            tzinfo=schedule.run_at.tzinfo or ZoneInfo(schedule.timezone)
        )
    elif schedule.cron:
        schedule.cron = timing.checked_cron(schedule.cron)
    else:
        raise Invalid("cron: required, as in 0 9 * * 1-5, unless run_at gives one time.")

    retimed = before != (schedule.cron, schedule.run_at, schedule.timezone)
    coming = timing.runs_after(schedule, timezone.now(), 1)
    if retimed and not (coming or restoring):
        raise Invalid(
            "run_at: it is in the past.",
            plainly=f"That time has passed in {schedule.timezone}. Give a later one.",
        )
    # Any other change leaves a run that is just due as it is.
    if retimed or schedule.paused or not was_running:
        schedule.next_run_at = coming[0] if coming and not schedule.paused else None
    resumed = was_paused and not schedule.paused
    if new or retimed or resumed or asked != (schedule.title, schedule.detail):
        _take_over(writer, schedule)
    changed = [name for name, value in earlier.items() if new or value != getattr(schedule, name)]
    schedule.note_editor(writer.caller.actor_id, changed)
    schedule.save(force_insert=new)
    return schedule


def _take_over(writer: KnowledgeWriter, schedule: Schedule) -> None:
    """Its tasks are posted in the writer's name from now on."""
    schedule.key_id, schedule.member_id = writer.caller.key_id, writer.caller.member_id
    schedule.reason = ""


@transaction.atomic
def delete(caller: Caller, memory: Memory, id_or_name: str) -> UUID:
    """The tasks that it has posted stay."""
    lock_for_change(caller, memory, Right.DELETE)
    schedule = get_schedule(memory, id_or_name)
    discard(memory, schedule)
    return schedule.id


def discard(memory: Memory, schedule: Schedule) -> None:
    bury(memory, {schedule.id: _identity(memory, schedule.name)})
    erase(memory, Schedule, [schedule.id])


def flag_key(schedule: Schedule) -> str:
    return f"schedule/{schedule.id}"


def was_deleted(memory: Memory, name: str) -> bool:
    return is_buried(memory, [_identity(memory, name)])


def _identity(memory: Memory, name: str) -> UUID:
    return digest_id(memory.id, "schedule", name)
