"""Keep one event for each commit, through rebases, merges and reverts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypedDict

from django.db.models import QuerySet

from awareness.archive.outcomes import Outcome
from awareness.core.errors import Invalid
from awareness.protocol.code.fields import Commit
from awareness.protocol.events.new_events import parse_event
from awareness.protocol.fields import Identifier, Input
from memories.events import amending, repeats
from memories.events.recording import NewEvent
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Event, Kind, Memory
from memories.models.events import COMMIT, GIT

_REVERTED_BY = "reverted_by"
_MOST_OF_THOSE_TIMES = 2000
_FILES_TO_TELL_BY = 3


class CommitInput(Input):
    """Beside an event's fields."""

    # The external id of the event that this is a later form of.
    replaces = Identifier()
    reverted_by = Commit()


class RevertInput(Input):
    commit = Commit(required=True)
    reverted_by = Commit(required=True)


class HeldCommit(TypedDict):
    external_id: str
    commit: str
    branch: str
    actor: str
    # In Unix time.
    written: int
    committed: int
    reverted_by: str
    # The first few. Null if they are not known, as of a shallow clone's oldest commit.
    files: list[str] | None


@dataclass(frozen=True)
class NewCommit:
    event: NewEvent
    replaces: str


def held(memory: Memory, external_ids: Sequence[str], times: Sequence[str]) -> list[HeldCommit]:
    """Those with these ids, and others of these times, which may be earlier forms of a commit."""
    commits = _commits(memory).values(
        *("external_id", "commit", "branch", "actor", "occurred_at", "metadata__committed"),
        *("metadata__reverted_by", "metadata__shallow", f"files__0_{_FILES_TO_TELL_BY}"),
    )
    named = list(commits.filter(external_id__in=external_ids))
    moments = [
        datetime.fromtimestamp(int(x), UTC) for x in times if x.isdecimal() and int(x) < 2**37
    ]
    rows = [*named, *commits.filter(occurred_at__in=moments)[:_MOST_OF_THOSE_TIMES]]
    return [*map(_held, {row["external_id"]: row for row in rows}.values())]


def deleted(memory: Memory, external_ids: Sequence[str]) -> list[str]:
    return [name for _, name in repeats.deleted_among(memory, [("", x) for x in external_ids])]


def parse_commit(record: Any) -> NewCommit:
    given = CommitInput.parse(record)
    event = parse_event({x: y for x, y in record.items() if x not in CommitInput.fields})
    if not event.commit:
        raise Invalid("commit: required, as a hash.")
    event = replace(event, event_type=COMMIT, source=GIT, session_id="")
    return NewCommit(_reverted(event, given.reverted_by), given.replaces)


def rewrite(writer: KnowledgeWriter, new: NewCommit) -> NewEvent | Outcome:
    """Returns the event itself if there is none that it replaces."""
    commits = _commits(writer.memory)
    event = commits.filter(external_id=new.replaces).first() if new.replaces else None
    if event is None:
        return new.event
    names = writer.memory.rows(Event).exclude(id=event.id).exclude(external_id="")
    if names.filter(external_id=new.event.external_id).exists():
        return Outcome.KNOWN
    _take_over(writer.memory, event, new.event)
    return Outcome.UPDATED


def note_revert(writer: KnowledgeWriter, record: Any) -> Outcome:
    """From a clone that does not have the commit that was reverted."""
    given = RevertInput.parse(record)
    event = _commits(writer.memory).filter(commit__startswith=given.commit).first()
    if event is None or event.metadata.get(_REVERTED_BY):
        return Outcome.KNOWN
    kept = {x: getattr(event, x) for x in ("external_id", "metadata", "files", "commit", "branch")}
    _take_over(writer.memory, event, _reverted(NewEvent(event.content, **kept), given.reverted_by))
    return Outcome.UPDATED


def _commits(memory: Memory) -> QuerySet[Event]:
    of_git = memory.rows(Event).filter(kind=Kind.EVENT, event_type=COMMIT, source=GIT)
    return of_git.exclude(external_id="")


def _reverted(event: NewEvent, by: str) -> NewEvent:
    """At the start of its text, where no budget cuts it off."""
    if not by:
        return event
    content = f"[Reverted by commit {by[:12]}] {event.content}"
    return replace(event, content=content, metadata=event.metadata | {_REVERTED_BY: by})


def _take_over(memory: Memory, event: Event, new: NewEvent) -> None:
    redactor = memory.redactor()
    # A shallow clone knows less than the one that came before it.
    if new.metadata.get("shallow") and not event.metadata.get("shallow"):
        renames = {x: y for x, y in event.metadata.items() if x == "renamed"}
        metadata = {x: y for x, y in new.metadata.items() if x != "shallow"} | renames
        new = replace(new, files=event.files, metadata=metadata)
    event.files, event.commit = redactor.json(list(new.files)), new.commit
    event.branch = redactor.text(new.branch)
    event.save(update_fields=["files", "commit", "branch"])
    amending.take_over_event(
        memory, event, replace(new, external_id=redactor.name(new.external_id))
    )


def _held(row: dict[str, Any]) -> HeldCommit:
    committed = row["metadata__committed"]
    return HeldCommit(
        external_id=row["external_id"],
        commit=row["commit"],
        branch=row["branch"],
        actor=row["actor"],
        written=int(row["occurred_at"].timestamp()),
        committed=committed if isinstance(committed, int) else 0,
        reverted_by=str(row["metadata__reverted_by"] or ""),
        files=None if row["metadata__shallow"] else row[f"files__0_{_FILES_TO_TELL_BY}"],
    )
