"""Keep cards' citations in step with what a check on the default branch has found.

Where code stands is no statement of anyone's, so none of this makes a version of a card.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from awareness.accounts.callers import Caller
from awareness.core.marks import CHANGED, GONE, STALE, Citation
from memories.events.filters import with_files
from memories.knowledge import card_queries, mirror
from memories.knowledge.origin import lock_for_change
from memories.models import Card, Event, Kind, Memory, Review

# Within a citation whose lines have changed: what is there now, for when the card is confirmed.
_NOW = "now"


@dataclass(frozen=True)
class Finding:
    card_id: UUID
    # Of the citation that was checked.
    fingerprint: str
    state: str
    now: Citation


def citing_cards(memory: Memory) -> QuerySet[Card]:
    cards = card_queries.current_cards(memory).filter(details__has_key="citations")
    return cards.exclude(details__citations=[]).order_by("id")


def cards_about(memory: Memory, paths: Sequence[str]) -> QuerySet[Card]:
    """The current ones that cite or name one of these files."""
    mirrors = with_files(memory.rows(Event), paths).exclude(kind=Kind.EVENT)
    return card_queries.current_cards(memory).filter(id__in=mirrors.values("id"))


@transaction.atomic
def note_findings(caller: Caller, memory: Memory, findings: Sequence[Finding]) -> list[UUID]:
    """Returns those of the cards that are now on the review list."""
    lock_for_change(caller, memory)
    by_card: dict[UUID, dict[str, Finding]] = defaultdict(dict)
    for each in findings:
        by_card[each.card_id][each.fingerprint] = each
    stale = []
    for card in citing_cards(memory).filter(id__in=by_card):
        found = by_card[card.id]
        _store(memory, card, [_as_found(x, found.get(x["fingerprint"])) for x in card.citations])
        if card.has_stale_citation:
            stale.append(card.id)
        review_if_stale(memory, card)
    return stale


def review_if_stale(memory: Memory, card: Card) -> None:
    alone = memory.rows(Review).filter(card=card, other=None)
    if card.has_stale_citation:
        doubt: dict[str, Any] = {"reason": Review.Reason.CITATION, "dismissed": False}
        alone.update_or_create(doubt, doubt | memory.columns | {"card": card})
    else:
        alone.filter(reason=Review.Reason.CITATION).delete()


def confirm(memory: Memory, card: Card) -> None:
    """It holds for the code as that was last seen. Hold the memory's lock."""
    cited: list[Any] = card.citations
    _store(memory, card, [x.get(_NOW, x) for x in cited if x.get("state") != GONE])
    review_if_stale(memory, card)


def _as_found(stored: Any, finding: Finding | None) -> Any:
    if finding is None:
        return stored
    if finding.state not in STALE:
        return finding.now
    # Its own fingerprint stays, since other branches may still have those lines.
    cited = {name: value for name, value in stored.items() if name != _NOW}
    if finding.state == CHANGED:
        cited |= {_NOW: finding.now, "path": finding.now["path"]}
    return cited | {"state": finding.state}


def _store(memory: Memory, card: Card, citations: list[Citation]) -> None:
    if (citations := memory.redactor().json(citations)) != card.citations:
        card.details = card.details | {"citations": citations}
        card.save(update_fields=["details"])
        mirror.show_card(memory, card)
