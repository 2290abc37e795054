"""Take deleted sources' writes out of the rows of one table. Hold the memory's lock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q

from memories.events.deletion import blank_out, erase
from memories.knowledge.origin import Origin
from memories.lineage.contributions import SOURCE, Traced, origin_of, writes_to
from memories.lineage.replay import Replay, Values
from memories.lineage.report import Item, Report
from memories.lineage.sources import Sources
from memories.models import Contribution, DerivedRow, Memory

# In place of a title or a name that was deleted, on a row that others' words keep.
UNTITLED = "(deleted)"
NO_SOURCE: Values = {"source_event_id": None, "session_id": "", "user_id": "", "agent_role": ""}


@dataclass(frozen=True)
class Undone:
    """A row whose contributions are already rewritten, and which is itself still to be."""

    row: Any
    item: Item
    replay: Replay
    # What is to change in it, as the model holds that.
    changes: Values
    # Whether any other source's words are left.
    has_words: bool
    # The row as it was after each write, and as it is to have been.
    states: list[tuple[Values, Values]]

    def note_kept(self, report: Report) -> None:
        report.note_kept(self.item, is_changed=self.replay.is_changed, reason=self.replay.reason)


def touched(memory: Memory, traced: Traced, sources: Sources) -> set[UUID]:
    """The rows that these sources wrote to."""
    first = memory.rows(traced.model).filter(sources.wrote).values_list("id", flat=True)
    later = memory.rows(Contribution).filter(sources.wrote, kind=traced.kind)
    return {*first, *later.values_list("row_id", flat=True)}


def shared(memory: Memory, ids: set[UUID], sources: Sources) -> set[UUID]:
    """Those that another source wrote to as well. The rest can go together, unread."""
    writes = memory.rows(Contribution).filter(row_id__in=ids)
    others = writes.exclude(id__in=writes.filter(sources.wrote).values("id"))
    return set(others.values_list("row_id", flat=True))


def undo_each(memory: Memory, traced: Traced, ids: set[UUID], sources: Sources) -> Iterator[Undone]:
    for row in memory.rows(traced.model).filter(id__in=ids).order_by("id").iterator(50):
        yield undo(memory, traced, row, sources)


def undo(
    memory: Memory, traced: Traced, row: DerivedRow, sources: Sources, only: Q | None = None
) -> Undone:
    writes = writes_to(memory, row.id).filter(only or Q())
    deleted = set(writes.filter(sources.wrote).values_list("id", flat=True))
    every = sorted(writes, key=lambda each: each.id != row.id)
    if not every:
        every, deleted = [traced.first_write(row, traced.read(row))], {row.id}
        every[0].save(force_insert=True)
    replay, states, heirs = Replay(dict(traced.blank)), [], []
    for write in every:
        replay.take(write.said, is_edit=write.is_edit, is_deleted=write.id in deleted)
        states.append((replay.old, replay.new))
        if write.id == row.id and write.id in deleted:
            # It stays, for the settings that the row began with.
            blank_out(memory, write, said=replay.new, **NO_SOURCE)
        elif write.id not in deleted:
            if (left := {name: replay.new[name] for name in write.said}) != write.said:
                blank_out(memory, write, said=left)
            heirs += [origin_of(write)] if any(map(left.get, traced.blank)) else []
    erase(memory, Contribution, deleted - {row.id})

    changes = traced.stored(replay.changes)
    if memory.rows(traced.model).filter(sources.wrote, id=row.id).exists():
        changes |= inheritance(row, heirs, is_personal=traced.is_personal)
    return Undone(row, Item(traced.kind, row.id), replay, changes, bool(heirs), states)


def inheritance(row: DerivedRow, heirs: Sequence[Origin], *, is_personal: bool) -> Values:
    """The source that a row names once its own has been deleted."""
    source = {name: getattr(heirs[0], name) for name in SOURCE} if heirs else dict(NO_SOURCE)
    if is_personal and row.user_id in ("", *(each.user_id for each in heirs)):
        source["user_id"] = row.user_id
    return source
