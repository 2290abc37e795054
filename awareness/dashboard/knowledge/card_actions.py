"""The buttons of a card, a risk or a flag."""

from dataclasses import replace

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.accounts.callers import Right
from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import digest
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.reach import reach_of, tell_saved
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.workflows import curation, removal
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, cards
from memories.knowledge.cards import Draft, Outcome
from memories.knowledge.origin import lock_for_change
from memories.knowledge.working_set import working_set
from memories.models import Card, Memory

_CHANGES = {
    "pin": (Draft(pinned=True), "Pinned."),
    "unpin": (Draft(pinned=False), "Unpinned."),
    "resolve": (Draft(status=Card.Status.RESOLVED), "Marked as resolved."),
    "reopen": (Draft(status=Card.Status.ACTIVE), "It is a risk again."),
}


def state_of(card: Card) -> dict[str, object]:
    """What a person goes by when they press a button."""
    return {
        "text": digest(card.title, card.summary, card.details.get("mitigation")),
        "status": card.status,
        "pin": card.pinned,
        "expiry": card.expires_at,
    }


def locked_card(visit: MemoryVisit, card_id: object) -> Card:
    lock_for_change(visit.caller, visit.memory, Right.WRITE)
    return card_queries.get_card(visit.memory, card_id)


@require_POST
@memory_page
def change(visit: MemoryVisit, card_id: str) -> HttpResponse:
    card, action = locked_card(visit, card_id), visit.form.get("action", "")
    authors.expect(visit, card, state_of(card))
    match action:
        case "delete":
            forget(visit.caller, visit.memory, EventFilter(ids=[card_id]))
            return visit.done("It is deleted, with its history.", f"{card.kind}s")
        case "delete_version":
            return _delete_version(visit, card)
        case "restore":
            return _restore(visit, card)
        case "supersede":
            return _supersede(visit, card)
        case "acknowledge":
            draft = Draft(updates=card_id, status=Card.Status.ACKNOWLEDGED)
            curation.save(visit.caller, visit.memory, draft)
            return visit.done("Acknowledged. Agents no longer see it.", "card", card_id)
    if action not in _CHANGES:
        raise Invalid("action: unknown.")
    return _change_standing(visit, card, *_CHANGES[action])


def _change_standing(visit: MemoryVisit, card: Card, draft: Draft, opening: str) -> HttpResponse:
    if not card.is_current:
        standing = "has expired" if card.has_expired else f"is {card.status}"
        raise Conflict(f"This {card.kind} {standing}, so nothing was done. Restore it first.")
    whole = _pinned_whole(visit.memory, card)
    saved = curation.save(visit.caller, visit.memory, replace(draft, updates=str(card.id)))
    if saved.outcome == Outcome.DUPLICATE:
        opening = "It was so already."
    if cut := whole - _pinned_whole(visit.memory, card):
        notice = f"Agents now get only the title of {len(cut)} of the other pinned notes."
        saved = replace(saved, notice=f"{notice} {saved.notice}".strip())
    return tell_saved(visit, opening, saved, "card", card.id)


def _pinned_whole(memory: Memory, besides: Card) -> set[Card]:
    """The oldest come first, so an older card can crowd a newer one out."""
    return {x.card for x in working_set(memory, besides.user_id).pinned if x.whole} - {besides}


def _restore(visit: MemoryVisit, card: Card) -> HttpResponse:
    restored = cards.restore(visit.caller, visit.memory, card.id)
    opening = "Restored, and it no longer expires." if card.has_expired else "Restored."
    if restored != card:
        opening = "Restored, as a version of the card that has its key."
    elif card.superseded_by and card.superseded_by.is_current:
        opening += f" “{card.superseded_by.title}”, which took its place, still holds too."
    reach = reach_of(visit.memory, restored)
    message = f"{opening} {reach.words}".strip()
    return visit.done(message, "card", restored.id, warns=reach.falls_short)


def _supersede(visit: MemoryVisit, card: Card) -> HttpResponse:
    cards.supersede(visit.caller, visit.memory, card.id, visit.form.get("by"))
    place = ("reviews",) if "reviewing" in visit.form else ("card", str(card.id))
    return visit.done("Superseded. It is kept, but agents no longer see it.", *place)


def _delete_version(visit: MemoryVisit, card: Card) -> HttpResponse:
    named = visit.form.get("version", "")
    version = removal.delete_version(visit.caller, visit.memory, card.id, named)
    message = f"Version {version.number} is deleted."
    if card_queries.get_card(visit.memory, card.id).version != card.version:
        message += f" The {card.kind} says again what it said before."
    return visit.done(message, "card", card.id)
