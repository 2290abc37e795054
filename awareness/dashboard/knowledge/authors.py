"""Who wrote or changed something, by name."""

from collections.abc import Iterable
from functools import partial
from typing import Any
from uuid import UUID

from awareness.accounts.audit_log import actor_names
from awareness.dashboard.forms import Values
from awareness.dashboard.visits import MemoryVisit
from memories.models import Edited, Memory

# What a form shows under another name than the row's own.
_STORED_AS = {
    "text": ("title", "summary", "details", "detail", "name", "methods", "pitfalls"),
    "pin": ("pinned",),
    "pause": ("paused",),
    "expiry": ("expires_at",),
    "standing": ("status",),
    "times": ("cron", "run_at", "timezone"),
    "zone": ("timezone",),
    "level": ("details",),
    "mitigation": ("details",),
    "lines": ("methods",),
    "triggers": ("trigger_conditions",),
}


def names(memory: Memory, actor_ids: Iterable[UUID | None]) -> dict[Any, str]:
    """An actor that is not known has no entry."""
    known = {each for each in actor_ids if each}
    return actor_names(memory.workspace_id, known) if known else {}


def editor_of(memory: Memory, row: Edited) -> str:
    return names(memory, [row.editor_id]).get(row.editor_id, "")


def changes(visit: MemoryVisit, row: Edited, now: Values) -> dict[str, Any]:
    """`visit.changes`, which names whoever changed the very fields that clash."""
    return visit.changes(now, partial(_editors, visit.memory, row))


def expect(visit: MemoryVisit, row: Edited, now: Values, what: str = "") -> None:
    """Likewise for `visit.expect`."""
    visit.expect(now, partial(_editors, visit.memory, row), what)


def _editors(memory: Memory, row: Edited, shown: Iterable[str]) -> str:
    fields = [field for name in shown for field in _STORED_AS.get(name, (name,))]
    return " and ".join(sorted({*names(memory, row.editors_of(fields)).values()}))
