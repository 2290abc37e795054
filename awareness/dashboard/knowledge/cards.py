"""Cards, risks and flags."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.core.errors import Invalid
from awareness.core.text import opens_with
from awareness.dashboard.markup import difference
from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.knowledge.cards import LEVELS, CardInput, CardListInput
from awareness.protocol.knowledge.saving import describe_saved
from awareness.workflows import browsing, curation
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, cards, reviews
from memories.knowledge.cards import Draft
from memories.knowledge.salience import WEIGHTS
from memories.models import Card, CardVersion, Kind
from memories.models.events import PAGE

_VERSIONS_SHOWN = 20
_CATEGORIES = (*card_queries.TECHNICAL, *card_queries.PERSONAL, PAGE)
_PARTS = (*WEIGHTS, "use", "age", "dispute")
_CHANGES = {
    "pin": (Draft(pinned=True), "Pinned. Agents see it at every start."),
    "unpin": (Draft(pinned=False), "Unpinned."),
    "acknowledge": (Draft(status=Card.Status.ACKNOWLEDGED), "Acknowledged."),
    "resolve": (Draft(status=Card.Status.RESOLVED), "Marked as resolved."),
    "reopen": (Draft(status=Card.Status.ACTIVE), "It is a risk again."),
}


@memory_page
def listing(visit: MemoryVisit, kind: str) -> HttpResponse:
    given = CardListInput.parse(visit.query)
    chosen = card_queries.CardFilter(
        kind,
        status=given.status,
        category=given.category,
        query=given.query,
        by_salience=visit.query.get("sort") != "newest",
    )
    found, total = card_queries.list_cards(
        visit.caller, visit.memory, chosen, limit=PAGE_SIZE, offset=visit.offset
    )
    return visit.render(
        "cards",
        kind=kind,
        cards=list(found),
        pager=visit.pager(total),
        categories=_CATEGORIES,
        statuses=(*Card.RETIRED, "all"),
        filtered=bool(given.status or given.category or given.query),
    )


@memory_page
def one_card(visit: MemoryVisit, card_id: str) -> HttpResponse:
    memory = visit.memory
    card = card_queries.get_card(memory, card_id)
    versions = list(card_queries.history(card)[: _VERSIONS_SHOWN + 1])
    history = [
        (version, difference(_words(earlier or version), _words(version)))
        for version, earlier in zip_longest(versions, versions[1:])
    ]
    disputes = reviews.open_reviews(memory)
    return visit.render(
        "card",
        card=card,
        parts=[(name, card.salience_parts.get(name), name not in WEIGHTS) for name in _PARTS],
        history=history[:_VERSIONS_SHOWN],
        in_doubt=(disputes.filter(card=card) | disputes.filter(other=card)).exists(),
    )


@memory_page
def edit(visit: MemoryVisit, card_id: str = "") -> HttpResponse:
    card = card_queries.get_card(visit.memory, card_id) if card_id else None
    if not visit.posted:
        replaced = visit.query.get("supersedes")
        old = card_queries.get_card(visit.memory, replaced) if replaced else None
        shown = card or old
        kind = shown.kind if shown else visit.query.get("kind", Kind.CARD)
        context: dict[str, Any] = {"card": card, "old": old, "shown": shown, "kind": kind}
        # A title that is only the text's start goes on following the text.
        context["title"] = (
            shown.title if shown and shown.title != cards.title_from(shown.summary) else ""
        )
        return visit.render("card_form", categories=_CATEGORIES, levels=LEVELS, **context)
    form = visit.form
    body: dict[str, object] = {**visit.form_clearing("mitigation"), "pinned": "pinned" in form}
    body["title"] = form.get("title", "").strip() or cards.title_from(
        form.get("summary", "").strip()
    )
    # Left alone, a tag that has a comma in it stays whole.
    untouched = card and form.get("tags") == ", ".join(card.tags)
    body["tags"] = None if untouched else form.get("tags", "").split(",")
    given = CardInput.parse(body)
    saved = describe_saved(
        curation.save(visit.caller, visit.memory, given.draft(card_id), given.origin())
    )
    notes = ["Saved.", saved.get("notice"), "redactions" in saved and "A secret was redacted."]
    return visit.done(" ".join(each for each in notes if each), "card", saved["id"])


@require_POST
@memory_page
def change(visit: MemoryVisit, card_id: str) -> HttpResponse:
    caller, memory, action = visit.caller, visit.memory, visit.form.get("action", "")
    card = card_queries.get_card(memory, card_id)
    if action == "delete":
        forget(caller, memory, EventFilter(ids=[card_id]))
        return visit.done("It is deleted, with its history.", f"{card.kind}s")
    if action == "restore":
        return visit.done("Restored.", "card", cards.restore(caller, memory, card_id).id)
    if action == "supersede":
        cards.supersede(caller, memory, card_id, visit.form.get("by"))
        message = "Superseded. It is kept, but agents no longer see it."
    elif action in _CHANGES:
        draft, message = _CHANGES[action]
        curation.save(caller, memory, replace(draft, updates=card_id))
    else:
        raise Invalid("action: unknown.")
    return visit.done(message, *(("reviews",) if "reviewing" in visit.form else ("card", card_id)))


@memory_page
def review_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        reviews.dismiss(visit.caller, visit.memory, visit.form.get("review"))
        return visit.done("Dismissed. It will not be raised again.", "reviews")
    doubts = browsing.reviews_with_cards(visit.memory)
    shown = doubts[visit.offset :][:PAGE_SIZE]
    return visit.render("reviews", reviews=shown, pager=visit.pager(doubts.count()))


def _words(version: CardVersion) -> str:
    title = "" if opens_with(version.summary, version.title) else version.title
    tags = " ".join(f"#{tag}" for tag in version.tags)
    return "\n".join(
        filter(None, [title, version.summary, version.details.get("mitigation"), tags])
    )
