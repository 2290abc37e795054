"""`awareness import`: send what the importers read, in batches, and report on it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from rich.console import Console
from rich.progress import Progress

from awareness.cli.import_report import report
from awareness.cli.output import say
from awareness.client.addresses import connected_root
from awareness.client.connections import Connection, Refused, connected, current_connection
from awareness.client.importers import archives
from awareness.client.importers.commits.reading import History
from awareness.client.importers.history import find_history
from awareness.client.importers.notes.places import Places
from awareness.client.importers.notes.syncing import NoteSync
from awareness.client.importers.records import Read
from awareness.client.importers.run import Run, found_in
from awareness.client.importers.sources import NOTES, Source, find_sources, folder_of_notes
from awareness.client.importers.tally import Tally
from awareness.runtime.checkouts import checkout_around, project_root
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_ATTEMPTS = 5


class _NothingThere(CommandError):
    pass


class _Import(Run):
    def __init__(self, server: Connection, *, dry_run: bool, as_json: bool) -> None:
        self.server, self.as_json = server, as_json
        self._progress = Progress(console=Console(stderr=True), transient=True)
        self._bar = self._progress.add_task("Importing")
        self._stopped: CommandError | None = None
        advance = partial(self._progress.advance, self._bar)
        super().__init__(partial(self.call, "POST", ""), Tally(dry_run=dry_run), advance)

    @contextmanager
    def reported(self, found: str, total: int) -> Iterator[None]:
        """What was done is reported even if the server stops the rest."""
        if found:
            say(f"Found: {found}", err=True)
        self._progress.update(self._bar, total=total)
        with self._progress:
            try:
                yield
            except _NothingThere:
                raise
            except CommandError as error:
                self._stopped = error
        report(self.tally, as_json=self.as_json)

    def finish(self, *, is_whole_or_nothing: bool = False) -> None:
        if self._stopped:
            raise CommandError(f"It stopped there: {self._stopped} Run it again to add the rest.")
        if self.tally.skipped:
            say(
                f"Not everything was imported. Skipped, as faulty: {self.tally.skipped:,}", err=True
            )
            # Other programs' files often have a stray line, but an export is meant to arrive whole.
            if is_whole_or_nothing or not any(self.tally.counts.values()):
                sys.exit(1)

    def counted(self, read: Read) -> Read:
        for each in read:
            self._progress.advance(self._bar)
            yield each

    def get(self, path: str) -> Any:
        return self.call("GET", f"/{path}", None)

    def call(self, method: str, path: str, body: object) -> Any:
        url = f"{self.server.memory_path}/import{path}"
        ask = partial(self.server.call, method, url, body, seconds=600)
        for attempt in range(_ATTEMPTS - 1):
            try:
                return ask()
            except Refused as refusal:
                if refusal.status not in (429, 503):
                    raise
                time.sleep(4 * 2**attempt)
        return ask()


def import_path(path: Path, zone: str | None, *, dry_run: bool, as_json: bool) -> None:
    zone = zone or tzlocal.get_localzone_name() or "UTC"
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CommandError(
            f"--timezone: {zone!r} is unknown. Give one such as Europe/Berlin."
        ) from None
    try:
        sources = find_sources(path, zone)
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    run = _Import(current_connection(), dry_run=dry_run, as_json=as_json)
    run.tally.named = path
    notes = [each for each in sources if each.kind == NOTES]
    others = [each for each in sources if each.kind != NOTES]
    with run.reported(found_in(sources), sum(each.size for each in sources)):
        run.bring(others)
        if notes or path.is_dir():
            _sync(run, folder_of_notes(path), notes, zone)
        if not (sources or run.tally.counts["retired"]):
            raise _NothingThere(
                f"{path} holds no transcript, Macrodata folder, Markdown or export."
            )
    run.finish(is_whole_or_nothing=any(each.kind == archives.KIND for each in sources))


def _sync(run: _Import, path: Path, notes: list[Source], zone: str) -> None:
    data, here = DataFolder.from_environment(), Path.cwd()
    project = connected_root(data.path, here) or project_root(here)
    sync = NoteSync(run.get, Places(data.random_value("machine_id")), path, project, zone)
    run.sync(sync, notes)


def import_history(*, dry_run: bool, as_json: bool) -> None:
    data = DataFolder.from_environment()
    root, server = connected_root(data.path, Path.cwd()), connected(data, Path.cwd())
    if not (root and server):
        raise CommandError("This project has no memory yet. Run `awareness install` here first.")
    sources, run = find_history(data.path, root), _Import(server, dry_run=dry_run, as_json=as_json)
    found = found_in(sources) or "no past conversation of this project"
    with run.reported(found, sum(each.size for each in sources)):
        run.bring(sources)
    run.finish()


def import_git(folder: Path, *, dry_run: bool, as_json: bool) -> None:
    if not (top := checkout_around(folder)):
        raise CommandError(f"{folder} is not in a git repository.")
    run = _Import(current_connection(), dry_run=dry_run, as_json=as_json)
    history = History(top, lambda body: run.call("POST", "/commits/list", body))
    count = history.count()
    with run.reported(f"commits ({count:,})", count):
        run.deliver(run.counted(history.read()), by_size=False)
    run.finish()
