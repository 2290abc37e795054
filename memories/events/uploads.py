"""Store a file's text as one session of events."""

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.errors import Conflict
from awareness.core.ids import digest
from memories.events.recording import NewEvent, Outcome, Receipt, record_events
from memories.models import Memory, Scope
from memories.search.splitting import split

# So that a part stays under the limit on content, in any script.
PART_CHARS = limits.CONTENT_BYTES // 4


def record_document(caller: Caller, memory: Memory, name: str, text: str) -> tuple[str, Receipt]:
    """Return its session id too. The same name with the same text is stored once."""
    # Before it is cut, because a secret or a private span could lie across two parts.
    text = memory.redact(text)
    session = f"upload:{digest(name, text)[:24]}"
    parts = [
        NewEvent(
            part,
            title=name,
            scope=Scope.KNOWLEDGE,
            event_type="document",
            source="upload",
            session_id=session,
            external_id=f"{session}:{number}",
        )
        for number, part in enumerate(split(text, PART_CHARS))
    ]
    receipt = record_events(caller, memory, parts)
    if set(receipt.outcomes) == {Outcome.DELETED}:
        raise Conflict("file: this very file was deleted. To store it again, rename it.")
    return session, receipt
