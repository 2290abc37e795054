"""Search, with the reasons for each hit's place."""

import math
from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpResponse
from django.utils.safestring import SafeString

from awareness.core.errors import Invalid
from awareness.core.marks import STALE
from awareness.dashboard import tag_lists
from awareness.dashboard.finding.asking import FILTERS, SCOPES, read_query
from awareness.dashboard.markup import highlighted
from awareness.dashboard.pages import by_htmx, memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.events import notices
from awareness.protocol.events.recall import MOST_HITS
from awareness.protocol.fields import Count, Input
from awareness.workflows import recounting, things
from awareness.workflows.finding import find
from memories.models import Memory
from memories.search.budget import excerpt
from memories.search.recall import Hit, Recalled

HITS = 20
EXCERPT_BYTES = 420
FILES_SHOWN = 4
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
    # It is outdated, and a current card speaks in its place.
    is_replaced: bool

    @property
    def tags(self) -> list[tuple[str, str]]:
        """Each with what the form takes for it."""
        return [(tag, tag_lists.quoted(tag)) for tag in self.hit.event.tags]

    @property
    def files(self) -> list[str]:
        return list(self.hit.event.files[:FILES_SHOWN])

    @property
    def other_files(self) -> int:
        return len(self.hit.event.files[FILES_SHOWN:])

    @property
    def cites_changed_code(self) -> bool:
        return any(each.get("state") in STALE for each in self.hit.event.citations or ())


class _MoreInput(Input):
    limit = Count(HITS, MOST_HITS, default=HITS)


@memory_page
def search(visit: MemoryVisit) -> HttpResponse:
    filtered = any(visit.query.get(name) for name in FILTERS)
    if by_htmx(visit.request):
        return visit.render("finding/results", filtered=filtered, **_answer(visit))
    try:
        answer = _answer(visit)
    except Invalid as refusal:
        # The form must still be there, with the field to mend.
        answer = {"refusal": refusal}
    response = visit.render("finding/search", filtered=filtered, scopes=SCOPES, **answer)
    response.status_code = Invalid.status if "refusal" in answer else response.status_code
    return response


def _answer(visit: MemoryVisit) -> dict[str, Any]:
    """More hits make a longer list, and not a next page: a wider search may order them anew."""
    if not (words := visit.query.get("q", "").strip()):
        return {}
    limit = _MoreInput.parse(visit.query).limit
    query = read_query(visit.query, visit.zone, limit + 1)
    # Looking at a card is no sign that it was of use.
    recalled = find(visit.caller, visit.memory, query, counts_as_use=False)
    has_more, recalled = len(recalled.hits) > limit, replace(recalled, hits=recalled.hits[:limit])
    return {
        "words": words,
        "results": _results(visit.memory, recalled),
        "has_more": has_more,
        "more": min(limit + HITS, MOST_HITS) if limit < MOST_HITS else None,
        "was_deep": any("reranker" in hit.explanation for hit in recalled.hits),
        "understood": " ".join(notices.on_time(recalled)),
        "warnings": list(notices.on_models(recalled)),
    }


def _results(memory: Memory, recalled: Recalled) -> list[Result]:
    outdated = [things.of_event(hit.event) for hit in recalled.hits if hit.event.outdated_by]
    replaced = recounting.successors_of(memory, outdated)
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
            hit.event.id in replaced,
        )
        for hit, each in zip(recalled.hits, parts, strict=True)
    ]


def _counts(points: float) -> bool:
    return not math.isnan(points) and abs(points) >= 0.05


def _compact(text: str) -> str:
    """The first line often serves as a heading. The rest can run together."""
    first, _, rest = text.strip().partition("\n")
    return f"{first}\n{' '.join(rest.split())}".strip()
