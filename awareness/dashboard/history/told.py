"""Lay out what a model was told, for the page of its conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from awareness.dashboard.history.naming import url_of
from awareness.dashboard.history.remedies import Remedies, remedies_for
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows import preferences, recounting
from awareness.workflows.recounting import Since, Told
from memories.models import Injection, Why

_FOR_THE_PROMPT = (Why.MATCHED, Why.LINKED, Why.OUTCOME)
_OPENINGS = {"start": "at the start", "fork": "at the fork", "compaction": "after a compaction"}


@dataclass(frozen=True)
class Line:
    told: Told
    url: str = ""
    successor_url: str = ""
    remedies: Remedies | None = None


@dataclass(frozen=True)
class Part:
    """What one request was told on one occasion. Gemini's first prompt brings its opening too."""

    record: Injection
    # opening, prompt or file.
    occasion: str
    title: str
    lines: list[Line]
    # The record's cost is shown once.
    is_last: bool

    @property
    def moved_on(self) -> int:
        return sum(x.told.since not in (Since.SAME, Since.PRIVATE) for x in self.lines)


def parts_of(visit: MemoryVisit, records: Sequence[Injection]) -> dict[UUID, list[Part]]:
    """By record."""
    told = recounting.recount(preferences.as_themselves(visit.caller), visit.memory, records)
    return {record.id: _parts(visit, record, told[record.id]) for record in records}


def _parts(visit: MemoryVisit, record: Injection, told: list[Told]) -> list[Part]:
    lines: dict[str, list[Line]] = {
        occasion: []
        for occasion, applies in (
            ("opening", record.opening),
            ("prompt", record.prompt),
            ("file", record.of_files),
        )
        if applies
    }
    for each in told:
        why = each.item.why
        occasion = "prompt" if why in _FOR_THE_PROMPT else "file" if why == Why.FILE else "opening"
        lines.setdefault(occasion, []).append(_line(visit, each, f"{record.id}-{occasion}"))
    titles = {
        "opening": _OPENINGS.get(record.opening, ""),
        "prompt": "for this prompt",
        "file": "to a sub-agent, on opening a file" if record.by_sub_agent else "on opening a file",
    }
    last = [*lines][-1:]
    return [Part(record, x, titles[x], found, [x] == last) for x, found in lines.items()]


def _line(visit: MemoryVisit, told: Told, place: str) -> Line:
    if told.thing is None:
        return Line(told)
    url = partial(url_of, visit)
    successor_url = url(told.successor) if told.successor else ""
    return Line(told, url(told.thing), successor_url, remedies_for(visit, told.thing, place))
