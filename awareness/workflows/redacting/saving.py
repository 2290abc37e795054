"""Save a redacted row, with all that is worked out from its text. Hold its memory's lock."""

from copy import copy
from functools import singledispatch
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Max, Min, Model

from awareness.core.ids import digest
from awareness.core.limits import LABEL_CHARS
from awareness.workflows.redacting.columns import Values, tells_apart
from billing import metering
from memories.embedding.queue import wake_embedder
from memories.events import repeats
from memories.knowledge import card_messages, cards, graph, mirror, outdating, skills
from memories.models import Card, Entity, Event, Memory, Passage, Skill, Thread
from memories.search.drafts import draft_passages
from memories.search.index import passages
from squads.board import vectors
from squads.models import Task, TaskRun
from squads.runs import logs

# How often the same turn is taken to have been said within one request, at most.
_MOST_REPEATS = 200


def save(memory: Memory, stored: Model, changes: Values) -> None:
    """A row that was sent again since the rules changed has the redacted name already.

    Nothing is lost then: the older row gets a name of its own.
    """
    try:
        with transaction.atomic():
            _save(_with(stored, changes), stored, memory)
    except IntegrityError:
        suffix = f"-{digest(stored.pk)[:8]}"
        own = [name for name in changes if tells_apart(name)]
        # Its session and its user stay those of its fellows, if it has anything else to go by.
        own = [name for name in own if name not in ("session_id", "user_id")] or own
        apart = {name: changes[name][: LABEL_CHARS - len(suffix)] + suffix for name in own}
        _save(_with(stored, changes | apart), stored, memory)


def _with(stored: Model, changes: Values) -> Model:
    row = copy(stored)
    vars(row).update(changes)
    return row


def _write(row: Model, stored: Model) -> None:
    names = (field.attname for field in row._meta.concrete_fields)
    row.save(update_fields=[x for x in names if getattr(row, x) != getattr(stored, x)])


@singledispatch
def _save(row: Model, stored: Any, memory: Memory) -> None:
    _write(row, stored)


@_save.register
def _card(card: Card, stored: Card, memory: Memory) -> None:
    rivals = memory.rows(Card).filter(live=True, key=card.key, user_id=card.user_id)
    if card.live and card.key and (newer := rivals.exclude(id=card.id).first()):
        # It was written under the same key, and would have replaced this one.
        card.live, card.status, card.superseded_by = False, Card.Status.SUPERSEDED, newer
    card.fingerprint = cards.fingerprint_of(card)
    card_messages.tell_of_saving(memory, card)
    _write(card, stored)
    mirror.show_card(memory, card)
    outdating.mark_sources_of(memory, card)


@_save.register
def _skill(skill: Skill, stored: Skill, memory: Memory) -> None:
    skill.name_digest = skills.name_digest(skill.name, skill.user_id)
    _write(skill, stored)
    mirror.show_skill(memory, skill)


@_save.register
def _entity(entity: Entity, stored: Entity, memory: Memory) -> None:
    entity.folded_name = graph.fold(entity.name)[:LABEL_CHARS]
    _write(entity, stored)


@_save.register
def _task(task: Task, stored: Task, memory: Memory) -> None:
    _write(task, stored)
    vectors.drop(memory, task)
    vectors.queue(memory, [task])


@_save.register
def _run(run: TaskRun, stored: TaskRun, memory: Memory) -> None:
    run.size = logs.size_of(run)
    metering.count_growth(memory.workspace_id, memory.id, run.size - stored.size)
    _write(run, stored)


@_save.register
def _event(event: Event, stored: Event, memory: Memory) -> None:
    event.size = len(event.content.encode())
    metering.count_growth(memory.workspace_id, memory.id, event.size - stored.size)
    _identify(event, stored, memory)
    if event.session_id != stored.session_id:
        _rename_thread(event, memory)
    _index_again(event, stored, memory)
    _write(event, stored)
    if event.thread_id != stored.thread_id:
        left = memory.rows(Event).filter(thread=stored.thread_id)
        if not left.exists():
            memory.rows(Thread).filter(id=stored.thread_id).delete()


def _identify(event: Event, stored: Event, memory: Memory) -> None:
    """As if it had been redacted when it was sent, so that sending it again is a repeat."""
    before, after = _identities(stored, 1), _identities(event, 1)
    if before == after:
        return
    if stored.identity not in before and not stored.external_id:
        before, after = _identities(stored, _MOST_REPEATS), _identities(event, _MOST_REPEATS)
    event.identity = dict(zip(before, after, strict=True)).get(stored.identity, after[0])
    if event.occurrence is not None:
        # Two events that differed only in their secrets are now alike, and both stay.
        alike = memory.rows(Event).filter(identity=event.identity)
        event.occurrence = alike.aggregate(last=Max("occurrence", default=0))["last"] + 1


def _identities(event: Event, times: int) -> list[Any]:
    """Those that it gets if it is said that many times in a row."""
    repeats.identify(copies := [copy(event) for _ in range(times)])
    return [each.identity for each in copies]


def _rename_thread(event: Event, memory: Memory) -> None:
    """The thread keeps its id, by which clients know a document, unless the name is taken."""
    key, threads = passages.SESSION + event.session_id, memory.rows(Thread)
    if not threads.filter(key=key).exists():
        threads.filter(id=event.thread_id).update(key=key)


def _index_again(event: Event, stored: Event, memory: Memory) -> None:
    old = memory.rows(Passage).filter(event=event.id).aggregate(first=Min("position"))
    passages.remove_passages(memory, [event.id])
    drafts = {event.id: draft_passages(event)}
    positions = passages.place_in_threads(memory, [event], drafts)
    if event.thread_id == stored.thread_id and old["first"] is not None:
        # In its old place, so that its neighbours stay the same.
        positions = {event.thread_id: old["first"]}
    passages.add_passages(memory, [event], drafts, positions)
    transaction.on_commit(wake_embedder)
