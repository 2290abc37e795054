"""`awareness import`: send what the importers read, in batches, and report on it."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from rich.console import Console
from rich.progress import Progress

from awareness.cli.output import print_json, say
from awareness.client.connections import Connection, Refused, current_connection
from awareness.client.importers.reading import Problem, Read, Record
from awareness.client.importers.sources import find_sources
from awareness.core import limits
from awareness.runtime.errors import CommandError

# The memory's other writers wait for a batch, so it is short.
BATCH_RECORDS = 200
BATCH_BYTES = 2**20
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

    def note(self, problem: Problem) -> None:
        self.skipped += problem.skipped
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(problem)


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
    server, tally, stopped = current_connection(), Tally(), None
    files = Counter(kind for kind, _ in dict.fromkeys((x.kind, x.path) for x in sources))
    say("Found: " + ", ".join(f"{kind} ({count})" for kind, count in files.items()), err=True)

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Importing", total=sum(each.size for each in sources))

        def everything() -> Read:
            for done, source in zip(
                accumulate((x.size for x in sources), initial=0), sources, strict=False
            ):
                progress.update(bar, completed=done)
                yield from source.read()

        try:
            for batch, size in _batches(everything(), tally):
                _send(server, batch, tally, dry_run=dry_run)
                progress.advance(bar, size)
        except CommandError as error:
            stopped = error
    _report(tally, dry_run=dry_run, as_json=as_json)
    if stopped:
        raise CommandError(f"It stopped there: {stopped} Run it again to add the rest.")
    if tally.skipped and not any(tally.counts.values()):
        sys.exit(1)


def _batches(read: Read, tally: Tally) -> Iterator[tuple[list[Record], int]]:
    batch: list[Record] = []
    size = 0
    for each in read:
        if isinstance(each, Problem):
            tally.note(each)
        elif (own := len(json.dumps(each.fields))) > limits.REQUEST_BYTES - 1000:
            tally.note(Problem(each.where, f"larger than {limits.REQUEST_BYTES // 2**20} MiB"))
        else:
            if batch and (
                each.type != batch[0].type
                or len(batch) == BATCH_RECORDS
                or size + own > BATCH_BYTES
            ):
                yield batch, size
                batch, size = [], 0
            batch.append(each)
            size += own
    if batch:
        yield batch, size


def _send(server: Connection, batch: list[Record], tally: Tally, *, dry_run: bool) -> None:
    body = {"type": batch[0].type, "records": [each.fields for each in batch], "dry_run": dry_run}
    try:
        reply = _patiently(server, body)
    except Refused as refusal:
        if refusal.status not in (400, 413):
            raise
        # Something in it, such as JSON nested too deeply, spoils the whole request.
        if len(batch) == 1:
            tally.note(Problem(batch[0].where, str(refusal)))
        else:
            middle = len(batch) // 2
            for half in (batch[:middle], batch[middle:]):
                _send(server, half, tally, dry_run=dry_run)
        return
    tally.redactions.update(reply["redactions"])
    for record, result in zip(batch, reply["results"], strict=True):
        if result["outcome"] in _OUTCOMES:
            tally.counts[result["outcome"]][record.type.removeprefix("archived_")] += 1
        else:
            tally.note(Problem(record.where, result["reason"]))


def _patiently(server: Connection, body: object) -> Any:
    """Sending a batch twice is harmless."""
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
