"""Put an archive's rows back, with their histories and times. Hold the memory's KnowledgeWriter."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from awareness.accounts.callers import Right
from awareness.archive import lineage
from awareness.archive.rows import HistoryPart, present
from awareness.archive.tables import TABLES, Row
from awareness.core.errors import Invalid
from awareness.protocol.board.runs import ReportInput
from awareness.protocol.board.tasks import TermsInput
from awareness.protocol.knowledge.cards import DETAILS, CardInput
from awareness.protocol.knowledge.skills import SkillChangeInput
from awareness.protocol.memories import MemoryChangeInput
from billing import metering
from memories import catalog
from memories.documents import FORGET_REASON
from memories.knowledge import card_queries, cards, graph, mirror, outdating, skills
from memories.knowledge.origin import KnowledgeWriter
from memories.lineage.contributions import origin_of
from memories.models import (
    Card,
    CardVersion,
    Contribution,
    DerivedRow,
    Entity,
    Relation,
    Review,
    Skill,
    SkillRevision,
)
from squads.board import dependencies
from squads.board.ledger import open_ledger
from squads.board.transitions import STAGES
from squads.models import Entry, Run, Schedule, Task, TaskRun
from squads.runs import logs
from squads.schedules import catalog as schedules

_IDENTIFIERS = ("session_id", "user_id", "external_id", "key")
_OF_ENTRIES = {"result": str, "reason": str, "verified_by": str, "handoff": dict, "forced": bool}
_OF_ENTRIES |= {"fields": list, "version": int, "blockers": int, "comment": str, "answers": bool}


class NoSuchEnd(Invalid):
    pass


def settings(writer: KnowledgeWriter, row: Any) -> bool:
    """What the memory has of its own is kept."""
    memory, given = writer.memory, MemoryChangeInput.parse(row)
    wanted = {
        "description": memory.description or given.description,
        "config": given.config | memory.config,
    }
    changes = {name: value for name, value in wanted.items() if value != getattr(memory, name)}
    if changed := bool(changes and writer.caller.may(Right.MANAGE_MEMORIES)):
        catalog.update_memory(writer.caller, memory.id, **changes)
    return changed


def _card(writer: KnowledgeWriter, row: Row) -> bool:
    memory, history = writer.memory, row.pop("versions")
    card = _made(writer, Card, _with_typed_details(row))
    if card.kind not in card_queries.CARD_KINDS or not history:
        raise Invalid("kind: must be card, risk or flag, with a version at least.")
    if card.external_id and (
        card_queries.all_cards(memory)
        .filter(external_id=card.external_id, user_id=card.user_id)
        .exists()
        or cards.was_deleted(memory, card.external_id, card.user_id)
    ):
        return False
    if not present(memory, [card.superseded_by_id], [Card]):
        card.superseded_by_id = None
    cards.put_back(writer, card, _versions(writer, card, history))
    return True


def _versions(writer: KnowledgeWriter, card: Card, history: list[Row]) -> list[CardVersion]:
    return [_made(writer, CardVersion, _with_typed_details(x), card_id=card.id) for x in history]


def _add_versions(writer: KnowledgeWriter, card: Card, history: list[Row]) -> None:
    writer.charge(len(history))
    writer.memory.rows(CardVersion).bulk_create(_versions(writer, card, history))
    outdating.mark_sources_of(writer.memory, card)


def _with_typed_details(row: Row) -> Row:
    """Others read these as the types that a write gives them."""
    details = row.get("details", {})
    known = {name: details[name] for name in details.keys() & DETAILS}
    blank = {name: "" for name, value in known.items() if value == ""}
    reason = {x: y for x, y in details.items() if x == FORGET_REASON and isinstance(y, str)}
    return row | {"details": blank | CardInput.parse(known).details() | reason}


def _review(writer: KnowledgeWriter, row: Row) -> bool:
    pair = {"card_id": row["card_id"], "other_id": row.get("other_id")}
    if present(writer.memory, pair.values(), [Card]) != {*pair.values()} - {None}:
        return False
    reviews = writer.memory.rows(Review).filter(**pair)
    if reviews.filter(dismissed=True).exists():
        return False
    reviews.delete()
    _made(writer, Review, row, dismissed=True).save()
    return True


def _skill(writer: KnowledgeWriter, row: Row) -> bool:
    history = row.pop("revisions")
    skill = _made(writer, Skill, row | _typed_steps(row))
    skill.name_digest = skills.name_digest(skill.name, skill.user_id)
    if skills.all_skills(writer.memory).filter(name_digest=skill.name_digest).exists():
        raise Invalid("name: another skill here has it.")
    writer.charge()
    skill.save(force_insert=True)
    _add_revisions(writer, skill, history)
    mirror.show_skill(writer.memory, skill)
    return True


def _typed_steps(row: Row) -> Row:
    given = SkillChangeInput.parse({x: row.get(x) for x in ("methods", "trigger_conditions")})
    return {"methods": given.methods or [], "trigger_conditions": given.trigger_conditions or []}


def _add_revisions(writer: KnowledgeWriter, skill: Skill, history: list[Row]) -> None:
    revisions = (_made(writer, SkillRevision, each, skill=skill) for each in history)
    writer.memory.rows(SkillRevision).bulk_create(revisions)


def _entity(writer: KnowledgeWriter, row: Row) -> bool:
    entity = _made(writer, Entity, row)
    entity.folded_name = graph.fold(entity.name)
    if known := graph.entities(writer.memory).filter(folded_name=entity.folded_name).first():
        graph.note_mention(
            graph.ENTITIES, known, {"name": known.name}, writer.stamp(origin_of(entity))
        )
        return False
    writer.charge()
    entity.save(force_insert=True)
    return True


def _relation(writer: KnowledgeWriter, row: Row) -> bool:
    """An end may be an entity that was here already, under the same name."""
    known = graph.entities(writer.memory)
    for end in ("source", "target"):
        if (
            entity := known.filter(folded_name=graph.fold(row.pop(f"{end}__name"))).first()
        ) is None:
            raise NoSuchEnd(f"{end}: no such entity was imported.")
        row[f"{end}_id"] = entity.id
    link = {name: row[name] for name in ("source_id", "predicate", "target_id")}
    relation = _made(writer, Relation, row)
    if twin := graph.relations(writer.memory).filter(**link).first():
        said, stamp = graph.RELATIONS.read(twin), writer.stamp(origin_of(relation))
        graph.note_mention(graph.RELATIONS, twin, said, stamp)
        return False
    writer.charge()
    relation.save(force_insert=True)
    return True


def _task(writer: KnowledgeWriter, row: Row) -> bool:
    # With no key, since whoever wrote it is not the one whom a worker's --only-from trusts.
    history, task = row.pop("history"), _made(writer, Task, row, key_id=None)
    entries = _entries(writer, task, history)
    if task.stage and STAGES[task.stage].status != task.status:
        raise Invalid("stage: not one of its status.")
    # Workers act on these.
    task.touches = TermsInput.parse({"touches": task.touches}).touches
    task.commit = ReportInput.parse({"commit": task.commit}).commit
    if task.lease_expires_at:
        # Nobody here holds it, so it is free when that runs out.
        soon = min(task.lease_expires_at, timezone.now() + timedelta(days=1))
        task.lease_expires_at = soon if task.status in Task.UNDER_WAY else None
    task.finished_at = (
        (task.finished_at or task.updated_at) if task.status in Task.FINISHED else None
    )
    writer.charge()
    with open_ledger(writer.memory, writer.caller) as ledger:
        statuses = dict(ledger.tasks.filter(id__in=task.depends_on).values_list("id", "status"))
        vars(task).update(
            dependencies.columns({x: statuses[x] for x in task.depends_on if x in statuses})
        )
        task.save(force_insert=True)
        ledger.state.totals[task.status] += 1
        for entry in entries or [ledger.new_entry(task, Entry.Action.CREATED)]:
            ledger.append(task, entry)
    return True


def _entries(writer: KnowledgeWriter, task: Task, history: list[Row]) -> list[Entry]:
    entries = [_made(writer, Entry, each, task_id=task.id) for each in history]
    details = (item for each in entries for item in each.details.items())
    if not all(isinstance(value, _OF_ENTRIES.get(name, ())) for name, value in details):
        raise Invalid("history: not as an export writes it.")
    return entries


def _add_entries(writer: KnowledgeWriter, task: Task, history: list[Row]) -> None:
    with open_ledger(writer.memory, writer.caller) as ledger:
        for entry in _entries(writer, task, history):
            ledger.append(task, entry)


def _task_run(writer: KnowledgeWriter, row: Row) -> bool:
    memory, run = writer.memory, _made(writer, TaskRun, row)
    if not present(memory, [run.task_id], [Task]):
        return False
    hashes = {name: getattr(run, name) for name in ("commit", "merge_commit", "commits")}
    vars(run).update(ReportInput.parse(hashes | {"check": run.last_check}).report().facts)
    logs.keep_end(run, run.log)
    run.size = logs.size_of(run)
    metering.charge_writes(writer.caller, memory.id, 1, run.size)
    run.save(force_insert=True)
    return True


def _schedule(writer: KnowledgeWriter, row: Row) -> bool:
    history, schedule = row.pop("runs"), _made(writer, Schedule, row)
    taken = schedules.all_schedules(writer.memory).filter(name=schedule.name).exists()
    if taken or schedules.was_deleted(writer.memory, schedule.name):
        return False
    schedules.apply(writer, schedule, {}, restoring=True)
    _add_runs(writer, schedule, history)
    return True


def _add_runs(writer: KnowledgeWriter, schedule: Schedule, history: list[Row]) -> None:
    runs = (_made(writer, Run, each, schedule=schedule) for each in history)
    writer.memory.rows(Run).bulk_create(runs, ignore_conflicts=True)


def _contribution(writer: KnowledgeWriter, row: Row) -> bool:
    traced = lineage.traced_as(row["kind"])
    said = _with_typed_parts(lineage.checked(traced, row.get("said", {})))
    if not present(writer.memory, [row["row_id"]], [traced.model]):
        return False
    write = _made(writer, Contribution, row | {"said": said})
    write.save(force_insert=True)
    if write.source_event_id and traced.model is Card:
        outdating.mark(writer.memory, [write.source_event_id])
    return True


def _with_typed_parts(said: Row) -> Row:
    steps = _typed_steps(said)
    typed = steps | {
        "methods": skills.unnumbered(steps["methods"]),
        "details": _with_typed_details(said)["details"],
    }
    return {name: typed.get(name, value) for name, value in said.items()}


def more_history(writer: KnowledgeWriter, part: HistoryPart) -> bool:
    """It is added only where it goes on from what an import has stored, with no change since.

    So an import that was cut off can be finished, and none brings back a version that was deleted.
    """
    table, memory = TABLES[part.kind], writer.memory
    assert table.history
    key, earlier, link = table.history
    history = part.row[key]
    model: Any = table.model
    marks = {name: x for name, x in part.row.items() if name != key}
    if (owner := memory.rows(model).filter(**marks).first()) is None:
        return False
    model = earlier.model
    if memory.rows(model).filter(**{link: owner.id}).count() != part.after:
        return False
    _ADD_HISTORY[part.kind](writer, owner, history)
    return True


def _made(writer: KnowledgeWriter, model: Any, row: Row, **links: Any) -> Any:
    own: Row = {"workspace_id": writer.memory.workspace_id, "memory_id": writer.memory.id}
    if issubclass(model, DerivedRow):
        # An archive of version 0.1.0 has no `traced`.
        own |= {"key_id": writer.caller.key_id, "traced": row.get("traced", False)}
    said = writer.memory.redact({name: x for name, x in row.items() if name not in _IDENTIFIERS})
    return model(**row | said | own | links)


# Each returns whether it added anything.
RESTORERS: dict[str, Callable[[KnowledgeWriter, Row], bool]] = {
    "card": _card,
    "review": _review,
    "skill": _skill,
    "entity": _entity,
    "relation": _relation,
    "task": _task,
    "task_run": _task_run,
    "schedule": _schedule,
    "contribution": _contribution,
}
_ADD_HISTORY: dict[str, Callable[[KnowledgeWriter, Any, list[Row]], None]] = {
    "card": _add_versions,
    "skill": _add_revisions,
    "task": _add_entries,
    "schedule": _add_runs,
}
