"""Write, edit or supersede a card, a risk or a flag."""

from typing import Any

from django.http import HttpResponse

from awareness.accounts.callers import Right
from awareness.core.errors import Invalid
from awareness.dashboard import tag_lists
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.card_actions import locked_card, state_of
from awareness.dashboard.knowledge.reach import tell_saved
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.cards import LEVELS, CardInput
from awareness.workflows import curation
from memories.knowledge import card_queries, cards
from memories.knowledge.cards import Outcome
from memories.models import Card, Kind
from memories.models.events import CARD_KINDS, PAGE

CATEGORIES = (*card_queries.TECHNICAL, *card_queries.PERSONAL, PAGE)
UNCHANGED = "Nothing was changed, so there was nothing to save."


@memory_page
def new(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        return _create(visit)
    replaced, kind = visit.query.get("supersedes"), visit.query.get("kind")
    if old := card_queries.get_card(visit.memory, replaced) if replaced else None:
        return _show(visit, old, old=old, shows=state_of(old))
    blank = Card(kind=kind if kind in CARD_KINDS else Kind.CARD, category=CATEGORIES[0])
    return _show(visit, blank)


@memory_page
def edit(visit: MemoryVisit, card_id: str) -> HttpResponse:
    if not visit.posted:
        card = card_queries.get_card(visit.memory, card_id)
        return _show(visit, card, card=card, shows=_fields(card) | _standing(card))
    card = locked_card(visit, card_id)
    what = "restored it" if card.live else f"marked it as {card.status}"
    authors.expect(visit, card, _standing(card), what=what)
    changes = authors.changes(visit, card, _fields(card))
    if card.category == PAGE and not changes.get("title", "kept").strip():
        changes["title"] = card.key.partition("/")[2]
    if changes:
        body = _as_sent(changes, _fields(card) | changes) | {"version": visit.form.get("version")}
        saved = curation.save(visit.caller, visit.memory, CardInput.parse(body).draft(card_id))
        if saved.outcome != Outcome.DUPLICATE:
            return tell_saved(visit, "Saved.", saved, "card", card_id)
    return visit.done(UNCHANGED, "card", card_id)


def _create(visit: MemoryVisit) -> HttpResponse:
    visit.caller.require(Right.WRITE)
    form, opening = visit.form, "Saved."
    if old := locked_card(visit, form["supersedes"]) if form.get("supersedes") else None:
        authors.expect(visit, old, state_of(old))
    typed = {"title": "", "summary": "", **form, "pinned": "pinned" in form}
    given = CardInput.parse(_as_sent(typed, typed))
    saved = curation.create(visit.caller, visit.memory, given.draft(), given.origin())
    if saved.card == old:
        opening = "Saved as a new version. The old words are in its history."
    elif old:
        opening = f"Saved. The old {old.kind} is kept, but agents no longer see it."
    return tell_saved(visit, opening, saved, "card", saved.card.id)


def _show(visit: MemoryVisit, shown: Card, **context: Any) -> HttpResponse:
    return visit.render(
        "knowledge/card_form",
        kind=shown.kind,
        values=_fields(shown),
        categories=[*dict.fromkeys([*CATEGORIES, shown.category])],
        levels=LEVELS,
        **context,
    )


def _fields(card: Card) -> dict[str, Any]:
    fields = {
        # A title that is only the text's start goes on following the text.
        "title": "" if card.title == cards.title_from(card.summary) else card.title,
        "summary": card.summary,
        "tags": tag_lists.write(card.tags),
    }
    if card.kind == Kind.FLAG:
        return fields
    if card.kind == Kind.CARD:
        return fields | {"category": card.category, "pinned": card.pinned}
    risk = {"level": "medium", "mitigation": ""}
    return fields | {x: card.details.get(x, risk[x]) for x in risk} | {"pinned": card.pinned}


def _standing(card: Card) -> dict[str, str]:
    """A risk that is resolved meanwhile is no reason to hold an edit up."""
    return {"standing": "current" if card.live else card.status}


def _as_sent(changes: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """As the API takes them, for which an empty field is absent and a blank one is emptied."""
    title, summary = whole["title"].strip(), whole["summary"].strip()
    if not (title or summary):
        raise Invalid("summary: write what is worth remembering. It cannot be left empty.")
    body = {x: y or " " if x in ("summary", "mitigation") else y for x, y in changes.items()}
    if "title" in changes:
        body["title"] = title or cards.title_from(summary)
    if "tags" in changes:
        body["tags"] = tag_lists.read(changes["tags"])
    return body
