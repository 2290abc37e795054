"""A write, as every front end makes it."""

from collections.abc import Sequence
from typing import Any

from awareness.accounts.callers import Caller, Right
from awareness.core.idempotency import run_once
from memories.catalog import access_memory
from memories.recording import NewEvent, Receipt, record_events


def record(
    caller: Caller,
    memory_id: object,
    events: Sequence[NewEvent],
    *,
    collapse: bool = True,
    idempotency_key: str = "",
) -> Receipt:
    # Before any replay, so that a caller who has lost access learns nothing from one.
    memory = access_memory(caller, memory_id, Right.WRITE)

    def write() -> dict[str, Any]:
        return vars(record_events(caller, memory, events, collapse=collapse))

    if not idempotency_key:
        return Receipt(**write())
    outcome = run_once(
        caller.workspace_id,
        key=f"{caller.key_id}:{idempotency_key}",
        request=[memory.id, collapse, [vars(event) for event in events]],
        write=write,
    )
    return Receipt(**outcome)
