"""Who wrote or changed something, by name."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from awareness.accounts.audit_log import actor_names
from awareness.dashboard.forms import Stale, Values
from awareness.dashboard.visits import MemoryVisit
from memories.models import Edited, Memory

Result = TypeVar("Result")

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
    return _naming_editors(visit.memory, row, partial(visit.changes, now))


def expect(visit: MemoryVisit, row: Edited, now: Values, what: str = "") -> None:
    """Likewise for `visit.expect`."""
    _naming_editors(visit.memory, row, partial(visit.expect, now, what=what))


def _naming_editors(memory: Memory, row: Edited, check: Callable[[str], Result]) -> Result:
    try:
        return check("")
    except Stale as stale:
        moved = [x for shown in json.loads(stale.seen) for x in _STORED_AS.get(shown, (shown,))]
    editors = names(memory, row.editors_of(moved))
    return check(" and ".join(sorted({*editors.values()})))
