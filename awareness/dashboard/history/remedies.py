"""Let a person correct what a model was told, or mark it as outdated, where it is shown."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.dashboard.history.naming import url_of
from awareness.dashboard.knowledge import authors
from awareness.dashboard.knowledge.reach import reach_of
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.cards import CardInput
from awareness.workflows import correcting, preferences, recounting, things
from awareness.workflows.recounting import Since
from awareness.workflows.things import Thing
from memories import personal
from memories.knowledge import card_queries
from memories.knowledge.cards import title_from
from memories.models import Memory

_PUT_RIGHT = ("card", "event", "skill")


@dataclass(frozen=True)
class Remedies:
    """What a person may do about one thing, where it is shown."""

    thing: Thing
    # It tells this thing's forms from those of the same thing elsewhere on the page.
    place: str
    may_change: bool
    may_delete: bool

    @property
    def words(self) -> dict[str, str]:
        return _words_of(self.thing)

    @property
    def is_long(self) -> bool:
        """Only its start has been loaded."""
        return len(self.words.get("summary", "")) >= things.START_CHARS

    @property
    def shown(self) -> dict[str, str]:
        """A correction of an event overwrites nothing, so it can be in conflict with no other."""
        return self.words if self.thing.type == "card" else {}

    @property
    def state(self) -> dict[str, Any]:
        return _state_of(self.thing)


def remedies_for(visit: MemoryVisit, thing: Thing, place: object = "") -> Remedies | None:
    if thing.type not in _PUT_RIGHT:
        return None
    is_own = thing.row.memory_id != visit.memory.id
    may_change = (is_own or visit.caller.may(Right.WRITE)) and not recounting.state_of(thing)
    may_delete = is_own or visit.caller.may(Right.DELETE)
    remedies = Remedies(thing, f"{place}-{thing.id}", may_change, may_delete)
    return remedies if may_change or may_delete else None


def home_of(visit: MemoryVisit, thing_id: object) -> tuple[Caller, Memory]:
    """A conversation shows its reader their own preferences too, which lie in another memory."""
    themselves = preferences.as_themselves(visit.caller)
    if thing_id and preferences.own_among(themselves, [thing_id]):
        return themselves, personal.open_own(themselves)
    return visit.caller, visit.memory


@memory_page
def correct(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return redirect("conversations", visit.memory.id)
    caller, memory, thing = _still_told(visit)
    if thing.type == "skill":
        raise Invalid("A skill is corrected on its own page.")
    is_card, now = thing.type == "card", _words_of(thing)
    changes = authors.changes(visit, thing.row, now) if is_card else visit.changes(now)
    if not changes:
        raise Invalid("summary: the same.", plainly="Change the text first. Nothing was saved.")
    if not changes.get("summary", "-").strip():
        advice = "Say what is true. If nothing is, mark it as outdated."
        raise Invalid("summary: required.", plainly=advice)
    given = CardInput.parse(changes)
    title = given.title
    if "title" in changes and not title:
        title = title_from(given.summary or thing.row.summary)
    saved = correcting.correct(caller, memory, thing.row, title=title, text=given.summary)
    as_card = f"Your text is saved as a card, and the {thing.noun} is marked as outdated by it."
    reach = reach_of(memory, saved.card)
    warnings = [*filter(None, [reach.words if reach.falls_short else "", saved.notice])]
    return _done(visit, thing, "Corrected." if is_card else as_card, *warnings)


@memory_page
def outdate(visit: MemoryVisit) -> HttpResponse:
    if not visit.posted:
        return redirect("conversations", visit.memory.id)
    caller, memory, thing = _still_told(visit)
    if thing.type == "event":
        visit.expect(_state_of(thing), by="Its host", what="added to this")
    else:
        authors.expect(visit, thing.row, _state_of(thing), what="changed this")
    correcting.mark_outdated(caller, memory, thing.row)
    return _done(visit, thing, "Marked as outdated. It is kept, and no longer told to agents.")


def _still_told(visit: MemoryVisit) -> tuple[Caller, Memory, Thing]:
    """Under the memory's lock, with its whole text."""
    thing_id = parse_id(visit.form.get("id"))
    caller, memory = home_of(visit, thing_id)
    caller.require(Right.WRITE)
    memory.lock()
    thing = things.look_up(memory, [thing_id]).get(thing_id)
    if thing is None or thing.type not in _PUT_RIGHT:
        raise NotFound("That is no longer in this memory, so nothing was changed.")
    if recounting.state_of(thing):
        raise Conflict(f"{_what_became_of(memory, thing)} in the meantime. Nothing was changed.")
    thing.row.refresh_from_db()
    return caller, memory, thing


def _what_became_of(memory: Memory, thing: Thing) -> str:
    if recounting.state_of(thing) == Since.EXPIRED:
        return "This has expired"
    row = (
        card_queries.get_card(memory, thing.row.outdated_by) if thing.type == "event" else thing.row
    )
    verb = "corrected" if recounting.successors_of(memory, [thing]) else "outdated"
    return f"{authors.editor_of(memory, row) or 'Someone'} {verb} this"


def _words_of(thing: Thing) -> dict[str, str]:
    """What can be corrected. A title that is only the start of the text follows the text."""
    row = thing.row
    if thing.type == "card":
        has_title = row.title != title_from(row.summary)
        return {"summary": row.summary} | ({"title": row.title} if has_title else {})
    return {"summary": row.content} if thing.type == "event" else {}


def _state_of(thing: Thing) -> dict[str, Any]:
    column = {"card": "version", "event": "size", "skill": "updated_at"}[thing.type]
    return {"text": getattr(thing.row, column)}


def _done(visit: MemoryVisit, thing: Thing, message: str, *warnings: str) -> HttpResponse:
    """Its forms stay on their page, so only a browser with no script goes on to the thing."""
    if thing.type == "event" and (drawn := correcting.still_told_from(visit.memory, thing.row)):
        first, *others = drawn
        more = f", and {len(others)} more" if others else ""
        warnings += (f"Agents are still told a card drawn from it: “{first.title}”{more}.",)
    return visit.done_at(" ".join([message, *warnings]), url_of(visit, thing), warns=bool(warnings))
