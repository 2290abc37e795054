"""Take deleted sources' words out of cards and their histories. Hold the memory's lock."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from operator import or_

from django.db.models import Q

from memories.events.deletion import blank_out, erase
from memories.knowledge import card_queries, cards, outdating, pages
from memories.knowledge.card_sources import IS_SECTION, STANDING, said_by
from memories.knowledge.cards import title_from
from memories.knowledge.origin import Origin
from memories.lineage import undoing
from memories.lineage.contributions import SOURCE, origin_of, writes_to
from memories.lineage.merging import words_of
from memories.lineage.replay import Replay, Values
from memories.lineage.report import Item, Reason, Report
from memories.lineage.sources import Sources
from memories.models import Card, CardVersion, Contribution, Kind, Memory
from memories.models.events import PAGE
from memories.search.splitting import heading_of

_Write = CardVersion | Contribution
_REPEATS = Q(said__has_key="effective_at")
_NEVER = datetime.min.replace(tzinfo=UTC)


def forget(memory: Memory, sources: Sources, report: Report) -> None:
    every, versions = card_queries.all_cards(memory), memory.rows(CardVersion)
    theirs = versions.filter(sources.wrote)
    ids = {*theirs.values_list("card", flat=True), *undoing.touched(memory, STANDING, sources)}
    if not ids:
        return
    events = outdating.events_of(memory, ids)
    by_others = versions.filter(card__in=ids).exclude(id__in=theirs.values("id"))
    shared = {*by_others.values_list("card", flat=True), *undoing.shared(memory, ids, sources)}
    emptied = list(every.filter(id__in=ids - shared))
    kept = []
    for card in every.filter(id__in=shared).order_by("id"):
        history = _History(memory, card, sources)
        if history.has_words:
            kept.append(history)
        else:
            emptied.append(card)
    _doubt_successors(memory, [*emptied, *(x.card for x in kept if x.replay.is_changed)], report)
    # First, since one of them may hold the key of a card that is to be restored.
    cards.delete_cards(memory, emptied)
    report.note_removed(STANDING.kind, (card.id for card in emptied))
    for history in kept:
        _settle(memory, history, sources, report)
    outdating.mark(memory, events)


def _doubt_successors(memory: Memory, losing: list[Card], report: Report) -> None:
    """A card that supersedes another is often a corrected copy of it."""
    ids = {card.superseded_by_id for card in losing} - {card.id for card in losing}
    successors = card_queries.all_cards(memory).in_bulk([each for each in ids if each])
    for card in losing:
        successor = card.superseded_by_id and successors.get(card.superseded_by_id)
        if successor and words_of({card.text}) & words_of({successor.text}):
            report.remaining[Item(STANDING.kind, successor.id)] = Reason.REWORDED


class _History:
    """A card's versions, rewritten as if the deleted sources had never written to it."""

    def __init__(self, memory: Memory, card: Card, sources: Sources) -> None:
        self.memory, self.card = memory, card
        details = {"level": "medium"} if card.kind == Kind.RISK else {}
        blank = {"title": "", "summary": "", "tags": [], "details": details, "metadata": {}}
        self.replay = Replay(blank)
        self.current: CardVersion | None = None
        # The sources of the versions that stay, and first the one whose words are current.
        self.speakers: list[Origin] = []
        self.has_words, self.last_number = False, 0
        self._old_time, self._times = _NEVER, set[datetime]()

        versions = memory.rows(CardVersion).filter(card=card).order_by("number")
        repeats = writes_to(memory, card.id).filter(_REPEATS)
        deleted_versions, deleted_repeats = (
            set(each.filter(sources.wrote).values_list("id", flat=True))
            for each in (versions, repeats)
        )
        writes: Iterator[_Write] = heapq.merge(
            versions.iterator(20), repeats.iterator(20), key=lambda write: write.number
        )
        for write in writes:
            self._take(
                write, is_deleted=write.id in deleted_versions or write.id in deleted_repeats
            )
        erase(memory, CardVersion, deleted_versions)
        erase(memory, Contribution, deleted_repeats)

    def _take(self, write: _Write, *, is_deleted: bool) -> None:
        replay, is_version = self.replay, isinstance(write, CardVersion)
        old, old_time = replay.old, self._old_time
        new, new_time = replay.new, self.current.effective_at if self.current else _NEVER
        said, at = _read(write)
        is_backdated = at < old_time
        combine = or_ if is_version or is_backdated else _repeated
        replay.take(said, is_edit=write.is_edit, is_deleted=is_deleted, combine=combine)
        self._old_time = max(old_time, at) if is_version else old_time
        if write.is_edit and at == old_time and self.current:
            # It kept the time of the words that it carried, which may be other words now.
            at = new_time
        # What is older than the current version is in the history only.
        state = replay.new
        replay.old, replay.new = (
            old if is_backdated else replay.old,
            new if at < new_time else state,
        )
        if is_deleted:
            return
        if is_version or not (at in self._times if is_backdated else state == new):
            version = self._store(write, state | {"title": self._title(state, said)}, at)
            self.has_words |= bool(state["title"] or state["summary"])
            if at >= new_time:
                self.current = version
            is_news = at >= new_time and state["summary"] != new["summary"]
            self.speakers.insert(0 if is_news else len(self.speakers), origin_of(version))
        if not is_version and write.number != self.last_number:
            self.memory.rows(Contribution).filter(id=write.id).update(number=self.last_number)

    def _title(self, state: Values, said: Values) -> str:
        """A page goes by its name, and any other card by the start of its text."""
        is_named = self.card.category == PAGE and said.get("title", True) and state["summary"]
        name = self.card.key.partition("/")[2] if is_named else ""
        return str(state["title"] or name or title_from(state["summary"]))

    def _store(self, write: _Write, said: Values, at: datetime) -> CardVersion:
        """A repeat of words that have been deleted becomes a version of its own."""
        self.last_number = max(write.number, self.last_number + 1)
        self._times.add(at)
        fields = said | {"effective_at": at, "number": self.last_number}
        if isinstance(write, CardVersion):
            if changed := {x: y for x, y in fields.items() if getattr(write, x) != y}:
                blank_out(self.memory, write, **changed)
            return write
        source = {name: getattr(write, name) for name in (*SOURCE, "key_id", "created_at")}
        version = CardVersion(**self.memory.columns, **source, **fields, card=self.card)
        # It says only what it adds, since the rest may be others' words.
        version.is_edit = bool(self.current and at >= self.current.effective_at)
        version.save(force_insert=True)
        return version


