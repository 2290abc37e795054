"""Count what became of an import's records, and put that in words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from awareness.client.importers.archived_rows import HISTORY
from awareness.client.importers.records import Problem, Record

PROBLEMS_KEPT = 1000
_OUTCOMES = {
    "added": "Added",
    "updated": "Updated",
    "retired": "Retired",
    "known": "Skipped, as already there",
    "deleted": "Skipped, as deleted earlier",
    "left_out": "Left out",
}
_STORED_AS = {"turn": "event", "commit": "event", "revert": "event", "note": "card"}


@dataclass
class Tally:
    counts: dict[str, Counter[str]] = field(
        default_factory=lambda: {x: Counter() for x in _OUTCOMES}
    )
    redactions: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    skipped: int = 0
    dry_run: bool = False
    # As it was typed, which is how a problem's place is given.
    named: Path | None = None
    # The last row that was counted, with its outcome. The parts of its history follow it.
    _row: tuple[str, str] = ("", "")

    def note(self, problem: Problem) -> None:
        self.skipped += problem.skipped
        if len(self.problems) < PROBLEMS_KEPT:
            self.problems.append(replace(problem, where=self._as_typed(problem.where)))

    def report(self) -> dict[str, Any]:
        problems = [vars(each) for each in self.problems]
        counts = {**self.counts, "skipped": self.skipped, "redactions": self.redactions}
        return {"dry_run": self.dry_run, **counts, "problems": problems}

    def _as_typed(self, where: str) -> str:
        if self.named and where.startswith(real := str(self.named.resolve())):
            return (str(self.named) + where.removeprefix(real)).removeprefix("./")
        return where

    def count(self, record: Record, result: dict[str, Any]) -> None:
        if record.type == HISTORY:
            self._count_history(record, result)
            return
        if record.type == "revert" and result["outcome"] == "known":
            return
        kind = _STORED_AS.get(record.type) or record.type.removeprefix("archived_")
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


def lines_of(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each as a label, and what it counts."""
    for outcome, label in _OUTCOMES.items():
        if (counted := report[outcome]) or outcome == "added":
            yield label, listed(counted) or "nothing"
    if report["skipped"]:
        yield "Skipped, as faulty", f"{report['skipped']:,}"
    if report["redactions"]:
        yield "Redacted", listed(report["redactions"])


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{kind} ({count:,})" for kind, count in counts.items())
