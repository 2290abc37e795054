"""Delete raw conversations after the time that an owner chose. What was drawn from them stays."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, Sum

from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.members import lock_workspace
from awareness.accounts.models import Role, Workspace
from awareness.core.errors import Forbidden
from awareness.workflows import checkpoints
from memories.events import expiry, injections
from memories.events.deletion import bury, remove_events
from memories.events.purging import EVENTS_PER_STEP
from memories.models import Event, Injection, Memory
from memories.sweeping import sweep_for_a_while

MOST_DAYS = 36_500


@dataclass(frozen=True)
class Expiring:
    """What is older than a limit, in all of a workspace's memories."""

    turns: int = 0
    conversations: int = 0
    bytes: int = 0


def days_kept(caller: Caller) -> int | None:
    caller.require(Right.READ)
    chosen = Workspace.objects.filter(id=caller.workspace_id)
    return chosen.values_list("retention_days", flat=True).first()


def foresee(caller: Caller, days: int | None) -> Expiring:
    _require_owner(caller)
    if days is None:
        return Expiring()
    memories = Memory.objects.of(caller.workspace_id).values("id")
    events = Event.objects.of(caller.workspace_id).filter(memory__in=memories)
    totals = events.filter(expiry.older_than(expiry.days_ago(days))).aggregate(
        turns=Count("id"),
        conversations=Count("thread", distinct=True, filter=~Q(session_id="")),
        bytes=Sum("size", default=0),
    )
    return Expiring(**totals)


@transaction.atomic
def choose(caller: Caller, days: int | None) -> None:
    """None keeps them for ever. The worker does the deleting."""
    _require_owner(caller)
    if lock_workspace(caller).retention_days != days:
        Workspace.objects.filter(id=caller.workspace_id).update(retention_days=days)
        audit(caller, "workspace.retention", caller.workspace_id, number=days)


def _require_owner(caller: Caller) -> None:
    caller.require(Right.READ)
    if caller.role != Role.OWNER:
        raise Forbidden("Only an owner can choose how long conversations are kept.")
    caller.require(Right.ADMINISTER)
    if caller.only_memory_id:
        raise Forbidden("This applies to every memory, so it needs a key that opens all of them.")


def expire_where_due() -> bool:
    """Return whether to come back at once. Memories take turns, and a locked one is passed over."""
    return sweep_for_a_while(_memories_due, _take_turn)


def _take_turn(memory: Memory) -> bool:
    memory.lock()
    # Read for each step, so that the deleting stops when the owner thinks better of it.
    since = expiry.kept_since(memory.workspace_id)
    return since is not None and _expire_some(memory, since)


def _memories_due() -> Iterator[Memory]:
    """A suspended workspace is promised that its data is kept."""
    limited = Workspace.objects.filter(retention_days__isnull=False, suspended_at=None)
    for workspace_id in limited.values_list("id", flat=True):
        if since := expiry.kept_since(workspace_id):
            turns = Event.objects.of(workspace_id).filter(expiry.older_than(since))
            records = Injection.objects.of(workspace_id).filter(created_at__lt=since)
            has_turns, has_records = (
                Exists(x.filter(memory=OuterRef("id"))) for x in (turns, records)
            )
            yield from Memory.objects.of(workspace_id).filter(has_turns | has_records)


def _expire_some(memory: Memory, since: datetime) -> bool:
    """Hold the memory's lock. Returns False if there was nothing to do."""
    oldest = memory.rows(Event).filter(expiry.older_than(since)).order_by("occurred_at", "id")
    turns = list(oldest.values_list("id", flat=True)[:EVENTS_PER_STEP])
    old_records = memory.rows(Injection).filter(created_at__lt=since).values_list("id", flat=True)
    records = {*old_records[:EVENTS_PER_STEP], *injections.going_with(memory, turns, {})}
    injections.drop(memory, records)
    if turns:
        bare = memory.rows(Event).filter(id__in=turns, external_id="", time_supplied=False)
        said = bare.values_list("session_id", "user_id", "actor", "content")
        bury(memory, dict.fromkeys(expiry.mark_of(memory, *each) for each in said))
        checkpoints.bar_summaries(memory, turns)
        remove_events(memory, [*{*turns, *checkpoints.drawn_from(memory, turns, [])}])
    return bool(turns or records)
