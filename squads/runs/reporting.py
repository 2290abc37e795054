"""Store what a worker reports of its run.

A run's first report makes its row, so a claim costs nothing more. All of it is stored whatever the
plan's limits, since no claim is granted past them and a run's size is bounded.
"""

from dataclasses import dataclass, replace

from awareness.accounts.callers import Caller, Right
from awareness.core import sql
from awareness.core.ids import digest, parse_id
from billing import metering
from memories.handle import IN_MEMORY
from memories.knowledge.origin import Origin
from memories.models import Memory
from squads.board import rows
from squads.board.ledger import open_ledger
from squads.board.obstacles import was_given
from squads.models import Task, TaskRun
from squads.runs import logs
from squads.runs.forgetting import without_words
from squads.runs.reports import Report

_STANDING = f"""
SELECT status, stage, blocked_by, awaits_merge, claim_digest, lease_expires_at,
       lease_expires_at <= statement_timestamp() AS has_lapsed
FROM squads_task WHERE {IN_MEMORY} AND id = %(task)s
"""
_RUN = f"""
SELECT {sql.columns(TaskRun, without=["log"])}, CASE WHEN %(with_log)s THEN log END AS log
FROM squads_taskrun WHERE {IN_MEMORY} AND task_id = %(task)s AND claim_digest = %(digest)s
"""


@dataclass(frozen=True)
class Standing:
    task: Task
    # The token's lease lives.
    holding: bool


def report(
    caller: Caller, memory: Memory, task_id: object, token: str, said: Report, origin: Origin
) -> Standing:
    """It neither renews the lease nor adds to the board's log. With nothing said, it only reads."""
    caller.require(Right.WRITE)
    if not said:
        if not (found := memory.load(Task, _STANDING, task=parse_id(task_id))):
            raise rows.no_such_task()
        if not vars(found[0])["has_lapsed"]:
            return _standing(found[0], token)
    said = said.redacted(memory)
    with open_ledger(memory, caller) as ledger:
        standing = _standing(task := ledger.find_task(task_id), token)
        if said:
            store(caller, memory, task, token, said, origin)
        named = {x: y for x, y in said.for_the_task.items() if getattr(task, x) != y}
        if standing.holding and named:
            ledger.update(task, named)
    return standing


def _standing(task: Task, token: str) -> Standing:
    return Standing(task, bool(task.lease_expires_at) and was_given(task, token))


def store(
    caller: Caller, memory: Memory, task: Task, token: str, said: Report, origin: Origin
) -> None:
    """Hold the board's lock. A token that has no run, and can no longer begin one, adds nothing."""
    found = memory.load(TaskRun, _RUN, task=task.id, digest=digest(token), with_log=bool(said.log))
    if not (found or was_given(task, token)):
        return
    run = found[0] if found else _new_run(caller, memory, task, origin)
    before = dict(vars(run))
    if run.forgotten:
        said = replace(said, facts=without_words(said.facts), log="")
    vars(run).update(said.facts)
    run.session_id, run.user_id = run.session_id or origin.session_id, run.user_id or origin.user_id
    if said.log:
        _append(memory, run, said)
    changed = [name for name, value in before.items() if vars(run)[name] != value]
    growth = sum(
        len(vars(run)[x].encode()) - len(before[x].encode()) for x in {"log", "answer"} & {*changed}
    )
    run.size += growth
    if not found:
        run.save(force_insert=True)
    elif changed:
        run.save(update_fields=[*changed, "size"])
    metering.count_growth(memory.workspace_id, memory.id, growth)


def _new_run(caller: Caller, memory: Memory, task: Task, origin: Origin) -> TaskRun:
    return TaskRun(
        **memory.columns,
        task_id=task.id,
        claim=task.claims,
        claim_digest=task.claim_digest,
        key_id=caller.key_id,
        agent_role=task.holder_role or memory.redact(origin.agent_role),
        user_id=origin.user_id or task.user_id,
    )


def _append(memory: Memory, run: TaskRun, said: Report) -> None:
    offset = run.log_received if said.log_offset is None else said.log_offset
    repeated = max(run.log_received - offset, 0)
    if repeated < len(said.log):
        new = logs.redacted(memory, said.log[repeated:]) if repeated else said.redacted_log
        logs.append(memory, run, new)
        run.log_received = offset + len(said.log)
