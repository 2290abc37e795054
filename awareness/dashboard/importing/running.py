"""The worker's side of an upload: what `awareness import` does, with no HTTP in between."""

import json
import time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.db import OperationalError

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import Member
from awareness.archive import exchange
from awareness.archive.exchange import ImportInput, NotesInput
from awareness.archive.models import Upload
from awareness.archive.uploads import queue, scratch
from awareness.client.connections import Refused
from awareness.client.importers.records import Problem
from awareness.client.importers.run import Run, found_in
from awareness.client.importers.tally import Tally
from awareness.client.importers.uploaded import Uploaded
from awareness.core import shutdown
from awareness.core.cleaning import clean_text, parse_json
from awareness.core.errors import Invalid, Refusal, TooLarge
from awareness.core.redaction import Redactor
from awareness.core.text import clip
from awareness.workflows import preferences
from memories.catalog import access_memory
from memories.models import Memory

PROGRESS_SECONDS = 0.5
_PROBLEM_CHARS = 500


class _Interrupted(Exception):
    """The worker is shutting down, or the upload is no longer its to import."""


def import_waiting() -> None:
    scratch.clear_deserted()
    queue.expire()
    while not shutdown.begun.is_set() and (upload := queue.take_next()):
        _Import(upload).carry_out()


class _Import:
    def __init__(self, upload: Upload) -> None:
        self.upload, self.tally = upload, Tally(dry_run=upload.dry_run)
        self._top = Path()
        self._found, self._is_personal = "", False
        self._total, self._done, self._next_note = 0, 0, 0.0

    def carry_out(self) -> None:
        try:
            self._bring()
        except _Interrupted:
            queue.put_back(self.upload, report=self._report())
        except Refusal as refusal:
            cause = refusal.plainly or refusal.message
            queue.end(self.upload, stopped_because=cause, report=self._report())
        except OperationalError:
            # Another attempt follows, once Postgres is back.
            raise
        except Exception:
            cause = "The server failed. Its log says why."
            queue.end(self.upload, stopped_because=cause, report=self._report())
            raise
        else:
            queue.end(self.upload, report=self._report())

    def _bring(self) -> None:
        with scratch.laid_out(self.upload, self._advance) as (self._top, left_out):
            for name, cause in left_out:
                self.tally.note(Problem(name, cause))
            uploaded = Uploaded(self._top, self.upload.zone)
            self._found = found_in(uploaded.sources)
            self._total = sum(each.size for each in uploaded.sources)
            uploaded.bring(Run(self._post, self.tally, self._advance), self._get)

    def _post(self, batch: dict[str, Any]) -> exchange.ImportReply:
        caller, memory = self._access()
        try:
            # Cleaned as every request's body is.
            given = ImportInput.parse(parse_json(json.dumps(batch)))
            if given.is_personal:
                caller, self._is_personal = preferences.as_themselves(caller), True
            exchange.keep_known_files(memory, given)
            return exchange.take_records(caller, memory, given)
        except (Invalid, TooLarge) as refusal:
            raise Refused(refusal.status, refusal.message) from None

    def _get(self, path: str) -> exchange.NotesReply:
        self._advance()
        given = NotesInput.parse(dict(parse_qsl(urlsplit(path).query)))
        return exchange.list_notes(self._access()[1], given)

    def _access(self) -> tuple[Caller, Memory]:
        """For each batch, as for each request: the person may have lost the right meanwhile."""
        members = Member.objects.of(self.upload.workspace_id).select_related("workspace")
        if (member := members.filter(id=self.upload.member_id).first()) is None:
            raise _Interrupted
        caller = Caller.of(member)
        return caller, access_memory(caller, self.upload.memory_id, Right.WRITE)

    def _advance(self, size: int = 0) -> None:
        self._done += size
        if shutdown.begun.is_set():
            raise _Interrupted
        if time.monotonic() >= self._next_note:
            per_cent = min(100 * self._done // max(self._total, 1), 99)
            so_far = self._report(with_problems=False)
            if not queue.note_progress(self.upload, per_cent=per_cent, report=so_far):
                raise _Interrupted
            self._next_note = time.monotonic() + PROGRESS_SECONDS

    def _report(self, *, with_problems: bool = True) -> dict[str, Any]:
        report = self.tally.report()
        problems = [
            {**each, "where": self._shown(each["where"]), "cause": self._shown(each["cause"])}
            for each in (report["problems"] if with_problems else ())
        ]
        return report | {"problems": problems, "found": self._found, "personal": self._is_personal}

    def _shown(self, text: str) -> str:
        """By the names that the person knows. It is stored, and may quote a file."""
        own = clean_text(text).replace(f"{self._top}/", "") if self._top.name else text
        return clip(Redactor().text(own), _PROBLEM_CHARS)