def _read(write: _Write) -> tuple[Values, datetime]:
    if isinstance(write, CardVersion):
        said, at = said_by(write), write.effective_at
    else:
        said = dict(write.said)
        at = datetime.fromisoformat(said.pop("effective_at"))
    # A title that is only the start of the text says nothing of its own.
    follows_text = "summary" in said and said.get("title") == title_from(said["summary"])
    return said | {"title": ""} if follows_text else said, at


def _repeated(state: Values, said: Values) -> Values:
    """A repeat may give only some of the details, or one section of a page."""
    merged = state | said | {"details": state["details"] | said.get("details", {})}
    if merged.pop(IS_SECTION, False):
        section = said["summary"]
        merged["summary"] = pages.with_section(state["summary"], heading_of(section), section)
    return merged


def _settle(memory: Memory, history: _History, sources: Sources, report: Report) -> None:
    # Read again, since the card that superseded it may have gone.
    card = card_queries.get_card(memory, history.card.id)
    assert history.current
    item, was_live, replay = Item(STANDING.kind, card.id), card.live, history.replay
    report.note_kept(item, is_changed=replay.is_changed, reason=replay.reason)
    said, standing = said_by(card), STANDING.read(card)
    if memory.rows(CardVersion).filter(card=card, traced=False).exists():
        report.remaining[item] = Reason.UNKNOWN_SOURCES

    changes: Values = {}
    if writes_to(memory, card.id).exists():
        # A card that stays keeps its key, whoever gave it that first.
        traced = replace(STANDING, blank={"key": card.key})
        undone = undoing.undo(memory, traced, card, sources, only=~_REPEATS)
        changes = traced.stored(undone.replay.changes)
    if successor := changes.get("superseded_by_id"):
        is_there = card_queries.all_cards(memory).filter(id=successor).exists()
        changes["superseded_by_id"] = successor if is_there else None
    cards.adopt(card, history.current)
    vars(card).update(changes | undoing.inheritance(card, history.speakers, is_personal=True))
    if not (card.title or card.summary):
        card.status = Card.Status.ARCHIVED
    holder = cards.holder_of_key(memory, card)
    if holder not in (None, card) and card.status not in Card.RETIRED:
        if was_live:
            card.key = ""
        else:
            card.status, report.remaining[item] = standing["status"], Reason.KEY_TAKEN
    before, now = said | standing, said_by(card) | STANDING.read(card)
    card.note_editor(None, [name for name in now if now[name] != before[name]])
    card.version = max(card.version + (said_by(card) != said), history.last_number)
    cards.publish(memory, card)
    if card.live and not was_live:
        report.restored.add(item)
    elif STANDING.read(card) != standing:
        report.changed.add(item)
