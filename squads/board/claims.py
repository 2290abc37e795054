"""Claim the next ready task, and say what any claim gives its holder.

Every idle worker makes this move, so it is a single statement, and the board is never locked
while Python runs. It does what `moves.py` does for a claim by id, and a test compares the two.

The statement cannot see which paths were taken while it waited for the lock. So it leaves a task
that has `touches` alone, and the choice is then made in Python, under the lock.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction

from awareness.accounts.callers import Caller, Right
from awareness.core import lock_waits, sql
from awareness.core.ids import digest, new_id, new_secret
from billing import quotas
from memories.handle import IN_MEMORY
from memories.models import Memory
from memories.search import query_vectors
from memories.search.query_vectors import QueryVector
from squads.board import queries
from squads.board.intents import Taker
from squads.board.ledger import MEMORY_STAYS, announce, open_ledger
from squads.board.messages import QUEUE_FOR_A_CLAIM
from squads.board.paths import HeldPaths
from squads.board.rows import TASK_COLUMNS
from squads.board.state import BoardState
from squads.board.transitions import FOR_THE_NEXT_HOLDER, REOPENINGS, Status
from squads.board.watching import Watch
from squads.models import Task

LEASE_SECONDS = 3600
_EXTRAS = ("vector_model", "vector_text", "reopened", "has_past")


def _listed(words: Sequence[str]) -> str:
    return ", ".join(map(sql.constant, words))


_READY = f"""
FROM squads_task WHERE {IN_MEMORY} AND status = '{Status.OPEN}' AND blocked_by = '{{}}'
    AND %(user)s::text IN ('', user_id)
    AND (%(keys)s::uuid[] = '{{}}' OR key_id = ANY(%(keys)s) AND editor_ids <@ %(keys)s)
    AND lower(for_role) IN ('', lower(%(role)s), lower(%(acts_as)s))
    AND (%(merges)s OR NOT awaits_merge)
