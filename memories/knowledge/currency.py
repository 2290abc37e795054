"""Put what holds today before what it replaced. Nothing is hidden but an exact repeat.

Three things say that a hit is out of date: its card has changed, a newer card contradicts it,
or a later text seems to change it. What was said on an unmerged branch does not hold yet.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.utils import timezone

from awareness.core import sql
from awareness.core.text import one_spaced
from memories.handle import OF_USER
from memories.models import Event, Kind, Memory, Review
from memories.models.events import CARD_KINDS, PAGE
from memories.search import calibration
from memories.search.changes.finding import find_changes
from memories.search.changes.wording import asks_of_the_past
from memories.search.dates import When
from memories.search.recall import load_passing
from memories.search.shapes import Hit, Query

# So that an outdated event falls below the 0.5 at which clients drop a hit.
OUTDATED_SHARE = 0.45
# An unmerged hit falls below every hit that holds and has this score.
_RELEVANT, _UNMERGED_SHARE = 0.1, 0.9
_VIA = "a later change"

# The contradictions of these cards, the newest last, and the cards that others point to.
_SUCCESSORS = f"""
SELECT wanted.card, wanted.other, wanted.dismissed, (
    SELECT min(id) FROM memories_passage WHERE workspace_id = %(workspace)s AND event_id = c.id
) FROM (
    SELECT card_id AS card, other_id AS other, dismissed FROM memories_review
    WHERE workspace_id = %(workspace)s AND card_id = ANY(%(cards)s::uuid[])
      AND (dismissed OR reason = '{Review.Reason.CONTRADICTION}')
    UNION ALL
    SELECT NULL, unnest(%(speakers)s::uuid[]), false
) wanted, LATERAL (
    SELECT id, effective_at FROM memories_card
    WHERE workspace_id = %(workspace)s AND id = wanted.other AND live AND {OF_USER}
      AND (expires_at IS NULL OR expires_at > statement_timestamp())
      AND (wanted.card IS NULL OR category <> '{PAGE}')
) c ORDER BY c.effective_at
"""


def current_first(
    memory: Memory, query: Query, hits: Sequence[Hit], when: When | None
) -> list[Hit]:
    ordered = _newest_truth_first(memory, query, _without_repeats(hits), when)
    return _merged_first(ordered, query) if query.unmerged else ordered


def _newest_truth_first(
    memory: Memory, query: Query, hits: Sequence[Hit], when: When | None
) -> list[Hit]:
    disputes, passages = _what_replaces(memory, query, hits)
    if disputes and query.unmerged:
        later = memory.rows(Event).filter(id__in=disputes.values(), branch__in=query.unmerged)
        elsewhere = set(later.values_list("id", flat=True))
        disputes = {older: x for older, x in disputes.items() if x not in elsewhere}
    if not (disputes or any(hit.event.outdated_by for hit in hits)):
        return _in_order(hits)
    hits = [
        replace(hit, disputed_by=disputes.get(hit.event.id), held_then=_held_then(hit, query, when))
        for hit in hits
    ]
    if asks_of_the_past(query.text):
        return _older_first(hits)
    known = {hit.event.id: hit for hit in hits}
    wanted = [passage for event, passage in passages.items() if event not in known]
    for event in load_passing(memory, query, wanted).values():
        disputed_by = disputes.get(event.id)
        known[event.id] = Hit(event, 0, event.passage, disputed_by=disputed_by)
    until = query.chosen.until
    return _newer_first(hits, known, is_bounded=bool(until and until < timezone.now()))


def _merged_first(hits: Sequence[Hit], query: Query) -> list[Hit]:
    """Unless the query names the branch, and so asks what was said there."""
    hits = [replace(hit, is_unmerged=hit.event.branch in query.unmerged) for hit in hits]
    lowered = {
        x for x in query.unmerged if not re.search(rf"(?<!\w){re.escape(x)}(?!\w)", query.text)
    }
    holding = (hit.score or 0 for hit in hits if not hit.is_unmerged)
    ceiling = min((score for score in holding if score >= _RELEVANT), default=1)
    return _in_order(
        [
            replace(hit, score=(hit.score or 0) * ceiling * _UNMERGED_SHARE)
            if hit.event.branch in lowered
            else hit
            for hit in hits
        ]
    )


def _without_repeats(hits: Sequence[Hit]) -> list[Hit]:
    """A card stands for an event that has its very words, in the better place of the two."""
    cards = {
        _plain(words): hit
        for hit in reversed(hits)
        if hit.event.kind in CARD_KINDS
        for words in (hit.event.content, hit.event.content.removeprefix(f"{hit.event.title}: "))
    }
    kept: dict[UUID, Hit] = {}
    for hit in hits:
        is_event = cards and hit.event.kind == Kind.EVENT
        shown = cards.get(_plain(hit.event.content), hit) if is_event else hit
        kept.setdefault(shown.event.id, shown if shown is hit else replace(shown, score=hit.score))
    return list(kept.values())


def _what_replaces(
    memory: Memory, query: Query, hits: Sequence[Hit]
) -> tuple[dict[UUID, UUID], dict[UUID, int]]:
    """What disputes each hit, and a passage by which to load each event that takes a place."""
    cards = [x.event.id for x in hits if x.event.kind in CARD_KINDS and x.event.event_type != PAGE]
    speakers = [hit.event.outdated_by for hit in hits if hit.event.outdated_by]
    wanted = {"cards": sql.array(cards), "speakers": sql.array(speakers)}
    rows = memory.run(_SUCCESSORS, **wanted) if cards or speakers else []
    # A person has said that these are right as they are.
    settled = {(card, other) for card, other, dismissed, _ in rows if dismissed}
    disputes = {card: other for card, other, dismissed, _ in rows if card and not dismissed}
    passages = {
        other: passage for _, other, dismissed, passage in rows if passage and not dismissed
    }
    standing = [hit for hit in hits if not hit.event.outdated_by]
    for change in find_changes(memory, query, standing):
        if not any((event, change.later.event) in settled for event in change.older):
            disputes = dict.fromkeys(change.older, change.later.event) | disputes
            passages[change.later.event] = change.later.passage
    return disputes, passages


def _held_then(hit: Hit, query: Query, when: When | None) -> bool:
    """Whether the query is about the past, or about a bygone time that the hit is from."""
    window = when.window if when else None
    if window and window.end <= (query.as_of or timezone.now()):
        return window.start <= hit.event.occurred_at < window.end
    return asks_of_the_past(query.text)


def _newer_first(hits: Sequence[Hit], known: dict[UUID, Hit], *, is_bounded: bool) -> list[Hit]:
    placed: dict[UUID, Hit] = {}
    begun: set[UUID] = set()

    def place(hit: Hit, score: float) -> None:
        if hit.event.id in begun:
            return
        begun.add(hit.event.id)
        successor = None if hit.held_then else hit.event.outdated_by or hit.disputed_by
        newer = known.get(successor or hit.event.id, hit)
        # Its own words may say little of the question, so it tells how it came here.
        place(replace(newer, via=_VIA), score)
        # Up to a time before its card changed, it is the truth.
        if successor and hit.event.outdated_by and not (is_bounded and newer is hit):
            score *= OUTDATED_SHARE
        placed[hit.event.id] = replace(hit, score=score)

    for hit in hits:
        place(hit, hit.score or 0)
    return _in_order([*placed.values()])


def _older_first(hits: Sequence[Hit]) -> list[Hit]:
    """What the best hit replaced comes before it."""
    leader = hits[0].event if hits else None
    former = [x for x in hits if leader and leader.id in (x.disputed_by, x.event.outdated_by)]
    if not former:
        return list(hits)
    return _in_order(
        [replace(former[0], score=hits[0].score), *(x for x in hits if x is not former[0])]
    )


def _in_order(hits: Sequence[Hit]) -> list[Hit]:
    ordered = sorted(hits, key=lambda hit: -(hit.score or 0))
    scores = calibration.falling([hit.score or 0 for hit in ordered])
    pairs = zip(ordered, scores, strict=True)
    return [hit if score == hit.score else replace(hit, score=score) for hit, score in pairs]


def _plain(text: str) -> str:
    return one_spaced(text).casefold().rstrip(".")
