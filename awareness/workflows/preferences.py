"""Bring a member's personal preferences into their work in a project, and keep them out of it.

Nothing here costs a statement for a caller who has no personal memory, or may not open it.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from awareness.accounts import members
from awareness.accounts.callers import Caller
from awareness.accounts.models import Role
from awareness.core.ids import parse_id
from awareness.workflows.recalling import recall_for_free
from memories import personal
from memories.knowledge import card_queries, reviews
from memories.models import Card, Event, Memory
from memories.search import calibration
from memories.search.recall import Hit, Query, Recalled

PERSONAL, PROJECT = "personal", "project"
# So many open a conversation. Older ones are still found, and told beside a prompt that they match.
MOST_AT_OPENING = 50
LEFT_OUT = "[a personal preference]"

# A score assumes that the memory has an answer, and a handful of preferences seldom has one.
_LEAST_SCORE, _LEAST_SIMILARITY, _LEAST_COVERAGE = 0.2, 0.45, 0.38
# A shorter phrase is anybody's.
_LEAST_WORDS = 3
_MOST_LEFT_OUT, _MOST_CHARS = 500, 2000


def newest_first(memory: Memory) -> QuerySet[Card]:
    return card_queries.current_cards(memory).order_by("-pinned", "-updated_at", "-id")


def for_opening(caller: Caller) -> list[Card]:
    own = personal.handle_of(caller)
    return list(reviews.with_disputes(own, newest_first(own))[:MOST_AT_OPENING]) if own else []


def search(caller: Caller, query: Query) -> Recalled:
    """Those that bear on the query. It is part of a recall in a project, and counted with that."""
    if (own := personal.handle_of(caller)) is None:
        return Recalled([])
    found = recall_for_free(own, query, counts_as_use=False)
    return replace(found, hits=[replace(x, memory=PERSONAL) for x in found.hits if _bears(x)])


def merged(project: Sequence[Hit], own: Sequence[Hit], limit: int) -> list[Hit]:
    """The best first. Each list keeps its own order."""
    hits = sorted([*own, *project], key=lambda hit: -(hit.score or 0))[:limit]
    scores = calibration.falling([hit.score or 0 for hit in hits])
    return [replace(hit, score=score) for hit, score in zip(hits, scores, strict=True)]


def own_among(caller: Caller, ids: Collection[object]) -> list[str]:
    """Those of the ids that name something in the caller's personal memory."""
    if not (ids and (own := personal.handle_of(caller))):
        return []
    wanted = [*map(parse_id, ids)]
    events = own.rows(Event).filter(id__in=wanted).values_list("id")
    cards = own.rows(Card).filter(id__in=wanted).values_list("id")
    found = {each for (each,) in events.union(cards)}
    return [str(each) for each in ids if parse_id(each) in found]


def memory_holding(caller: Caller, memory: Memory, row_id: object) -> Memory:
    """A recall shows ids of both memories, and a caller need not say which one it means."""
    return personal.open_own(caller) if row_id and own_among(caller, [row_id]) else memory


def censor_for(caller: Caller) -> Callable[[str], str]:
    """A model that was told a preference may quote it, in words that are about to be captured."""
    own = personal.handle_of(caller)
    texts = newest_first(own).values_list("summary", flat=True)[:_MOST_LEFT_OUT] if own else []
    phrases = [x.rstrip(".! \n").split() for x in texts if len(x) <= _MOST_CHARS]
    longest_first = sorted((x for x in phrases if len(x) >= _LEAST_WORDS), key=len, reverse=True)
    if not longest_first:
        return str
    quotes = "|".join(r"\s+".join(map(re.escape, words)) for words in longest_first)
    pattern = re.compile(rf"(?<!\w)(?:{quotes})(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub(LEFT_OUT, text)


def as_themselves(signed_in: Caller) -> Caller:
    """For the one page that shows a person their own. There, a viewer too can delete."""
    own = personal.of_member(signed_in.workspace_id, signed_in.member_id)
    own_id = own.id if own else None
    return replace(signed_in, role=Role.MEMBER, personal=True, personal_memory_id=own_id)


@transaction.atomic
def remove_member(caller: Caller, member_id: object) -> None:
    """Their personal memory goes with them."""
    members.remove_member(caller, member_id)
    personal.erase(caller.workspace_id, parse_id(member_id))


def _bears(hit: Hit) -> bool:
    """With no vector its similarity is NaN, and if only a link found it, it has no measures."""
    similarity, coverage = (hit.explanation.get(x, 0) for x in ("similarity", "coverage"))
    agrees = similarity >= _LEAST_SIMILARITY or coverage >= _LEAST_COVERAGE or bool(hit.via)
    return agrees and (hit.score or 0) >= _LEAST_SCORE
