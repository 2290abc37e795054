"""Follow a schedule's words to their sources, and to its tasks. Hold the memory's lock."""

from awareness.core.ids import new_id
from memories.knowledge import card_queries, card_sources, cards
from memories.lineage import undoing
from memories.lineage.contributions import writes_to
from memories.lineage.report import Report
from memories.lineage.sources import Sources
from memories.models import Contribution, Memory
from squads.board import editing
from squads.models import Schedule, Task
from squads.schedules.catalog import TRACED, discard, flag_key


def hand_down(memory: Memory, schedule: Schedule, task: Task) -> None:
    """A task that a schedule has posted has the schedule's words, and so its sources."""
    writes = sorted(writes_to(memory, schedule.id), key=lambda each: each.id != schedule.id)
    writes = writes or [TRACED.first_write(schedule, TRACED.read(schedule))]
    if not any(each.session_id or each.user_id for each in writes):
        return
    for write in writes:
        said = dict(write.said)
        if "name" in said:
            # Its context names the schedule.
            said["context"] = task.context if said.pop("name") else ""
        is_first = write.id == schedule.id
        write.id, write.row_id = task.id if is_first else new_id(), task.id
        write.kind = editing.TRACED.kind
        write.said = editing.TRACED.read(task) | said if is_first else said
    memory.rows(Contribution).bulk_create(writes)


def forget(memory: Memory, sources: Sources, report: Report) -> None:
    ids = undoing.touched(memory, TRACED, sources)
    for undone in undoing.undo_each(memory, TRACED, ids, sources):
        schedule: Schedule = undone.row
        if "name" in undone.changes or not undone.has_words:
            flags = list(card_queries.all_cards(memory).filter(key=flag_key(schedule)))
            cards.delete_cards(memory, flags)
            report.note_removed(card_sources.STANDING.kind, (flag.id for flag in flags))
        if not undone.has_words:
            discard(memory, schedule)
            report.note_removed(TRACED.kind, [schedule.id])
            continue
        vars(schedule).update(undone.changes)
        schedule.note_editor(None, undone.changes)
        schedule.name = schedule.name or f"schedule-{schedule.id.hex[-8:]}"
        if not schedule.title:
            schedule.title, schedule.paused, schedule.next_run_at = undoing.UNTITLED, True, None
        schedule.save()
        undone.note_kept(report)
