"""The one way to a memory's rows, its SQL, its lock and its count of redactions.

A `Memory` is its own handle, and `catalog.access_memory` loads a new one for each request. For a
key that is bound to one end user, it shows only that user's rows, and writes under no other.
"""

from collections import Counter
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from awareness.accounts.bound_keys import another_user
from awareness.core import lock_waits, sql, tracing
from awareness.core.errors import NotFound
from awareness.core.redaction import Redactor
from awareness.core.tenancy import TenantModel, rows_of

Row = TypeVar("Row", bound=TenantModel)
Value = TypeVar("Value")

# The condition by which a statement for `run` keeps to its memory.
IN_MEMORY = "workspace_id = %(workspace)s AND memory_id = %(memory)s"
# The condition by which it keeps to the handle's end user, if the handle has one.
OF_USER = "%(only_user)s::text IN ('', user_id)"
_EXISTS = f"""
SELECT EXISTS (SELECT FROM memories_webhook WHERE {IN_MEMORY})
FROM memories_memory WHERE workspace_id = %(workspace)s AND id = %(memory)s
"""


def no_such_memory() -> NotFound:
    return NotFound(
        "memory_id: no such memory. GET /api/v1/memories lists yours.",
        plainly="There is no such memory. It may have been deleted, or be in another's workspace.",
    )


class MemoryHandle:
    id: Any
    workspace_id: UUID
    redact_secrets: Any
    only_user_id: str = ""
    # `lock` finds out, so that a write to a memory with none sends no statement for them.
    may_have_webhooks: bool = True

    @property
    def columns(self) -> dict[str, UUID]:
        """What places a row in this memory."""
        return {"workspace_id": self.workspace_id, "memory_id": self.id}

    def rows(self, model: type[Row]) -> QuerySet[Row]:
        rows = rows_of(model, self.workspace_id).filter(memory_id=self.id)
        is_divided = self.only_user_id and hasattr(model, "user_id")
        return rows.filter(user_id=self.only_user_id) if is_divided else rows

    def user(self, named: str) -> str:
        """The end user that a request is about, given the one that it names, if any."""
        if self.only_user_id and named not in ("", self.only_user_id):
            raise another_user()
        return self.only_user_id or named

    def whole(self) -> Self:
        """With every user's rows, for work whose results the caller is not shown."""
        handle = copy(self)
        handle.only_user_id = ""
        return handle

    def run(self, statement: str, /, **params: Any) -> list[Any]:
        """Run one statement, which is given `%(workspace)s` and `%(memory)s` to filter by."""
        return sql.execute(statement, self._scoped(params))

    def run_under(self, settings: dict[str, str], statement: str, /, **params: Any) -> list[Any]:
        """Like `run`, with these settings of Postgres's."""
        return sql.execute_under(settings, statement, self._scoped(params))

    def run_once(self, statements: str, /, **params: Any) -> list[Any]:
        """Like `run`, but planned for these very values, and not kept. There may be several."""
        return sql.run(statements, self._scoped(params))

    def load(self, model: type[Row], statement: str, /, **params: Any) -> list[Row]:
        """Like `run`, for a statement that returns columns of the model's table."""
        return sql.load(model, statement, self._scoped(params))

    def lock(self) -> None:
        """Have the memory to oneself until the transaction ends, to change or delete in it.

        Take it before `lock_to_append`: two holders of that one would wait for each other here.
        """
        self._wait_for("pg_advisory_xact_lock")
        # A statement of its own, which sees what the last holder did.
        if not (found := self.run(_EXISTS)):
            raise no_such_memory()
        self.may_have_webhooks = found[0][0]

    def lock_to_append(self) -> None:
        """Keep out whoever would `lock`, but not others who append, until the transaction ends."""
        self._wait_for("pg_advisory_xact_lock_shared")

    def _wait_for(self, lock: str) -> None:
        statement = f"SELECT {lock_waits.LIMIT}, {lock}(%(key)s::bigint)"
        timeout = lock_waits.timeout_for("memory", self.id)
        self.run(statement, key=self._lock_key, lock_timeout=timeout)

    def try_lock_to_append(self) -> bool:
        """For the worker, which has other memories to get on with."""
        statement = "SELECT pg_try_advisory_xact_lock_shared(%(key)s::bigint)"
        return bool(self.run(statement, key=self._lock_key)[0][0])

    def redact(self, value: Value) -> Value:
        """Take the secrets out of text or JSON that is to be stored, and count them."""
        redacted: Value = self._counting_redactor.json(value)
        return redacted

    def redact_name(self, name: str) -> str:
        """Like `redact`, for what tells rows apart: two secrets do not become the same."""
        return self._counting_redactor.name(name)

    @property
    def redactions(self) -> Counter[str]:
        """What `redact` has taken out since this handle was loaded, by kind."""
        return self._counting_redactor.found

    def redactor(self) -> Redactor:
        """One whose finds are not counted, for text that is only compared with what is stored."""
        return Redactor(secrets=self.redact_secrets)

    @cached_property
    def _counting_redactor(self) -> Redactor:
        return tracing.followed(self.redactor())

    @property
    def _lock_key(self) -> int:
        # The low bits of an id are its random ones.
        return int(self.id.int % 2**63)

    def _scoped(self, params: dict[str, Any]) -> dict[str, Any]:
        scope = {"workspace": self.workspace_id, "memory": self.id, "only_user": self.only_user_id}
        return params | scope
