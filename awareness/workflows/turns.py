"""Store the turns of agents' conversations, each once, whether a hook or an import brings it.

A hook may hear a turn before the host's transcript has it. It then sends the turn under a
provisional id, made from its words, and the transcript's version later takes that event over.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import Q, QuerySet

from awareness.core.limits import LABEL_CHARS
from awareness.workflows.checkpoints import is_summary_barred
from awareness.workflows.preferences import censor_for
from awareness.workflows.rules import keep_rules
from memories.events import activity, amending, injections, recording, repeats
from memories.events.conversations import SPEAKERS, USER
from memories.events.filters import EventFilter
from memories.events.recording import NewEvent, Outcome
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Event, Memory
from memories.models.events import HOST_SUMMARY

_PROVISIONAL = Q(external_id__contains=":provisional:")


@dataclass(frozen=True)
class NewTurn:
    event: NewEvent
    provisional: bool = False
    # The ids under which a hook may have sent it.
    provisional_ids: Sequence[str] = ()
    # The id under which version 0.1.0 imported it.
    former_id: str = ""
    # A hook sends it, and no import.
    captured: bool = False
    # Requests for an injection, in its conversation, whose answers never reached the model.
    unheard: Sequence[UUID] = ()

    @property
    def ids(self) -> list[str]:
        return list(filter(None, [self.event.external_id, self.former_id]))

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each end user has external ids of their own."""
        return [(self.event.user_id, each) for each in self.ids]


@dataclass(frozen=True)
class Settled:
    outcome: str
    id: str = ""
    # The conversation that has it, which for a fork's copy is another.
    session_id: str = ""
    # It was there already, and now has more text.
    grew: bool = False


def record_turns(writer: KnowledgeWriter, turns: Sequence[NewTurn]) -> list[Settled]:
    turns = _without_preferences(writer, turns)
    earlier = _Earlier(writer, turns)
    repeated = [earlier.settle(turn) for turn in turns]
    fresh = [turn.event for turn, found in zip(turns, repeated, strict=True) if not found]
    receipt = recording.record_events(writer.caller, writer.memory, fresh, collapse=False)
    for event, event_id, outcome in zip(fresh, receipt.ids, receipt.outcomes, strict=True):
        if outcome == Outcome.WRITTEN:
            keep_rules(writer, event, UUID(event_id))
    written = map(Settled, receipt.outcomes, receipt.ids, (each.session_id for each in fresh))
    settled = [found or next(written) for found in repeated]
    _note_captures(writer.memory, turns, settled)
    return settled


def _note_captures(memory: Memory, turns: Sequence[NewTurn], settled: Sequence[Settled]) -> None:
    new_turns: Counter[str] = Counter()
    for turn, result in zip(turns, settled, strict=True):
        event = turn.event
        if turn.captured:
            host = memory.redactor().text(event.source)[:LABEL_CHARS]
            new_turns[host] += result.outcome == Outcome.WRITTEN and event.actor in SPEAKERS
        if turn.unheard:
            injections.take_back(memory, memory.redactor().name(event.session_id), turn.unheard)
    activity.count_captures(memory, new_turns)


def _without_preferences(writer: KnowledgeWriter, turns: Sequence[NewTurn]) -> Sequence[NewTurn]:
    """What the user typed in the project is theirs to say there. A model's quotations are not."""
    if not writer.caller.personal_memory_id or all(x.event.actor == USER for x in turns):
        return turns
    censor = censor_for(writer.caller)
    return [
        x
        if x.event.actor == USER
        else replace(x, event=replace(x.event, content=censor(x.event.content)))
        for x in turns
    ]


class _Earlier:
    """What the memory has, or had, of these turns."""

    def __init__(self, writer: KnowledgeWriter, turns: Sequence[NewTurn]) -> None:
        self.memory = memory = writer.memory
        self.events: QuerySet[Event] = EventFilter().apply(memory)
        ids = {(t.event.user_id, x) for t in turns for x in (*t.ids, *t.provisional_ids)}
        named = self.events.exclude(external_id="").filter(
            external_id__in={x for _, x in ids}, user_id__in={user for user, _ in ids}
        )
        # Both by user and external id.
        self.stored = {(x.user_id, x.external_id): x for x in named}
        self.deleted = repeats.deleted_among(memory, ids)
        unknown = [turn.event for turn in turns if self.stored.keys().isdisjoint(turn.names)]
        in_session = self.events.filter(session_id__in={each.session_id for each in unknown})
        self.stand_ins = list(in_session.filter(_PROVISIONAL).order_by("id"))
        at_once = self.events.filter(occurred_at__in={each.occurred_at for each in unknown})
        self.simultaneous = {
            (_own_part(each.external_id), each.occurred_at): each
            for each in at_once.only("external_id", "occurred_at", "session_id")
        }

    def settle(self, turn: NewTurn) -> Settled | None:
        """None for a turn that is new."""
        new = turn.event
        if known := next(filter(None, map(self.stored.get, turn.names)), None):
            amending.complete_place(self.memory, known, new)
            grew = amending.lengthen_event(self.memory, known, new.content)
            return Settled(Outcome.DUPLICATE, str(known.id), known.session_id, grew)
        is_barred = new.event_type == HOST_SUMMARY and is_summary_barred(
            self.memory, new.session_id
        )
        if is_barred or not self.deleted.isdisjoint(turn.names):
            return Settled(Outcome.DELETED)
        if stand_in := self._stand_in_for(turn):
            self.stand_ins.remove(stand_in)
            self.stored[new.user_id, new.external_id] = stand_in
            grew = amending.take_over_event(self.memory, stand_in, new)
            return Settled(Outcome.DUPLICATE, str(stand_in.id), new.session_id, grew)
        if not self.deleted.isdisjoint((new.user_id, x) for x in turn.provisional_ids):
            return Settled(Outcome.DELETED)
        same = self._from_transcript(new) if turn.provisional else self._forked_from(turn)
        return Settled(Outcome.DUPLICATE, str(same.id), same.session_id) if same else None

    def _stand_in_for(self, turn: NewTurn) -> Event | None:
        starts = tuple(turn.provisional_ids)
        theirs = (x for x in self.stand_ins if x.user_id == turn.event.user_id)
        return next((x for x in theirs if x.external_id.startswith(starts)), None)

    def _from_transcript(self, new: NewEvent) -> Event | None:
        """A host's event may give only the end of an answer, and may space it differently."""
        words = self.memory.redactor().text(new.content).split()
        said = self.events.filter(session_id=new.session_id, actor=new.actor).exclude(_PROVISIONAL)
        for event in said.filter(content__endswith="".join(words[-1:])).only(
            "content", "session_id"
        ):
            stored = event.content.split()
            if words == (stored[-len(words) :] if new.actor == "assistant" else stored):
                return event
        return None

    def _forked_from(self, turn: NewTurn) -> Event | None:
        """A former id names the conversation, and a fork's copy has another."""
        at = turn.event.occurred_at
        return (
            self.simultaneous.get((_own_part(turn.former_id), at))
            if turn.former_id and at
            else None
        )


def _own_part(former_id: str) -> tuple[str, ...]:
    """Of `host:session:id`, all but the session."""
    parts = former_id.split(":", 2)
    return (parts[0], *parts[2:]) if len(parts) == 3 else ()
