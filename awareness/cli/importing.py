"""`awareness import`: send what the importers read, in batches, and report on it."""

import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from rich.console import Console
from rich.progress import Progress

from awareness.cli.output import print_json, say
from awareness.client.addresses import connected_root
from awareness.client.connections import Connection, Refused, connected, current_connection
from awareness.client.importers import archives
from awareness.client.importers.archived_rows import HISTORY
from awareness.client.importers.history import find_history
from awareness.client.importers.reading import Problem, Read, Record
from awareness.client.importers.sending import batches, send
from awareness.client.importers.sources import Source, find_sources
from awareness.runtime.errors import CommandError
from awareness.runtime.folders import DataFolder

_PROBLEMS_KEPT = 1000
_PROBLEMS_SHOWN = 20
_ATTEMPTS = 5
_OUTCOMES = {
    "added": "Added",
    "updated": "Updated",
    "known": "Skipped, as already there",
    "deleted": "Skipped, as deleted earlier",
}


@dataclass
class Tally:
    counts: dict[str, Counter[str]] = field(
        default_factory=lambda: {x: Counter() for x in _OUTCOMES}
    )
    redactions: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    skipped: int = 0
    dry_run: bool = False
    # The last row that was counted, with its outcome. The parts of its history follow it.
    _row: tuple[str, str] = ("", "")

    def note(self, problem: Problem) -> None:
        self.skipped += problem.skipped
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(problem)

    def count(self, record: Record, result: dict[str, Any]) -> None:
        if record.type == HISTORY:
            self._count_history(record, result)
            return
        kind = "event" if record.type == "turn" else record.type.removeprefix("archived_")
        self._row = kind, result["outcome"]
        if result["outcome"] in _OUTCOMES:
            self.counts[result["outcome"]][kind] += 1
        else:
            self.note(Problem(record.where, result["reason"]))

    def _count_history(self, record: Record, result: dict[str, Any]) -> None:
        kind, outcome = self._row
        if (outcome, result["outcome"]) == ("known", "added"):
            # An earlier import was cut off within this row.
            self.counts["known"] -= Counter([kind])
            self.counts["updated"][kind] += 1
            self._row = kind, "updated"
        elif outcome in ("added", "updated") and result["outcome"] != "added" and not self.dry_run:
            cause = result.get("reason", "it was changed here meanwhile")
            self.note(Problem(record.where, f"the rest of its history is left out: {cause}"))
            self._row = kind, "skipped"


def import_path(path: Path, zone: str | None, *, dry_run: bool, as_json: bool) -> None:
    zone = zone or tzlocal.get_localzone_name() or "UTC"
    try:
        ZoneInfo(zone)
        sources = find_sources(path, zone)
    except (ZoneInfoNotFoundError, ValueError):
        raise CommandError(
            f"--timezone: {zone!r} is unknown. Give one such as Europe/Berlin."
        ) from None
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}") from None
    if not sources:
        raise CommandError(f"{path} holds no transcript, Macrodata folder, Markdown or export.")
    _import(current_connection(), sources, dry_run=dry_run, as_json=as_json)


def import_history(*, dry_run: bool, as_json: bool) -> None:
    data = DataFolder.from_environment()
    root, server = connected_root(data.path, Path.cwd()), connected(data, Path.cwd())
    if not (root and server):
        raise CommandError("This project has no memory yet. Run `awareness install` here first.")
    _import(server, find_history(data.path, root), dry_run=dry_run, as_json=as_json)


def _import(server: Connection, sources: list[Source], *, dry_run: bool, as_json: bool) -> None:
    tally, stopped = Tally(dry_run=dry_run), None
    files = Counter(kind for kind, _ in dict.fromkeys((x.kind, x.path) for x in sources))
    say(f"Found: {_listed(files) or 'no past conversation of this project'}", err=True)

    def post(body: dict[str, Any]) -> Any:
        reply = _patiently(server, {**body, "dry_run": dry_run})
        tally.redactions.update(reply["redactions"])
        return reply

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Importing", total=sum(each.size for each in sources))

        def everything() -> Read:
            for done, source in zip(
                accumulate((x.size for x in sources), initial=0), sources, strict=False
            ):
                progress.update(bar, completed=done)
                yield from source.read()

        try:
            for batch in batches(everything()):
                if isinstance(batch, Problem):
                    tally.note(batch)
                    continue
                for record, result in send(post, batch[0]):
                    tally.count(record, result)
                progress.advance(bar, batch[1])
        except CommandError as error:
            stopped = error
    _report(tally, dry_run=dry_run, as_json=as_json)
    if stopped:
        raise CommandError(f"It stopped there: {stopped} Run it again to add the rest.")
    if tally.skipped:
        say(f"Not everything was imported. Skipped, as faulty: {tally.skipped:,}", err=True)
        # Other programs' files often have a stray line, but an export is meant to arrive whole.
        if archives.KIND in files or not any(tally.counts.values()):
            sys.exit(1)


def _patiently(server: Connection, body: object) -> Any:
    for attempt in range(_ATTEMPTS - 1):
        try:
            return server.call("POST", f"{server.memory_path}/import", body, seconds=600)
        except Refused as refusal:
            if refusal.status not in (429, 503):
                raise
            time.sleep(4 * 2**attempt)
    return server.call("POST", f"{server.memory_path}/import", body, seconds=600)


def _report(tally: Tally, *, dry_run: bool, as_json: bool) -> None:
    if as_json:
        problems = [vars(each) for each in tally.problems]
        counts = {**tally.counts, "skipped": tally.skipped, "redactions": tally.redactions}
        print_json({"dry_run": dry_run, **counts, "problems": problems})
        return
    if dry_run:
        say("A dry run: nothing was stored.", bold=True)
    for outcome, label in _OUTCOMES.items():
        if (counted := tally.counts[outcome]) or outcome == "added":
            say(f"{label}: {_listed(counted) or 'nothing'}")
    if tally.skipped:
        say(f"Skipped, as faulty: {tally.skipped:,}")
    if tally.redactions:
        say(f"Redacted: {_listed(tally.redactions)}")
    for problem in tally.problems[:_PROBLEMS_SHOWN]:
        say(f"  {problem.where}: {problem.cause}")
    if len(tally.problems) > _PROBLEMS_SHOWN:
        say(f"  There are more. --json lists up to {_PROBLEMS_KEPT:,}.")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())
