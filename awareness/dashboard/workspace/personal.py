"""My memory: a person's own preferences. No address has an id, so none shows anybody else's."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from awareness.accounts.callers import Right
from awareness.archive.download import download
from awareness.core.errors import Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.dashboard.pages import workspace_page
from awareness.dashboard.visits import Visit, require_confirmation
from awareness.protocol.knowledge.cards import CardInput
from awareness.workflows import curation, preferences
from awareness.workflows.forgetting import forget
from awareness.workflows.rules import PREFERENCE
from memories import catalog, personal
from memories.events.filters import EventFilter
from memories.knowledge.cards import Draft, Outcome, title_from
from memories.models import Card, Memory

# Nobody else can reach it.
_AUTHOR = "You or one of your agents"


@workspace_page
def preference_list(visit: Visit) -> HttpResponse:
    caller = preferences.as_themselves(visit.caller)
    own = personal.handle_of(caller)
    if not visit.posted:
        return _show(visit, own)
    if "card" not in visit.form:
        require_confirmation(visit, personal.ALIAS)
        catalog.delete_memory(caller, personal.ALIAS)
        return visit.done("Your personal memory is deleted.", "personal")
    if not (own and (card := _held(own, visit.form["card"]))):
        return visit.done("That preference had gone already.", "personal", warns=True)
    visit.expect({"summary": card.text}, _AUTHOR, "reworded this preference")
    forget(caller, own, EventFilter(ids=[str(card.id)]))
    return visit.done("The preference is deleted.", "personal")


@require_POST
@workspace_page
def save(visit: Visit) -> HttpResponse:
    visit.caller.require(Right.WRITE)
    caller = preferences.as_themselves(visit.caller)
    own = personal.open_own(caller)
    if "card" not in visit.form:
        draft = Draft(summary=_text(visit.form.get("summary", "")), category=PREFERENCE)
    elif (card := _held(own, visit.form["card"])) is None:
        raise NotFound("summary: this preference has been deleted. Add it as a new one to keep it.")
    elif changes := visit.changes({"summary": card.text}, _AUTHOR):
        # A title of its own was shown as part of the text, and so is in what they typed.
        title = None if card.title == title_from(card.summary) else ""
        draft = Draft(summary=_text(changes["summary"]), title=title, updates=str(card.id))
    else:
        return visit.done("Nothing was changed.", "personal")
    saved = curation.save(caller, own, draft, compare=False)
    said = "You have that preference already." if saved.outcome == Outcome.DUPLICATE else "Saved."
    return visit.done(f"{said} {saved.notice}".strip(), "personal", warns=bool(saved.notice))


@require_POST
@workspace_page
def export(visit: Visit) -> Any:
    caller = preferences.as_themselves(visit.caller)
    return download(visit.request, caller, personal.open_own(caller))


def _show(visit: Visit, own: Memory | None) -> HttpResponse:
    words = visit.query.get("q", "").strip()
    matching = Q(summary__icontains=words) | Q(title__icontains=words)
    page = visit.paged(preferences.newest_first(own).filter(matching) if own else [])
    return visit.render(
        "personal",
        page=page,
        cards=[(card, {"summary": card.text}) for card in page],
        exists=bool(own and own.rows(Card).exists()),
        most_at_opening=preferences.MOST_AT_OPENING,
    )


def _held(own: Memory, card_id: str) -> Card | None:
    own.lock()
    return preferences.newest_first(own).filter(id=parse_id(card_id)).first()


def _text(typed: str) -> str:
    if text := (CardInput.parse({"summary": typed}).summary or "").strip():
        return text
    raise Invalid("summary: required.")
