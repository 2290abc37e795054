"""Memories themselves: the one door to them, and their creation, change and deletion."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Case, Q, QuerySet, Value, When
from django.utils import timezone

from awareness.accounts.bound_keys import require_unbound
from awareness.accounts.callers import Caller, Right, audit
from awareness.accounts.models import Role
from awareness.core import sql, tracing
from awareness.core.errors import Forbidden, Invalid
from awareness.core.ids import parse_id
from awareness.core.limits import LABEL_CHARS
from awareness.core.redaction import Redactor, forms_of, identifier
from awareness.core.tenancy import Row, rows_of
from billing import metering, quotas
from memories import personal
from memories.events.deletion import discard_all
from memories.handle import no_such_memory
from memories.models import Event, Memory

_FIND = f"""
SELECT {sql.columns(Memory)} FROM memories_memory
WHERE workspace_id = %(workspace)s AND id = %(id)s AND member_id IS NULL
"""


def access_memory(caller: Caller, memory_id: object, need: Right = Right.READ) -> Memory:
    """Load and authorise together. A foreign id gets the same answer as an unknown one.

    With no id, this is the key's own memory, or else the workspace's only one. Another
    member's personal memory is as foreign as another workspace's.
    """
    caller.require(need)
    if _is_own_personal(caller, memory_id):
        return personal.open_own(caller)
    if memory_id := memory_id or caller.default_memory_id:
        params = {"workspace": caller.workspace_id, "id": parse_id(memory_id)}
        allowed = caller.only_memory_id in (None, params["id"])
        found = sql.load(Memory, _FIND, params) if allowed else []
    else:
        found = list(_visible(caller)[:2])
    if len(found) > 1:
        raise Invalid("memory_id: required, as there are several. GET /api/v1/memories lists them.")
    if not found:
        raise no_such_memory()
    found[0].only_user_id = caller.only_user_id
    return found[0]


def find_by_name(caller: Caller, names: Sequence[str]) -> list[Memory]:
    """A name is a memory's id or, failing that, its external id. Unknown ones are left out."""
    caller.require(Right.READ)
    names = [form for name in names for form in forms_of(name)]
    named = Q(id__in=map(parse_id, names)) | Q(external_id__in=names) & ~Q(external_id="")
    found = list(_visible(caller).filter(named))
    by_name = {each.external_id: each for each in found} | {str(each.id): each for each in found}
    return list(dict.fromkeys(by_name[name] for name in names if name in by_name))


def workspace_of(memory_id: object) -> UUID | None:
    """For a person who belongs to several. It authorises nothing."""
    named = Memory.across_tenants.filter(id=parse_id(memory_id))
    return named.values_list("workspace_id", flat=True).first()


def memory_of_event(caller: Caller, event_id: object) -> Memory | None:
    events = rows_within_reach(caller, Event).filter(id=parse_id(event_id))
    return _visible(caller).filter(id__in=events.values("memory")).first()


def rows_within_reach(caller: Caller, model: type[Row]) -> QuerySet[Row]:
    """For a query over several memories, which must also name them."""
    rows = rows_of(model, caller.workspace_id)
    return rows.filter(user_id=caller.only_user_id) if caller.only_user_id else rows


def list_memories(caller: Caller) -> QuerySet[Memory]:
    """The key's own memory comes first, because several clients take the first."""
    own_first = Case(When(id=caller.default_memory_id, then=0), default=1)
    return _visible(caller).order_by(own_first, "-updated_at", "id")


@transaction.atomic
def create_memory(caller: Caller, *, external_id: str = "", **fields: Any) -> Memory:
    """Make a memory. If one has this external id already, return that one instead."""
    caller.require(Right.MANAGE_MEMORIES)
    if caller.only_memory_id:
        raise Forbidden("This key is limited to one memory, so it cannot create another.")
    fields = {
        **_checked(caller, fields, redacting=True),
        "workspace_id": caller.workspace_id,
        "created_by_id": caller.user_id,
    }
    if external_id:
        named = _visible(caller).filter(external_id__in=forms_of(external_id))
        memory, created = named.get_or_create(
            defaults=fields | {"external_id": identifier(external_id)}
        )
    else:
        memory, created = _visible(caller).create(**fields), True
    if created:
        quotas.require_room(caller.workspace_id, "memories", _visible(caller).exclude(id=memory.id))
        audit(caller, "memory.create", memory.id)
    return memory


@transaction.atomic
def update_memory(caller: Caller, memory_id: object, **fields: Any) -> Memory:
    memory = access_memory(caller, memory_id, Right.MANAGE_MEMORIES)
    if memory.is_personal:
        raise Invalid("memory_id: a personal memory has no settings to change.")
    fields = _checked(caller, fields, redacting=memory.redact_secrets)
    _visible(caller).filter(id=memory.id).update(**fields, updated_at=timezone.now())
    audit(caller, "memory.update", memory.id)
    return access_memory(caller, memory.id)


def hold_settings(caller: Caller, memory_id: UUID) -> Memory:
    """As they are now. Until the transaction ends, nobody else can change them."""
    if memory := _visible(caller).select_for_update(no_key=True).filter(id=memory_id).first():
        return memory
    raise no_such_memory()


def may_delete(caller: Caller, memory: Memory) -> bool:
    is_theirs = memory.created_by_id == caller.user_id
    return caller.may(Right.DELETE) and (is_theirs or caller.may(Right.ADMINISTER))


@transaction.atomic
def delete_memory(caller: Caller, memory_id: object) -> None:
    require_unbound(caller, "the memory")
    memory = access_memory(caller, memory_id, Right.DELETE)
    if memory.is_personal:
        personal.erase(caller.workspace_id, caller.member_id)
        return
    if not may_delete(caller, memory):
        raise Forbidden("Only an admin or the memory's creator can delete it.")
    memory.lock()
    audit(caller, "memory.delete", memory.id)
    metering.count_as_emptied(memory.workspace_id, memory.id)
    discard_all(memory)


def projects_in(workspace_id: UUID) -> QuerySet[Memory]:
    """Every memory but the personal ones."""
    return Memory.objects.of(workspace_id).filter(member=None)


def audit_use(caller: Caller, action: str, memory: Memory) -> None:
    """Admins read the log, and what a member does in their personal memory is not for them."""
    if not memory.is_personal:
        audit(caller, action, memory.id)


def _is_own_personal(caller: Caller, memory_id: object) -> bool:
    own = caller.personal_memory_id
    return memory_id == personal.ALIAS or (own is not None and own == parse_id(memory_id))


def _visible(caller: Caller) -> QuerySet[Memory]:
    memories = projects_in(caller.workspace_id)
    if caller.only_user_id:
        # Each is loaded as that user's handle.
        memories = memories.annotate(only_user_id=Value(caller.only_user_id))  # type: ignore[no-redef]
    return memories.filter(id=caller.only_memory_id) if caller.only_memory_id else memories


def _checked(caller: Caller, fields: dict[str, Any], *, redacting: bool) -> dict[str, Any]:
    if fields.get("redact_secrets", redacting) != redacting and caller.role != Role.OWNER:
        raise Forbidden("redact_secrets: only an owner can change this.")
    redacted: dict[str, Any] = tracing.followed(Redactor()).json(fields)
    # The redactor's mark can be longer than what it replaced.
    for label in redacted.keys() & {"name", "custom_type"}:
        redacted[label] = redacted[label][:LABEL_CHARS]
    return redacted
