"""Take deleted sources' words out of skills. Hold the memory's lock."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from memories.events.deletion import erase
from memories.knowledge import mirror
from memories.knowledge.skills import TRACED, all_skills, name_digest
from memories.lineage import undoing
from memories.lineage.report import Item, Reason, Report
from memories.lineage.sources import Sources
from memories.models import Contribution, Memory, Skill, SkillRevision


def forget(memory: Memory, sources: Sources, report: Report) -> None:
    mingled = _disown_mingled(memory, sources)
    revisions = memory.rows(SkillRevision).filter(sources.wrote)
    erase(memory, SkillRevision, list(revisions.values_list("id", flat=True)))
    ids = undoing.touched(memory, TRACED, sources)
    shared = undoing.shared(memory, ids, sources)
    emptied = ids - shared
    for undone in undoing.undo_each(memory, TRACED, shared, sources):
        if undone.has_words:
            _rewrite(memory, undone)
            undone.note_kept(report)
            if undone.changes.get("status") == Skill.Status.ACTIVE:
                report.restored.add(undone.item)
        else:
            emptied.add(undone.row.id)
    delete_skills(memory, emptied)
    report.note_removed(TRACED.kind, emptied)
    report.remaining |= {Item(TRACED.kind, each): Reason.UNKNOWN_SOURCES for each in mingled}
    cards = [item.id for item in report.removed if item.type == "card"]
    citing = all_skills(memory).filter(source_card_ids__overlap=cards) if cards else ()
    for skill in citing:
        report.remaining.setdefault(Item(TRACED.kind, skill.id), Reason.CITES_REMOVED)


def delete_skills(memory: Memory, ids: Collection[UUID]) -> None:
    if ids:
        mirror.hide(memory, [*ids])
        erase(memory, Skill, ids)


def _rewrite(memory: Memory, undone: undoing.Undone) -> None:
    skill: Skill = undone.row
    vars(skill).update(undone.changes, updated_at=timezone.now())
    skill.note_editor(None, undone.changes)
    skill.methods = [each | {"step": n} for n, each in enumerate(skill.methods, 1)]
    skill.name = skill.name or undoing.UNTITLED
    others = all_skills(memory).exclude(id=skill.id)
    if others.filter(name_digest=name_digest(skill.name, skill.user_id)).exists():
        skill.name += f" {skill.id.hex[-8:]}"
    skill.name_digest = name_digest(skill.name, skill.user_id)
    skill.save()
    mirror.show_skill(memory, skill)


def _disown_mingled(memory: Memory, sources: Sources) -> set[UUID]:
    """Skills in which version 0.1.0 mixed these sources' words with others', past telling apart."""
    revisions = memory.rows(SkillRevision).filter(traced=False)
    theirs, begun = revisions.filter(sources.wrote), all_skills(memory).filter(sources.wrote)
    by_others = revisions.exclude(id__in=theirs.values("id"))
    revised = Q(id__in=theirs.values("skill")) & ~Q(id__in=begun.values("id"))
    taken_over = Q(id__in=begun.values("id")) & Q(id__in=by_others.values("skill"))
    ids = set(all_skills(memory).filter(revised | taken_over).values_list("id", flat=True))
    nobody = {name: x for name, x in undoing.NO_SOURCE.items() if name != "user_id"}
    for rows in (begun, memory.rows(Contribution).filter(sources.wrote)) if ids else ():
        rows.filter(id__in=ids).update(**nobody)
    # One that is filed under a deleted user still goes with that user.
    return ids - set(begun.values_list("id", flat=True)) if ids else ids
