"""Decisions that a later conversation changes, and look-alikes that change nothing."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "knowledge/decisions"
NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)
_ACTORS = {"U": "user", "A": "assistant", "N": ""}


@dataclass
class Case:
    number: int
    is_changed: bool
    style: str
    question: str = ""
    about_the_past: str = ""
    # Each has its case's number and its side, "older" or "newer", in its metadata.
    events: list[dict] = field(default_factory=list)

    def side_of(self, hit):
        metadata = hit["metadata"]
        return metadata.get("side") if metadata.get("case") == self.number else None


def read_cases(file):
    blocks = [x for x in file.read_text().strip().split("\n\n") if x.startswith("# ")]
    return [_case(number, block.splitlines()) for number, block in enumerate(blocks)]


def _case(number, lines):
    _, kind, style = lines[0].split()
    case, sides = Case(number, kind == "changed", style), iter(["older", "newer"])
    for line in lines[1:]:
        mark, _, text = line.removeprefix("*").partition(" ")
        if mark == "?":
            case.question = text
        elif mark == "<":
            case.about_the_past = text
        elif mark == "@":
            side, time = next(sides), NOW - timedelta(days=int(text), hours=3)
        else:
            time += timedelta(minutes=1)
            actor = _ACTORS[mark[0]]
            case.events.append(
                {
                    "content": text,
                    "actor": actor,
                    "session_id": f"{number}-{side}" if actor else "",
                    "timestamp": time.isoformat(),
                    "metadata": {"case": number, "side": side},
                }
            )
    return case


class Outcome(NamedTuple):
    newer_leads: bool | None = None
    older_leads_for_the_past: bool | None = None
    # Only a mark can demote a hit, so this counts both.
    is_wronged: bool | None = None


def judge(case, recall):
    hits = recall(case.question, as_of=NOW.isoformat())
    if not case.is_changed:
        return Outcome(is_wronged=any("disputed_by" in hit for hit in hits if case.side_of(hit)))
    past = recall(case.about_the_past, as_of=NOW.isoformat())
    now, then = (case.side_of(each[0]) if each else None for each in (hits, past))
    return Outcome(now == "newer", then == "older")
