"""The lists of cards, risks and flags, and the page of one."""

from dataclasses import dataclass
from itertools import zip_longest

from django.http import HttpResponse
from django.utils.safestring import SafeString

from awareness.core.text import opens_with
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.card_actions import state_of
from awareness.dashboard.knowledge.card_forms import CATEGORIES
from awareness.dashboard.knowledge.reach import reach_of
from awareness.dashboard.markup import difference
from awareness.dashboard.pages import memory_page
from awareness.dashboard.paging import Page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.cards import CardListInput
from awareness.workflows import browsing
from memories.knowledge import card_queries
from memories.knowledge.card_queries import EXPIRED, NOT_INDEXED, CardFilter
from memories.knowledge.salience import WEIGHTS
from memories.models import Card, CardVersion, Event, Kind
from memories.models.events import PAGE

_VERSIONS_SHOWN = 20
_LINKS_SHOWN = 5
_PARTS = (*WEIGHTS, "use", "age", "dispute")
_PINNED = "pinned"
_OF_ANY_KIND = {
    each: each.capitalize() for each in (EXPIRED, "superseded", "archived", "dropped", "all")
}
_STATUSES: dict[str, dict[str, str]] = {
    Kind.CARD: {_PINNED: "Pinned", **_OF_ANY_KIND},
    Kind.RISK: {
        "active": "Unresolved",
        **{each.value: each.label for each in Card.SETTLED},
        _PINNED: "Pinned",
        **_OF_ANY_KIND,
    },
    Kind.FLAG: {"acknowledged": "Acknowledged", **_OF_ANY_KIND},
}


@dataclass(frozen=True)
class Change:
    version: CardVersion
    author: str
    difference: SafeString
    has_source: bool
    is_current: bool


@memory_page
def listing(visit: MemoryVisit, kind: str) -> HttpResponse:
    status = visit.query.get("status", "")
    given = CardListInput.parse(
        visit.query | ({"status": ""} if status in (_PINNED, EXPIRED) else {})
    )
    chosen = CardFilter(
        kind,
        status=EXPIRED if status == EXPIRED else given.status,
        category=given.category,
        pinned=status == _PINNED or None,
        query=given.query,
        # Only a current card's salience is kept up to date.
        by_salience=visit.query.get("sort") != "newest" and status not in NOT_INDEXED,
    )
    return visit.render(
        "knowledge/cards",
        kind=kind,
        cards=visit.paged(card_queries.matching_cards(visit.caller, visit.memory, chosen)),
        categories=CATEGORIES,
        statuses=_STATUSES[kind],
        can_sort=not (given.query or status in NOT_INDEXED),
        filtered=bool(status or given.category or given.query),
    )


@memory_page
def one_card(visit: MemoryVisit, card_id: str) -> HttpResponse:
    memory = visit.memory
    card = card_queries.get_card(memory, card_id)
    versions = visit.paged(card_queries.history(card), size=_VERSIONS_SHOWN)
    cited = {each["path"] for each in card.citations}
    return visit.render(
        "knowledge/card",
        card=card,
        listed_in="pages" if card.category == PAGE else f"{card.kind}s",
        state=state_of(card),
        reach=reach_of(memory, card),
        editor=authors.editor_of(visit.memory, card),
        files=[each for each in card.files if each not in cited],
        reviews=visit.paged(browsing.reviews_of(memory, card), "reviews", _LINKS_SHOWN),
        replaced=visit.paged(card_queries.replaced_by(card), "replaced", _LINKS_SHOWN),
        parts=[
            (x, card.salience_parts[x], x not in WEIGHTS)
            for x in _PARTS
            if x in card.salience_parts
        ],
        versions=versions,
        history=_changes(card, versions),
        has_history=len(versions) > 1 or versions.previous is not None,
    )


def _changes(card: Card, versions: Page[CardVersion]) -> list[Change]:
    """Each version against the one before it, which for the last is on the next page."""
    beyond = card_queries.history(card)[versions.next :][:1] if versions.next else ()
    names = authors.names(card.home, (each.author_id or each.key_id for each in versions))
    # A conversation may have expired, and left its cards.
    sources = card.home.rows(Event).filter(id__in=[each.source_event_id for each in versions])
    stored = set(sources.values_list("id", flat=True))
    return [
        Change(
            version,
            names.get(version.author_id or version.key_id, ""),
            _difference(earlier or version, version),
            has_source=version.source_event_id in stored,
            is_current=version is versions[0] and versions.previous is None,
        )
        for version, earlier in zip_longest(versions, [*versions[1:], *beyond])
    ]


def _difference(earlier: CardVersion, version: CardVersion) -> SafeString:
    """What is chosen from a list is named only where it has changed."""
    before, after = _choices(earlier), _choices(version)
    changed = [name for name in after if before[name] != after[name]]
    old, new = (
        "\n".join([*_words(each), *(f"{name}: {chosen[name]}" for name in changed)])
        for each, chosen in ((earlier, before), (version, after))
    )
    return difference(old, new)


def _words(version: CardVersion) -> list[str]:
    title = "" if opens_with(version.summary, version.title) else version.title
    tags = " ".join(f"#{tag}" for tag in version.tags)
    return [*filter(None, [title, version.summary, version.details.get("mitigation"), tags])]


def _choices(version: CardVersion) -> dict[str, str]:
    return {
        "Category": version.category.replace("_", " "),
        "Level": version.details.get("level", "none"),
        "Files": " ".join(version.details.get("files", [])) or "none",
    }
