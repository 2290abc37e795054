"""Search, with the reasons for each hit's place."""

import math
from dataclasses import dataclass

from django.http import HttpResponse
from django.utils.safestring import SafeString

from awareness.dashboard.markup import highlighted
from awareness.dashboard.pages import MemoryVisit, by_htmx, memory_page
from awareness.protocol.events.recall import RecallInput, notice_of
from awareness.workflows.finding import find
from memories.search.budget import excerpt
from memories.search.recall import Hit, Recalled

HITS = 20
EXCERPT_BYTES = 420
_FILTERS = ("scope", "since", "until", "tags", "user_id")
_PARTS = {
    "keyword": "Its words match",
    "vector": "Its meaning is close",
    "neighbours": "The turns around it match",
    "thread": "Its whole session or text matches",
    "date": "It is from the time asked about",
    "reranker": "A deep search judged it relevant",
    "variety": "Its conversation is shown already",
}


@dataclass(frozen=True)
class Reason:
    label: str
    points: float
    # Of the strongest reason on the page.
    share: float


@dataclass(frozen=True)
class Result:
    hit: Hit
    text: SafeString
    reasons: list[Reason]


@memory_page
def search(visit: MemoryVisit) -> HttpResponse:
    query, results, notice = visit.query, [], ""
    if words := query.get("q", "").strip():
        wanted = {"query": words, "limit": HITS, **{name: query.get(name) for name in _FILTERS}}
        wanted |= {name: query.get(name) for name in ("timezone", "effort")}
        given = RecallInput.parse({**wanted, "metadata_filter": {"agent_role": query.get("role")}})
        # Looking at a card is no sign that it was of use.
        recalled = find(visit.caller, visit.memory, given.as_query(), counts_as_use=False)
        results, notice = _results(recalled), notice_of(given, recalled)
    template = "parts/results" if by_htmx(visit.request) else "search"
    filtered = any(query.get(name) for name in (*_FILTERS, "role", "effort"))
    return visit.render(template, results=results, notice=notice, filtered=filtered)


def _results(recalled: Recalled) -> list[Result]:
    parts = [
        {label: x for name, label in _PARTS.items() if _counts(x := hit.explanation.get(name, 0))}
        for hit in recalled.hits
    ]
    strongest = max([1e-9, *(points for each in parts for points in each.values())])
    return [
        Result(
            hit,
            highlighted(_compact(excerpt(hit, recalled.lexemes, EXCERPT_BYTES)), recalled.lexemes),
            [Reason(label, x, max(x, 0) / strongest) for label, x in each.items()],
        )
        for hit, each in zip(recalled.hits, parts, strict=True)
    ]


def _counts(points: float) -> bool:
    return not math.isnan(points) and abs(points) >= 0.05


def _compact(text: str) -> str:
    """The first line often serves as a heading. The rest can run together."""
    first, _, rest = text.strip().partition("\n")
    return f"{first}\n{' '.join(rest.split())}".strip()