"""
_ALL_READY = f"SELECT id, touches {_READY} ORDER BY priority, id"
_IF_ANY_READY = f"SELECT FROM squads_board WHERE {IN_MEMORY} AND EXISTS (SELECT {_READY})"

# Ends a statement in which `claimed` is the task, with what its briefing starts from.
_FOR_THE_BRIEFING = f"""
vector AS (
    DELETE FROM squads_taskvector WHERE {IN_MEMORY} AND task_id = (SELECT id FROM claimed)
    RETURNING model, text
)
SELECT claimed.*, vector.model AS vector_model, vector.text AS vector_text, (
    SELECT details ->> 'reason' FROM squads_entry
    WHERE {IN_MEMORY} AND task_id = claimed.id AND action IN ({_listed(REOPENINGS)})
    ORDER BY number DESC LIMIT 1
) AS reopened, EXISTS (
    SELECT FROM squads_entry
    WHERE {IN_MEMORY} AND task_id = claimed.id AND action IN ({_listed(FOR_THE_NEXT_HOLDER)})
) AS has_past
FROM claimed LEFT JOIN vector ON true
"""

# It sees the board as that was before it waited for the lock. FOR UPDATE looks at a task again,
# and so passes over those that were taken meanwhile.
_CLAIM = f"""
WITH locked AS (
    {_IF_ANY_READY} AND NOT EXISTS (
        SELECT FROM squads_task WHERE {IN_MEMORY} AND lease_expires_at <= statement_timestamp()
    ) AND {MEMORY_STAYS}
    FOR UPDATE
), clock AS (
    SELECT clock_timestamp() AS now FROM locked
), chosen AS (
    SELECT id, touches {_READY} AND EXISTS (SELECT FROM clock)
        AND (%(task)s::uuid IS NULL OR id = %(task)s)
    ORDER BY priority, id LIMIT 1 FOR UPDATE
), claimed AS (
    UPDATE squads_task
    SET status = '{Status.CLAIMED}', holder_role = %(role)s, holder_id = %(actor)s,
        claim_digest = %(digest)s, claims = claims + 1, lease_seconds = %(seconds)s::int,
        lease_expires_at = (SELECT now FROM clock) + %(seconds)s::int * interval '1 second',
        updated_at = (SELECT now FROM clock), reason = '',
        verified_by = CASE WHEN lower(verified_by) = lower(%(role)s) THEN '' ELSE verified_by END
    WHERE {IN_MEMORY} AND id = (SELECT id FROM chosen WHERE touches = '{{}}' OR id = %(task)s)
    RETURNING {TASK_COLUMNS}
), counted AS (
    UPDATE squads_board
    SET last_entry = last_entry + 1, totals = totals || jsonb_build_object(
        '{Status.OPEN}', (totals -> '{Status.OPEN}')::int - 1,
        '{Status.CLAIMED}', coalesce((totals -> '{Status.CLAIMED}')::int, 0) + 1
    )
    WHERE {IN_MEMORY} AND EXISTS (SELECT FROM claimed)
    RETURNING last_entry
), logged AS (
    INSERT INTO squads_entry (workspace_id, memory_id, number, task_id, action, status, claim,
                              agent_role, actor_id, details, created_at)
    SELECT %(workspace)s, %(memory)s, last_entry, id, '{Status.CLAIMED.rules.action}', status,
           claims, holder_role, holder_id, '{{}}', updated_at
    FROM claimed, counted
), told AS ({QUEUE_FOR_A_CLAIM}), {_FOR_THE_BRIEFING}
"""
_AFTER_CLAIM = f"WITH claimed AS (SELECT %(task)s::uuid AS id), {_FOR_THE_BRIEFING}"


@dataclass(frozen=True)
class Claim:
    task: Task
    # Only its digest is stored.
    token: str = field(repr=False)
    # Why the task was last reopened.
    reopened: str
    # It has been reopened or commented on.
    has_past: bool
    # Its query, if the worker had embedded that.
    vector: QueryVector | None


@dataclass(frozen=True)
class NextTask:
    """Who claims, for how long, and which tasks will do."""

    agent_role: str = ""
    lease_seconds: int = 0
    # Pass over tasks that any other key has created or reworded.
    only_from: Sequence[UUID] = ()
    user_id: str = ""
    taker: Taker = field(default_factory=Taker)


@dataclass(frozen=True)
class NoneReady:
    # What to wait for before trying again.
    watch: Watch


def claim_next(caller: Caller, memory: Memory, wanted: NextTask) -> Claim | NoneReady:
    """Claim the most urgent and then the oldest ready task."""
    caller.require(Right.WRITE)
    filters = {
        "user": wanted.user_id,
        "keys": [*wanted.only_from],
        "role": memory.redactor().text(wanted.agent_role),
        "acts_as": memory.redactor().text(wanted.taker.acts_as),
        "merges": wanted.taker.merges,
    }
    claim: Claim | NoneReady | None = None
    while not (claim := claim or _claim_first(caller, memory, wanted, filters)):
        # A lease may have run out, or a task become ready while the statement waited.
        state = queries.settle(memory)
        if not (first := memory.run(f"{_ALL_READY} LIMIT 1", **filters)):
            return _none_ready(memory, state)
        if first[0][1]:
            claim = _claim_with_free_paths(caller, memory, wanted, filters)
    if isinstance(claim, Claim):
        announce(memory)
    return claim


def _none_ready(memory: Memory, state: BoardState) -> NoneReady:
    return NoneReady(Watch(memory.id, state.last_entry, for_ready=True))


@transaction.atomic
def _claim_with_free_paths(
    caller: Caller, memory: Memory, wanted: NextTask, filters: dict[str, Any]
) -> Claim | NoneReady | None:
    with open_ledger(memory, caller) as ledger:
        held = HeldPaths.on(memory)
        ready = memory.run(_ALL_READY, **filters)
        free = next((task_id for task_id, touches in ready if not held.holder_of(touches)), None)
    # The lock is held until the transaction ends.
    if free is None:
        return _none_ready(memory, ledger.state)
    return _claim_first(caller, memory, wanted, filters, only=free)


def _claim_first(
    caller: Caller,
    memory: Memory,
    wanted: NextTask,
    filters: dict[str, Any],
    only: UUID | None = None,
) -> Claim | None:
    token = new_token()
    holder = {
        "actor": caller.actor_id,
        "digest": digest(token),
        "seconds": wanted.lease_seconds or LEASE_SECONDS,
        "message": new_id(),
    }
    timeout = lock_waits.timeout_for("board", memory.id)
    # Only a plan's limit can undo the claim, and a transaction costs two more round trips.
    with transaction.atomic() if settings.BILLING else contextlib.nullcontext():
        for task in memory.load(Task, _CLAIM, task=only, lock_timeout=timeout, **holder, **filters):
            require_room(caller, task)
            return _claim(task, token, *(vars(task)[name] for name in _EXTRAS))
    return None


def claim_of(memory: Memory, task: Task, token: str) -> Claim:
    """For a task that has just been claimed by its id."""
    return _claim(task, token, *memory.run(_AFTER_CLAIM, task=task.id)[0][1:])


def _claim(
    task: Task, token: str, model: str | None, text: str, reopened: str | None, has_past: bool
) -> Claim:
    vector = query_vectors.restore(model, text) if model else None
    return Claim(task, token, reopened or "", has_past, vector)


def new_token() -> str:
    return new_secret()[:32]


def require_room(caller: Caller, claimed: Task) -> None:
    if settings.BILLING:
        # Its finish will be stored whatever the limits, so it must not begin past them.
        quotas.require_write(caller.workspace_id, 0, 0)
        others = queries.held_in(caller.workspace_id).exclude(id=claimed.id)
        quotas.require_room(caller.workspace_id, "held_tasks", others)
