"""Lay a stretch of a conversation out as exchanges, each with what its model was told."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Left

from memories.events import injections
from memories.events.conversations import USER
from memories.models import Event, Injection, Kind, Memory

MOST_RECORDS = 500
# A host may date a prompt a little before or after its hook asks, and may word it differently.
_NEAR = timedelta(seconds=10)


@dataclass
class Exchange:
    """A prompt and what follows it. With no prompt, it is what came before or between prompts."""

    at: datetime
    prompt: Event | None = None
    replies: list[Event] = field(default_factory=list)
    records: list[Injection] = field(default_factory=list)

    @property
    def is_recorded(self) -> bool:
        """Whether it is known what the model was told for the prompt itself."""
        return any(record.prompt for record in self.records)


def exchanges_of(memory: Memory, turns: Sequence[Event]) -> list[Exchange]:
    """`turns` are consecutive events of one session, in order."""
    exchanges: list[Exchange] = []
    for turn in turns:
        if turn.actor == USER:
            exchanges.append(Exchange(turn.occurred_at, turn))
        elif exchanges:
            exchanges[-1].replies.append(turn)
        else:
            exchanges.append(Exchange(turn.occurred_at, replies=[turn]))

    # The prompts on the neighbouring pages take their own records, which are then left out.
    before, after = _neighbour(memory, turns[0], "lt"), _neighbour(memory, turns[-1], "gt")
    prompted = [each for each in exchanges if each.prompt]
    every = [*filter(None, [before]), *prompted, *filter(None, [after])]
    records = _records(memory, turns[0].session_id, before, after)
    apart = _pair(every, [each for each in records if each.prompt])
    apart += [each for each in records if not each.prompt and not _attach(every, each)]

    # A page has what came after its first prompt and before the next page's.
    start = prompted[0].at if before and prompted else None
    for record in apart if prompted or not before else ():
        if not (start and record.asked_at < start) and not (after and record.asked_at >= after.at):
            exchanges.append(Exchange(record.asked_at, records=[record]))
    return sorted(exchanges, key=lambda each: each.at)


def _neighbour(memory: Memory, turn: Event, side: str) -> Exchange | None:
    at = turn.occurred_at
    beyond = Q(**{f"occurred_at__{side}": at}) | Q(occurred_at=at, **{f"id__{side}": turn.id})
    session = memory.rows(Event).filter(session_id=turn.session_id, actor=USER)
    # As a range, and with no kind named, it can only go by the index of sessions.
    prompts = session.filter(beyond, **{f"occurred_at__{side}e": at}).order_by("occurred_at", "id")
    starts = prompts.defer("content").annotate(start=Left("content", injections.PROMPT_CHARS))
    found: Any = (starts.reverse() if side == "lt" else starts).first()
    if found is None or found.kind != Kind.EVENT:
        return None
    found.content = found.start
    return Exchange(found.occurred_at, found)


def _records(
    memory: Memory, session_id: str, before: Exchange | None, after: Exchange | None
) -> list[Injection]:
    kept = memory.rows(Injection).filter(
        session_id=session_id, created_at__gte=injections.kept_since()
    )
    kept = kept.filter(asked_at__gte=before.at - _NEAR) if before else kept
    kept = kept.filter(asked_at__lte=after.at + _NEAR) if after else kept
    # Most files have no notes, and that is not worth a line each.
    kept = kept.exclude(of_files=True, prompt=None, opening="", tokens=0, unheard=False)
    return list(kept.order_by("asked_at", "id")[:MOST_RECORDS])


def _pair(exchanges: Sequence[Exchange], records: Sequence[Injection]) -> list[Injection]:
    """By its words or else by its time, each goes to the nearest prompt. Returns the others."""
    by_words: dict[UUID | None, list[Exchange]] = {}
    for each in exchanges:
        assert each.prompt
        words = injections.prompt_digest(each.prompt.session_id, each.prompt.content)
        by_words.setdefault(words, []).append(each)

    for record in (each for each in records if each.prompt in by_words):
        _nearest(by_words[record.prompt], record).records.append(record)
    apart: list[Injection] = []
    for record in (each for each in records if each.prompt not in by_words):
        free = [x for x in exchanges if not x.records and abs(x.at - record.asked_at) <= _NEAR]
        (_nearest(free, record).records if free else apart).append(record)
    return apart


def _nearest(exchanges: Sequence[Exchange], record: Injection) -> Exchange:
    return min(exchanges, key=lambda each: abs(each.at - record.asked_at))


def _attach(exchanges: Sequence[Exchange], record: Injection) -> bool:
    """Notes on a file belong to the exchange that was under way. An opening stands by itself."""
    place = bisect_right([each.at for each in exchanges], record.asked_at)
    if record.opening or not place:
        return False
    exchanges[place - 1].records.append(record)
    return True
