"""Delete anything, after showing what will go and what will stay."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Conflict, Invalid, NotFound
from awareness.core.ids import parse_id
from awareness.core.text import one_spaced
from awareness.dashboard.history.naming import Listed, session_url, url_of
from awareness.dashboard.history.remedies import home_of
from awareness.dashboard.pages import memory_page
from awareness.dashboard.paging import PAGE_SIZE, Page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.fields import Input, Text
from awareness.workflows import foreseeing, things
from awareness.workflows.forgetting import forget_and_report
from awareness.workflows.things import Thing
from memories.events import outlines
from memories.events.filters import EventFilter
from memories.lineage.report import DOUBTS, EXPLANATIONS, Item, Reason, Report
from memories.models import Memory

_LISTS = {"card": "cards", "skill": "skills", "task": "board", "event": "timeline"}
_ADDRESS_CHARS = 8000
_REMAINING_LISTED = 50
# Until all are asked for, which takes a look at every card, task and note.
_DOUBTS_LISTED = 5
# Of each kind, when they are. Past that, a busy hour's writes would all be listed.
_MOST_DOUBTS = 250
_LOSES_WORDS = "It stays, without what came from here."
_RESTORED = "It was replaced from here, and becomes current again."
_SOURCE = "The card was drawn from this, so agents may still be told these words."
_CHANGED = "What would go has changed since you looked, so nothing was deleted. Look again."


class ForgetInput(Input):
    id = Text()
    session = Text()
    # Where to go on to once it is deleted, and where to go back to if it is not.
    next = Text(max_length=_ADDRESS_CHARS)
    back = Text(max_length=_ADDRESS_CHARS)
    foreseen = Text()


@dataclass(frozen=True)
class _Target:
    caller: Caller
    memory: Memory
    chosen: EventFilter
    noun: str
    words: str
    url: str
    # The route of the list that it is in.
    listed_in: str
    # None for a conversation.
    thing: Thing | None = None


@dataclass(frozen=True)
class _Section:
    things: list[Listed]
    page: Page[UUID]
    total: int


@memory_page
def forget(visit: MemoryVisit) -> HttpResponse:
    given = ForgetInput.parse(visit.form if visit.posted else visit.query)
    target = _target(visit, given)
    onward = _local(given.next) or reverse(target.listed_in, args=[visit.memory.id])
    if visit.posted:
        return _delete(visit, target, given.foreseen, onward)
    shown = {"target": target, "next": onward, "back": _local(given.back) or target.url}
    if not target.caller.may(Right.DELETE):
        return visit.render("history/forget", **shown)

    lists_all = "doubts" in visit.query
    most = _MOST_DOUBTS if lists_all else _DOUBTS_LISTED + 1
    foreseen = foreseeing.foresee(target.caller, target.memory, target.chosen, most)
    going, staying, doubts = _outcome(foreseen, target)

    def section(notes: dict[UUID, str], name: str, size: int = PAGE_SIZE) -> _Section:
        page = visit.paged([*notes], name, size)
        return _Section(
            _listed(visit, target.memory, {x: notes[x] for x in page}), page, len(notes)
        )

    return visit.render(
        "history/forget",
        **shown,
        foreseen=foreseen,
        going=section(going, "going"),
        staying=section(staying, "staying"),
        doubts=section(doubts, "doubts", PAGE_SIZE if lists_all else _DOUBTS_LISTED),
        most_doubts=_MOST_DOUBTS,
    )


def delete_at_once(visit: MemoryVisit, noun: str, chosen: EventFilter) -> HttpResponse:
    """For a script that posts to a conversation or an event. The timeline says what remains."""
    report = forget_and_report(visit.caller, visit.memory, chosen)
    if not report.remaining:
        return visit.done(f"The {noun} is deleted, with all that came from it.", "timeline")
    first = [*_remaining(report).items()][:_REMAINING_LISTED]
    listed = {str(each): why for each, why in first}
    visit.request.session[_left_in(visit)] = {"total": len(report.remaining), "why": listed}
    return visit.done(f"The {noun} is deleted. See what remains, and why.", "timeline")


def take_what_remains(visit: MemoryVisit) -> tuple[list[Listed], int]:
    """Some of what the last such deletion left, and how many things that was. It is shown once."""
    left = visit.request.session.pop(_left_in(visit), {})
    notes = {UUID(each): why for each, why in left.get("why", {}).items()}
    return _listed(visit, visit.memory, notes), left.get("total", 0)


def _target(visit: MemoryVisit, given: ForgetInput) -> _Target:
    gone = NotFound("That is not in this memory. It may have been deleted already.")
    if name := given.session:
        if not (outline := outlines.outlines_of(visit.memory, [name], most=20).get(name)):
            raise gone
        chosen, url = EventFilter(matches=[("session_id", [name])]), session_url(visit.memory, name)
        words = one_spaced(outline.opening)
        return _Target(
            visit.caller, visit.memory, chosen, "conversation", words, url, "conversations"
        )
    if not given.id:
        raise Invalid("id: required.", plainly="Open what you want to delete, and choose Delete.")
    caller, memory = home_of(visit, thing_id := parse_id(given.id))
    thing = things.look_up(memory, [thing_id]).get(thing_id)
    if thing is None or thing.type == "schedule":
        raise gone
    chosen, url = EventFilter(ids=[str(thing_id)]), url_of(visit, thing)
    listed_in = _LISTS.get(thing.type, "graph")
    return _Target(caller, memory, chosen, thing.noun, thing.words, url, listed_in, thing)


def _outcome(foreseen: foreseeing.Foreseen, target: _Target) -> tuple[dict[UUID, str], ...]:
    """What else goes, what stays, and what stays in doubt; each with a note on why."""
    report, named = foreseen.report, {*map(parse_id, target.chosen.ids)}
    going = dict.fromkeys([*_ids(report.removed), *sorted(report.going_along)], "")
    staying = dict.fromkeys(_ids(report.changed), _LOSES_WORDS)
    staying |= dict.fromkeys(_ids(report.restored), _RESTORED)
    staying |= dict.fromkeys(sorted(foreseen.sources), _SOURCE)
    doubted = {item.id for item, why in report.remaining.items() if why in DOUBTS} - staying.keys()
    for each, why in _remaining(report).items():
        staying[each] = f"{staying.get(each, '')} {why}".strip()
    staying = {x: why for x, why in staying.items() if x not in going and x not in named}
    return (
        {x: why for x, why in going.items() if x not in named},
        {x: why for x, why in staying.items() if x not in doubted},
        {x: why for x, why in staying.items() if x in doubted},
    )


def _delete(visit: MemoryVisit, target: _Target, fingerprint: str, onward: str) -> HttpResponse:
    caller, memory, chosen = target.caller, target.memory, target.chosen
    if fingerprint:
        report = foreseeing.forget_as_foreseen(caller, memory, chosen, fingerprint)
    else:
        report = forget_and_report(caller, memory, chosen)
    if report is None:
        raise Conflict(_CHANGED)
    message = f"The {target.noun} is deleted"
    if along := len(report.removed) + len(report.going_along):
        message += f", with {along} other thing{'s' * (along > 1)} that came from it"
    return visit.done_at(f"{message}.", onward)


def _remaining(report: Report) -> dict[UUID, str]:
    """What is known to hold the words comes before what only may."""
    left = sorted(report.remaining.items(), key=lambda each: ([*Reason].index(each[1]), each[0]))
    return {item.id: EXPLANATIONS[why] for item, why in left}


def _ids(items: Iterable[Item]) -> list[UUID]:
    return [each.id for each in sorted(items)]


def _listed(visit: MemoryVisit, memory: Memory, notes: Mapping[UUID, str]) -> list[Listed]:
    found = things.look_up(memory, notes)
    return [Listed(found[x], url_of(visit, found[x]), y) for x, y in notes.items() if x in found]


def _local(url: str) -> str:
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else ""


def _left_in(visit: MemoryVisit) -> str:
    return f"left in {visit.memory.id}"
