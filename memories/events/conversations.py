"""Read conversations as requests and their outcomes."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left, Right

from memories.events.filters import EventFilter
from memories.models import Event, Memory
from memories.search.small_talk import has_subject

SPEAKERS = USER, ASSISTANT = "user", "assistant"
_SHOWN_CHARS = 2000
# How far back a request that says something is looked for.
_REQUESTS_READ = 8


@dataclass(frozen=True)
class Exchange:
    request: Event
    answer: Event | None


def turns_of(memory: Memory, session_id: str) -> QuerySet[Event]:
    """In order."""
    session = EventFilter(matches=[("session_id", [session_id]), ("actor", SPEAKERS)])
    return session.apply(memory).order_by("occurred_at", "id")


def shortened(turns: QuerySet[Event], count: int) -> list[Event]:
    """A request says at its start what it wants, and an answer at its end how it went."""
    ends = {"start": Left("content", _SHOWN_CHARS), "end": Right("content", _SHOWN_CHARS)}
    found: list[Any] = list(turns.defer("content").annotate(**ends)[:count])
    for turn in found:
        turn.content = turn.end if turn.actor == ASSISTANT else turn.start
    return found


def outcome_of(memory: Memory, request: Event) -> Event | None:
    """The last answer before the next request, unless it is outdated."""
    later = turns_of(memory, request.session_id).filter(_after(request))
    if following := later.filter(actor=USER).only("occurred_at").first():
        later = later.exclude(_after(following))
    last = shortened(later.filter(actor=ASSISTANT).reverse(), 1)
    return next((each for each in last if not each.outdated_by), None)


def last_exchanges(memory: Memory, session_id: str) -> list[Exchange]:
    """The last one and, if that is only "go on" or "thanks", the last that had a subject."""
    requests = shortened(turns_of(memory, session_id).filter(actor=USER).reverse(), _REQUESTS_READ)
    telling = [each for each in requests if has_subject(each.content)]
    chosen = dict.fromkeys([*telling[:1], *requests[:1]])
    return [Exchange(each, outcome_of(memory, each)) for each in chosen if not each.outdated_by]


def latest_other(memory: Memory, session_id: str) -> str | None:
    """The conversation, other than this one, that had the newest request."""
    requests = EventFilter(matches=[("actor", [USER])]).apply(memory)
    others = requests.exclude(session_id__in=["", session_id]).order_by("-occurred_at", "-id")
    return others.values_list("session_id", flat=True).first()


def _after(turn: Event) -> Q:
    at = turn.occurred_at
    return Q(occurred_at__gt=at) | Q(occurred_at=at, id__gt=turn.id)
