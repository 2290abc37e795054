"""Empty a project's spool: read notes into batches, and send the batches."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from awareness.client.connections import Connection
from awareness.client.hooks.capture import Conversation
from awareness.client.hooks.notes import Note
from awareness.client.hooks.spool import Spool
from awareness.client.hosts import host_named
from awareness.client.hosts.base import Moment
from awareness.client.importers import sending
from awareness.client.importers.records import Problem, Record

_SERVER_FAILED = 500
_REQUEST_SECONDS = 30
_INHERITED_KEPT = 300
_STATE_KEPT_SECONDS = 90 * 86_400


def read_notes(spool: Spool) -> None:
    by_conversation: dict[tuple[str, str], dict[Path, Note]] = defaultdict(dict)
    for path in spool.waiting("notes"):
        try:
            note = Note.of(spool.read(path))
        except (KeyError, TypeError):
            path.unlink()
            continue
        by_conversation[_host_of(path), note.event.session][path] = note
    for (host, session), notes in by_conversation.items():
        try:
            _spool_turns(spool, host, session, list(notes.values()))
        except OSError:
            raise
        except Exception as error:
            # Else it would fail again each time, and hold up the other conversations.
            spool.mark(host, "error", message=f"A conversation was not read: {error!r}")
            for path in notes:
                spool.add("refused", host, {"note": spool.read(path), "reason": repr(error)})
        for path in notes:
            path.unlink()
        if any(note.event.moment == Moment.ENDED for note in notes.values()):
            _drop_old_state(spool)


def send_outbox(spool: Spool, server: Connection) -> None:
    """Raises CommandError when the server takes nothing at all, and keeps what is unsent."""

    def post(body: dict[str, Any]) -> Any:
        return server.call("POST", f"{server.memory_path}/import", body, seconds=_REQUEST_SECONDS)

    for path in spool.waiting("outbox"):
        host, saved = _host_of(path), spool.read(path)
        records = [Record(saved["type"], each, "") for each in saved.get("records", [])]
        results = (
            list(sending.send(post, records, (*sending.SPOILT, _SERVER_FAILED))) if records else []
        )
        again = []
        for record, result in results:
            if result["outcome"] == "skipped":
                spool.mark(host, "error", message=f"A turn was refused: {result['reason']}")
                if result.get("status") == _SERVER_FAILED:
                    again.append(record.fields)
                else:
                    spool.add("refused", host, {"record": record.fields, **result})
        if any(result["outcome"] != "skipped" for _, result in results):
            spool.mark(host, "capture", saved["session"])
            _note_inherited(spool, host, saved["session"], [result for _, result in results])
        if again:
            spool.write(path, {**saved, "records": again})
        else:
            path.unlink()


def _spool_turns(spool: Spool, host: str, session: str, notes: list[Note]) -> None:
    conversation = Conversation(spool, host_named(host), session)
    for batch in sending.batches(iter(conversation.catch_up(notes))):
        if isinstance(batch, Problem):
            spool.mark(host, "error", message=f"A turn was not sent: it is {batch.cause}.")
            continue
        records = [each.fields for each in batch[0]]
        spool.add(
            "outbox", host, {"session": session, "type": batch[0][0].type, "records": records}
        )
    # Last. If it is lost, turns are only sent again.
    conversation.save()


def _note_inherited(spool: Spool, host: str, session: str, results: list[dict[str, Any]]) -> None:
    if known := [x["id"] for x in results if x.get("session_id", session) != session]:
        conversation = Conversation(spool, host_named(host), session)
        inherited = [*conversation.progress.inherited, *known]
        conversation.progress.inherited = inherited[-_INHERITED_KEPT:]
        conversation.save()


def _drop_old_state(spool: Spool) -> None:
    for path in (spool.path / "conversations").iterdir():
        old = time.time() - path.stat().st_mtime > _STATE_KEPT_SECONDS
        if old and path.suffix != ".muted":
            path.unlink()


def _host_of(path: Path) -> str:
    return path.suffixes[0].lstrip(".")
