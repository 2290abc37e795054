"""The state sections."""

from django.http import HttpResponse

from awareness.core.errors import Invalid
from awareness.dashboard.forms import SEEN
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.card_forms import UNCHANGED
from awareness.dashboard.knowledge.reach import tell_saved
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.cards import CardInput
from awareness.workflows import curation
from memories.knowledge import card_queries
from memories.knowledge.origin import lock_for_change
from memories.knowledge.working_set import SECTION_BYTES
from memories.models import Card, Memory

_SECTIONS = {
    "identity": "Who the agent is, and how it should behave.",
    "human": "Who it works for, and what they prefer.",
    "today": "What matters now.",
    "workspace": "The projects in hand, and where they stand.",
}


@memory_page
def state(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        return _save(visit)
    by_key = _shared_sections(visit.memory)
    names = authors.names(visit.memory, (card.editor_id for card in by_key.values()))
    sections = [
        {
            "key": key,
            "hint": hint,
            "card": (card := by_key.get(key)),
            "values": _fields(card),
            "editor": card and names.get(card.editor_id),
            "is_cut": card and len(card.summary.encode()) > SECTION_BYTES,
        }
        for key, hint in _SECTIONS.items()
    ]
    return visit.render("knowledge/state", sections=sections, most_bytes=SECTION_BYTES)


def _save(visit: MemoryVisit) -> HttpResponse:
    caller, memory, form = visit.caller, visit.memory, visit.form
    lock_for_change(caller, memory)
    if (key := form.get("key", "")) not in _SECTIONS:
        raise Invalid(f"key: must be one of {', '.join(_SECTIONS)}.")
    card, name = _shared_sections(memory).get(key), key.capitalize()
    if card:
        changes = authors.changes(visit, card, _fields(card))
    else:
        changes = visit.changes(_fields(None), by=lambda _: _who_emptied(memory, key))
    if not changes:
        return visit.done(UNCHANGED, "state")
    text = changes["summary"].strip()
    body: dict[str, object] = {"summary": text} if text else {"status": Card.Status.ARCHIVED}
    if card is None:
        body |= {"key": key, "title": name}
    elif SEEN not in form:
        # A script names the version that it saw, and none for a section that was still empty.
        body["version"] = form.get("version") or 0
    saved = curation.save(caller, memory, CardInput.parse(body).draft(str(card.id) if card else ""))
    if not text:
        return visit.done(f"“{name}” is emptied. Its history is among the archived cards.", "state")
    return tell_saved(visit, f"“{name}” is saved.", saved, "state")


def _shared_sections(memory: Memory) -> dict[str, Card]:
    keyed = card_queries.current_cards(memory).exclude(key="")
    return {card.key: card for card in keyed.filter(key__in=_SECTIONS, user_id="")}


def _who_emptied(memory: Memory, key: str) -> str:
    last = card_queries.all_cards(memory).filter(key=key, user_id="").order_by("updated_at").last()
    return authors.editor_of(memory, last) if last else ""


def _fields(card: Card | None) -> dict[str, str]:
    return {"summary": card.summary if card else ""}
