"""Turn a conversation's notes into a batch: the turns that are new, and any checkpoint."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from awareness.client.git.place import Head
from awareness.client.hooks import heads, mutes, unheard
from awareness.client.hooks.guard import Gauge
from awareness.client.hooks.notes import Note
from awareness.client.hooks.spool import TRIAL, Spool
from awareness.client.hosts.base import Host, Moment, Role, Work
from awareness.client.importers.ownership import Ownership
from awareness.client.importers.records import Record
from awareness.client.importers.transcripts import Turn, read_turns, squeezed
from awareness.core.ids import digest

_ROLES: dict[str, str] = {
    Moment.PROMPTED: Role.USER,
    Moment.ANSWERED: Role.ASSISTANT,
    Moment.COMPACTED: Role.SUMMARY,
}
_MID_ANSWER = (Moment.MAY_COMPACT, Moment.COMPACTING, Moment.COMPACTED)
_FILES_KEPT = 20
_HEARD_KEPT = 200


@dataclass
class Progress:
    """How far a conversation has been read."""

    # Its last prompt, from which reading goes on, and the size of each turn since.
    anchor: str = ""
    position: int = 0
    spooled: dict[str, int] = field(default_factory=dict)
    # For the words of each turn that only an event told of, the occasions when they were said.
    heard: dict[str, list[str]] = field(default_factory=dict)
    last_heard: dict[str, str] = field(default_factory=dict)
    # What the hook of its last prompt saw.
    asked: list[Any] = field(default_factory=list)
    # Whether its last prompt was this project's.
    ours: bool | None = None
    # Some of it was left out, which a summary of it would bring in.
    is_partial: bool = False
    files: list[str] = field(default_factory=list)
    gauge: dict[str, Any] = field(default_factory=dict)
    compacted_at: float = 0
    # Events that it holds, though they are stored under the conversation that it was forked from.
    inherited: list[str] = field(default_factory=list)


class Conversation:
    def __init__(self, spool: Spool, host: Host, session: str) -> None:
        self.spool, self.host, self.session = spool, host, session
        self.path = spool.conversation(host.name, session, "read")
        saved = spool.read(self.path)
        self.progress = Progress(**{x: saved[x] for x in saved.keys() & vars(Progress()).keys()})
        self.gauge = Gauge(**self.progress.gauge)

    def catch_up(self, notes: list[Note]) -> list[Record]:
        progress = self.progress
        turns, unanswered = _without_work_in_hand(self._read(notes), notes[-1])
        turns = self._with_heads(turns, notes)
        ownership = Ownership(self.spool.data, self.spool.root, ours=progress.ours)
        muted = mutes.Muted(self.spool, self.host.name, self.session)
        own = [
            turn
            for turn in turns
            if ownership.holds(self._placed(turn)) and not muted.covers(turn.seconds)
        ]
        progress.is_partial |= len(own) < len(turns) or muted.at_all
        fresh = [x for x in own if progress.spooled.get(_name(x), 0) < _size(x)]
        told_of = filter(None, (self._missing(note, own, fresh) for note in notes))
        heard = [turn for turn in told_of if ownership.holds(turn)]
        if [x.role for x in (*heard[-1:], *fresh[-1:])] == [Role.ASSISTANT] * 2:
            # Only its beginning has been written. It is sent when it is whole.
            unanswered = fresh[-1].files
            turns.remove(fresh.pop())
        if [x.role for x in heard] == [Role.ASSISTANT]:
            heard = [replace(heard[0], files=unanswered)]
        progress.ours = ownership.ours
        self._advance(turns)

        summarised = [x.seconds for x in fresh if x.role == Role.SUMMARY]
        progress.compacted_at = max([progress.compacted_at, *summarised])
        with_summary = notes[-1].guard and not progress.is_partial
        kept = [x for x in (*fresh, *heard) if with_summary or x.role != Role.SUMMARY]
        records = [x for turn in kept for x in turn.records() if isinstance(x, Record)]
        return [*self._as_captured(records), *self._checkpoints(notes, compacted=bool(summarised))]

    def save(self) -> None:
        self.progress.gauge = asdict(self.gauge)
        self.spool.write(self.path, asdict(self.progress))

    def _as_captured(self, records: list[Record]) -> Iterator[Record]:
        """The server counts these as the host's, unlike the same turns from an import."""
        added: dict[str, Any] = {"captured": not self.session.startswith(TRIAL)}
        lost = unheard.of(self.spool, self.host.name, self.session)
        for record in records:
            more = {"unheard": lost} if lost and record is records[-1] else {}
            yield replace(record, fields=record.fields | added | more)

    def _read(self, notes: list[Note]) -> list[Turn]:
        """From the anchor on. Without a transcript, the events' own words will have to do."""
        event = notes[-1].event
        worktrees = [*{Path(note.worktree) for note in notes if note.worktree}]
        try:
            if not ((path := self.host.transcript_of(event)) and path.is_file()):
                return []
            turns = list(self._turns(path, self.progress.position, worktrees))
            start = next((n for n, x in enumerate(turns) if x.id == self.progress.anchor), None)
            if self.progress.anchor and start is not None:
                return turns[start:]
            # The host has written the file anew.
            return list(self._turns(path, 0, worktrees)) if self.progress.position else turns
        except (OSError, ValueError, sqlite3.Error) as error:
            self.spool.mark(self.host.name, "error", message=f"A transcript is unreadable: {error}")
            return []

    def _turns(self, path: Path, position: int, worktrees: list[Path]) -> Iterator[Turn]:
        session, root = self.session, self.spool.root
        for each in read_turns(
            self.host, path, session=session, position=position, root=root, worktrees=worktrees
        ):
            if isinstance(each, Turn):
                # A transcript's commit is that of its beginning.
                yield replace(each, head=each.head._replace(commit="")) if position else each
            elif isinstance(each, Work):
                self.gauge.see(each)
                changed = [file[-200:] for file in each.files]
                others = [file for file in self.progress.files if file not in changed]
                self.progress.files = [*others, *changed][-_FILES_KEPT:]

    def _with_heads(self, turns: list[Turn], notes: list[Note]) -> list[Turn]:
        prompts = [*(heads.Asked(*x) for x in self.progress.asked), *heads.prompts_in(notes)]
        self.progress.asked = prompts[-1:]
        found = heads.heads_of(self.host, turns, prompts, notes)
        if turns and turns[-1].role == Role.ASSISTANT and notes[-1].event.moment in _MID_ANSWER:
            # The server keeps the first that it is given, and the agent may yet change branch.
            found.setdefault(len(turns) - 1, Head())
        return [replace(x, head=found[n]) if n in found else x for n, x in enumerate(turns)]

    def _missing(self, note: Note, turns: list[Turn], fresh: list[Turn]) -> Turn | None:
        """The turn that the event tells of, unless the transcript has it."""
        event, role = note.event, _ROLES.get(note.event.moment)
        if not (role and event.text):
            return None
        words, alike = squeezed(event.text), [squeezed(x.text) for x in turns if x.role == role]
        if role == Role.ASSISTANT:
            written = fresh and fresh[-1].role == role and not self.host.writes_late
            if written or any(each.endswith(words) for each in alike):
                return None
        elif words in alike:
            return None
        # The same event twice is one turn. The same words after another reply are a new one.
        name, progress = digest(role, words)[:16], self.progress
        other = progress.last_heard.get(Role.USER if role == Role.ASSISTANT else Role.ASSISTANT, "")
        occasions = progress.heard.pop(name, [])
        occasion = event.turn or other
        occasions += [occasion] * (occasion not in occasions)
        progress.heard = dict([*progress.heard.items(), (name, occasions)][-_HEARD_KEPT:])
        repeat = occasions.index(occasion)
        progress.last_heard[role] = f"{name}:{repeat}"
        metadata = {"project": event.folder}
        return Turn(
            self.host.name,
            self.session,
            role,
            (event.text,),
            note.time,
            metadata,
            "",
            repeat=repeat,
            head=note.head,
        )

    def _advance(self, turns: list[Turn]) -> None:
        prompts = [n for n, turn in enumerate(turns) if turn.role == Role.USER and turn.id]
        since = turns[prompts[-1] :] if prompts else turns
        if prompts:
            self.progress.anchor, self.progress.position = since[0].id, since[0].position
        if since:
            sent = self.progress.spooled
            self.progress.spooled = {_name(x): max(_size(x), sent.get(_name(x), 0)) for x in since}

    def _placed(self, turn: Turn) -> Turn:
        """A turn whose folder is gone or was not recorded is here: a project may be moved."""
        if "project" in turn.metadata and Path(turn.metadata["project"]).is_dir():
            return turn
        return replace(turn, metadata={"project": str(self.spool.root)})

    def _checkpoints(self, notes: list[Note], *, compacted: bool) -> Iterator[Record]:
        due = [
            note
            for note in notes
            if note.guard
            and self.gauge.is_due(self.host, note.event, note.at, note.guard, compacted)
        ]
        for note in due[-1:]:
            fields = {
                "external_id": f"{self.host.name}:checkpoint:{digest(self.session, note.at)[:32]}",
                "session_id": self.session,
                "source": self.host.name,
                "timestamp": note.time,
                "files": self.progress.files,
            }
            yield Record("checkpoint", fields, "")


def _name(turn: Turn) -> str:
    return turn.id or digest(turn.text)


def _size(turn: Turn) -> int:
    """It grows whenever there is more to send."""
    return len(turn.text) + len(turn.files) + sum(map(bool, turn.head))


def _without_work_in_hand(turns: list[Turn], last: Note) -> tuple[list[Turn], Sequence[str]]:
    """Files that were changed since the last prompt are kept for the answer that is to come."""
    if last.event.moment == Moment.ENDED or not turns or turns[-1].role == Role.ASSISTANT:
        return turns, ()
    return [*turns[:-1], replace(turns[-1], files=())], turns[-1].files
