"""Store a file's text as one session of events."""

from awareness.accounts.callers import Caller
from awareness.core import limits
from awareness.core.errors import Conflict
from awareness.core.ids import digest
from awareness.core.redaction import MARK
from memories.events.recording import NewEvent, Outcome, Receipt, record_events
from memories.models import Event, Kind, Memory, Scope
from memories.search.splitting import split

# So that a part stays under the limit on content, in any script.
PART_CHARS = limits.CONTENT_BYTES // 4


def record_document(caller: Caller, memory: Memory, name: str, text: str) -> tuple[str, Receipt]:
    """Return its session id too. The same name with the same text is stored once."""
    # Before it is cut, because a secret or a private span could lie across two parts.
    name, text = memory.redact(name), memory.redact(text)
    session = _redacted_since(memory, name, text) or f"upload:{digest(name, text)[:24]}"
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


def _redacted_since(memory: Memory, name: str, text: str) -> str | None:
    """The session of this file, if it was stored with a secret that has been taken out since."""
    if MARK not in name and MARK not in text:
        return None
    events = memory.rows(Event).filter(kind=Kind.EVENT, source="upload", title=name)
    words = "".join(text.split())
    for session in events.values_list("session_id", flat=True).distinct():
        parts = events.filter(session_id=session).order_by("id").values_list("content", flat=True)
        if "".join("".join(parts).split()) == words:
            return session
    return None
