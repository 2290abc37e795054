"""Put tasks on the board, with the dependencies between them."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from awareness.accounts.callers import Caller
from awareness.core.errors import Conflict, Invalid, Refusal
from awareness.core.ids import parse_id
from memories.knowledge.origin import KnowledgeWriter, Origin
from memories.models import Memory
from squads.board import dependencies, editing, vectors
from squads.board.ledger import Ledger, open_ledger
from squads.board.paths import HeldPaths
from squads.board.transitions import FINISHED, RULES, UNDER_WAY, Action, Stage, Status
from squads.models import Task

_NEEDS_A_REFUSED_TASK = "depends_on: it needs a task of this call that was refused."
_CANNOT_HAVE_STARTED = "status: a task that waits for another cannot be under way. Leave it open."
_CANNOT_BE_DONE = "status: a task that waits for another cannot be done. Set force to confirm it."
_IS_A_REPEAT = (
    "title: an unfinished task has this very title and detail. Change either, or edit that task."
)


@dataclass(frozen=True)
class NewTask:
    title: str
    detail: str = ""
    context: str = ""
    estimated_effort: str = ""
    visibility: str = ""
    priority: int = Task.Priority.MEDIUM
    status: str = Status.OPEN
    timeout_seconds: int = 0
    # A name by which other tasks of the same call can depend on it.
    ref: str = ""
    # Each is a ref, a task's id, or the title of a new or an unfinished task.
    depends_on: Sequence[str] = ()
    review: bool = False
    for_role: str = ""
    touches: Sequence[str] = ()
    # It is done, though what it depends on is not.
    force: bool = False
    # A repeat is refused, where it would otherwise add to the task that it repeats.
    must_be_new: bool = False


@dataclass(frozen=True)
class Posted:
    task: Task
    # False for a repeat: an unfinished task has the very same words.
    created: bool


@dataclass
class _Plan:
    task: Task
    created: bool
    needs: list[Task] = field(default_factory=list)
    refusal: Refusal | None = None


@transaction.atomic
def post_all(
    caller: Caller, memory: Memory, wanted: Sequence[tuple[NewTask, Origin]]
) -> list[Posted]:
    """All of the tasks or none."""
    writer, posted = KnowledgeWriter(caller, memory), []
    for index, each in enumerate(post(writer, wanted)):
        if isinstance(each, Refusal):
            raise type(each)(f"tasks[{index}].{each.message}") if len(wanted) > 1 else each
        posted.append(each)
    return posted


def post(
    writer: KnowledgeWriter, wanted: Sequence[tuple[NewTask, Origin]]
) -> list[Posted | Refusal]:
    """A task that is refused takes with it only those that depend on it."""
    with open_ledger(writer.memory, writer.caller) as ledger:
        plans = _plan(writer, ledger, wanted)
        _refuse_held_paths(ledger, plans)
        _refuse_what_cannot_start(plans)
        new = {x.task.id: x.task for x in plans if x.created and not x.refusal}
        for task in new.values():
            task.finished_at = ledger.state.now if task.status in FINISHED else None
            ledger.state.totals[task.status] += 1
            ledger.log(task, Action.CREATED, agent_role=task.agent_role)
        ledger.tasks.bulk_create(new.values(), batch_size=200)
        vectors.queue(writer.memory, new.values())
        writer.charge(len(new))
        for plan, (repeat, origin) in zip(plans, wanted, strict=True):
            if not (plan.created or plan.refusal):
                _add_terms(ledger, plan, repeat)
            if not (plan.created or plan.refusal):
                _note_repeat(writer, plan.task, origin)
    return [plan.refusal or Posted(plan.task, plan.created) for plan in plans]


def _plan(
    writer: KnowledgeWriter, ledger: Ledger, wanted: Sequence[tuple[NewTask, Origin]]
) -> list[_Plan]:
    drafts = [_draft(writer, new, origin) for new, origin in wanted]
    names = {name for new, _ in wanted for name in new.depends_on}
    titled = Q(finished_at=None, title__in=names | {draft.title for draft in drafts})
    existing = list(ledger.tasks.filter(titled | Q(id__in={parse_id(name) for name in names})))

    plans = _match_repeats([new for new, _ in wanted], drafts, existing)

    # A name in this call hides the same name on the board.
    in_call = [(new, plan.task) for (new, _), plan in zip(wanted, plans, strict=True)]
    meanings = _by_name([(task.title, task) for task in existing if task.finished_at is None])
    meanings |= _by_name([(new.title, task) for new, task in in_call])
    meanings |= _by_name([(new.ref, task) for new, task in in_call if new.ref])
    by_id = {task.id: {task} for task in existing}
    for (new, _), plan in zip(wanted, plans, strict=True):
        for index, name in enumerate(new.depends_on):
            if len(found := by_id.get(parse_id(name)) or meanings.get(name, set())) != 1:
                plan.refusal = dependencies.unknown(index)
                break
            plan.needs += found
        if new.must_be_new and not plan.created:
            plan.refusal = Conflict(_IS_A_REPEAT)
        if plan.created:
            vars(plan.task).update(dependencies.columns({x.id: x.status for x in plan.needs}))
            if plan.task.blocked_by and plan.task.status in UNDER_WAY:
                plan.refusal = Invalid(_CANNOT_HAVE_STARTED)
            elif plan.task.blocked_by and RULES[new.status].frees_dependents and not new.force:
                plan.refusal = Invalid(_CANNOT_BE_DONE)
    return plans


def _draft(writer: KnowledgeWriter, new: NewTask, origin: Origin) -> Task:
    names = ("title", "detail", "context", "estimated_effort", "visibility", "for_role")
    texts = {name: text for name in names if (text := getattr(new, name))}
    in_review = new.review and RULES[new.status].frees_dependents
    return Task(
        **writer.stamp(origin),
        **writer.memory.redact(texts),
        priority=new.priority,
        status=Stage.REVIEW.rules.status if in_review else new.status,
        stage=Stage.REVIEW if in_review else "",
        review=new.review,
        touches=writer.memory.redact([*new.touches]),
        timeout_seconds=new.timeout_seconds,
    )


def _match_repeats(wanted: list[NewTask], drafts: list[Task], existing: list[Task]) -> list[_Plan]:
    twins, plans = defaultdict(list), []
    refs: dict[Task, str] = {}
    for task in existing:
        twins[_words(task)].append(task)
    for new, draft in zip(wanted, drafts, strict=True):
        repeats = (x for x in twins[_words(draft)] if _is_repeat(new, x, refs.get(x, "")))
        task = next(repeats, draft)
        if task is draft:
            twins[_words(task)].append(task)
        refs[task] = refs.get(task) or new.ref
        plans.append(_Plan(task, created=task is draft))
    return plans


def _is_repeat(new: NewTask, twin: Task, twins_ref: str) -> bool:
    """The same words can be a second step, as when tests are run before a change and after it."""
    named_apart = new.ref and twins_ref not in ("", new.ref)
    too_late_to_wait = twin.status in UNDER_WAY and new.depends_on and not twin.depends_on
    for_another = new.for_role and twin.for_role.lower() not in ("", new.for_role.lower())
    return not (twin.status in FINISHED or named_apart or too_late_to_wait or for_another)


def _refuse_held_paths(ledger: Ledger, plans: list[_Plan]) -> None:
    begun = [x for x in plans if x.created and x.task.touches and x.task.status in UNDER_WAY]
    held = HeldPaths.on(ledger.memory) if begun else HeldPaths([])
    for plan in begun:
        try:
            held.require_free(plan.task.touches)
            held.holders.append(plan.task)
        except Refusal as refusal:
            plan.refusal = refusal


def _refuse_what_cannot_start(plans: list[_Plan]) -> None:
    new = {plan.task.id: plan for plan in plans if plan.created}
    order: TopologicalSorter[UUID] = TopologicalSorter()
    for task_id, plan in new.items():
        order.add(task_id, *(each.id for each in plan.needs if each.id in new))
    # What lies outside a cycle can still be put in order.
    with contextlib.suppress(CycleError):
        order.prepare()
    stuck = set(new)
    while ready := order.get_ready():
        for task_id in ready:
            _inherit_refusal(new[task_id], new)
        stuck.difference_update(ready)
        order.done(*ready)
    for task_id in stuck:
        new[task_id].refusal = dependencies.cycle()
    for plan in plans:
        if not plan.created:
            plan.refusal = plan.refusal or new.get(plan.task.id, plan).refusal
            _inherit_refusal(plan, new)


def _inherit_refusal(plan: _Plan, new: dict[UUID, _Plan]) -> None:
    if not plan.refusal and any(new[each.id].refusal for each in plan.needs if each.id in new):
        plan.refusal = Invalid(_NEEDS_A_REFUSED_TASK)


def _add_terms(ledger: Ledger, repeat: _Plan, new: NewTask) -> None:
    """A repeat that asks for more must not go ahead without it. It takes nothing away."""
    task, more = repeat.task, editing.Edit()
    if repeat.needs:
        more["depends_on"] = [*task.depends_on, *(each.id for each in repeat.needs)]
    if new.touches:
        more["touches"] = [*dict.fromkeys([*task.touches, *ledger.memory.redact([*new.touches])])]
    if new.for_role and not task.for_role:
        more["for_role"] = ledger.memory.redact(new.for_role)
    if new.review:
        more["review"] = True
    try:
        editing.apply_edit(ledger, task, more)
    except Refusal as refusal:
        repeat.refusal = refusal


def _note_repeat(writer: KnowledgeWriter, task: Task, origin: Origin) -> None:
    before, stamp = editing.TRACED.read(task), writer.stamp(origin)
    said = {name: before[name] for name in ("title", "detail", "context")}
    editing.TRACED.note(task, before, said, stamp, is_repeat=True, number=task.version)


def _words(task: Task) -> tuple[str, ...]:
    return task.title, task.detail, task.context, task.user_id


def _by_name(named: list[tuple[str, Task]]) -> dict[str, set[Task]]:
    found = defaultdict(set)
    for name, task in named:
        found[name].add(task)
    return dict(found)
