"""Who is asking, and what they may do. Every domain function takes a Caller."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Self
from uuid import UUID

from django.utils import timezone

from awareness.accounts.models import Access, Member, Role
from awareness.core import sql
from awareness.core.errors import Forbidden, InsufficientScope, NotFound, Suspended

_AUDIT = """
INSERT INTO accounts_auditentry
    (workspace_id, action, user_id, key_id, target_id, target_user_id, number, created_at)
SELECT id, %(action)s, %(user)s, %(key)s::uuid, %(target)s, %(person)s::uuid,
       %(number)s::integer, %(now)s
FROM accounts_workspace WHERE id = %(workspace)s FOR KEY SHARE
RETURNING id
"""


class Right(Enum):
    READ = "read"
    WRITE = "write"
    DELETE = "delete"
    MANAGE_MEMORIES = "create or change memories"
    MANAGE_KEYS = "manage keys"
    ADMINISTER = "administer the workspace"


_ALL = frozenset(Right)
_OF_ROLE: dict[str, frozenset[Right]] = {
    Role.OWNER: _ALL,
    Role.ADMIN: _ALL,
    Role.MEMBER: _ALL - {Right.ADMINISTER},
    Role.VIEWER: frozenset({Right.READ, Right.MANAGE_KEYS}),
}
_OF_ACCESS: dict[str, frozenset[Right]] = {
    Access.FULL: _ALL,
    Access.READ: frozenset({Right.READ}),
    Access.TOKEN: frozenset({Right.READ, Right.WRITE}),
}
# All that a key which is bound to one user, or an OAuth grant, can ever do.
_ON_CONTENT = frozenset({Right.READ, Right.WRITE, Right.DELETE})


@dataclass(frozen=True)
class Caller:
    workspace_id: UUID
    member_id: UUID
    user_id: UUID
    role: str
    access: str = Access.FULL
    key_id: UUID | None = None
    only_memory_id: UUID | None = None
    default_memory_id: UUID | None = None
    expires_at: datetime | None = None
    suspended: bool = False
    # The one end user whose rows it may touch.
    only_user_id: str = ""
    # Whether it may open its member's personal memory, and that memory if they have one yet.
    personal: bool = False
    personal_memory_id: UUID | None = None
    # Whether its key is an OAuth grant.
    by_oauth: bool = False

    @classmethod
    def of(cls, member: Member) -> Self:
        """A person who is signed in."""
        suspended = member.workspace.suspended_at is not None
        return cls(member.workspace_id, member.id, member.user_id, member.role, suspended=suspended)

    @property
    def actor_id(self) -> UUID:
        """What tells this caller from others: its key or, with none, its member."""
        return self.key_id or self.member_id

    def as_token_for(self, memory_id: UUID) -> Self:
        return replace(
            self, access=Access.TOKEN, only_memory_id=memory_id, default_memory_id=memory_id
        )

    def may(self, right: Right) -> bool:
        if (self.only_user_id or self.by_oauth) and right not in _ON_CONTENT:
            return False
        return right in _OF_ROLE[self.role] and right in _OF_ACCESS[self.access]

    def require(self, right: Right) -> None:
        if self.suspended:
            raise Suspended
        if right not in _OF_ROLE[self.role]:
            raise Forbidden(f"The {self.role} role cannot {right.value}. Ask an admin.")
        if self.by_oauth and right not in _ON_CONTENT:
            raise Forbidden(f"An app that signed in cannot {right.value}. Use a key.")
        if self.by_oauth and right not in _OF_ACCESS[self.access]:
            raise InsufficientScope(f"This app may only read. To {right.value}, sign in again.")
        if right not in _OF_ACCESS[self.access]:
            kind = "A read-only key" if self.access == Access.READ else "A keyless caller"
            raise Forbidden(f"{kind} cannot {right.value}. Use a key with full access.")
        if not self.may(right):
            raise Forbidden(f"A key that is bound to one user_id cannot {right.value}.")


def audit(
    caller: Caller,
    action: str,
    target_id: UUID,
    person: UUID | None = None,
    *,
    number: int | None = None,
) -> None:
    """Raises if the workspace was deleted meanwhile, and otherwise holds off its deletion."""
    entry = {"action": action, "user": caller.user_id, "key": caller.key_id, "target": target_id}
    place = {"workspace": caller.workspace_id, "now": timezone.now()}
    if not sql.execute(_AUDIT, {**entry, **place, "person": person, "number": number}):
        raise workspace_gone()


def workspace_gone() -> NotFound:
    return NotFound("This workspace has just been deleted.")
