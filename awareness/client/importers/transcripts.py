"""Turn any host's transcript into prompts and whole answers, for `import` and for hooks alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard

from awareness.client.git.place import Head
from awareness.client.hosts import opencode, opencode_database
from awareness.client.hosts.base import Host, Line, Piece, Role, Work
from awareness.client.importers import edits
from awareness.client.importers.dates import moment
from awareness.client.importers.reading import at_once, json_lines, json_object, text_of
from awareness.client.importers.records import Problem, Read, events
from awareness.client.loose import folded
from awareness.core import limits
from awareness.core.ids import digest
from awareness.core.redaction import Redactor

# Enough for every level of compression but the "ultra" ones.
_LEAST_WINDOW_BYTES = 2**24
_PROBLEMS_IN_A_ROW = 1000
# A file's time may be this much behind what is written in it.
_CLOCK_SECONDS = 2

Metadata = dict[str, Any]
Wanted = Callable[[Metadata], bool]


@dataclass(frozen=True)
class Turn:
    host: str
    session: str
    role: str
    # An answer has one for each stretch between tool calls.
    texts: tuple[str, ...]
    time: str
    metadata: Metadata
    where: str
    # Empty if it is known by its words alone, as a hook's event tells them.
    id: str = ""
    former_id: str = ""
    position: int = 0
    # For a turn with no id: how often its conversation has had the same words before.
    repeat: int = 0
    # What its exchange changed. A prompt has them only if it was never answered.
    files: Sequence[str] = ()
    head: Head = field(default_factory=Head)

    @property
    def seconds(self) -> float:
        return datetime.fromisoformat(self.time).timestamp()

    @property
    def text(self) -> str:
        return "\n\n".join(self.texts)

    def records(self) -> Read:
        """A turn that is sent without its id is given that when it is sent again with it."""
        ids: dict[str, Any] = {"external_id": self._provisional_id(self.text, self.repeat)}
        if self.id:
            told = dict.fromkeys([self.text, self.texts[-1]])
            ids = {"external_id": self.id, "provisional_ids": [*map(self._provisional_id, told)]}
        if self.former_id:
            ids["former_id"] = f"{self.host}:{self.session}:{self.former_id}"
        place = {"files": list(self.files[: limits.FILES]), **self.head._asdict()}
        return events(
            self.where,
            content=self.text,
            kind="turn",
            provisional=not self.id,
            actor=self.role,
            event_type="compaction_summary" if self.role == Role.SUMMARY else "message",
            session_id=self.session,
            source=self.host,
            timestamp=self.time,
            metadata=self.metadata,
            **ids,
            **{name: value for name, value in place.items() if value},
        )

    def _provisional_id(self, text: str, repeat: int = 0) -> str:
        # Else the stored id would let anyone test guesses at a secret that was redacted.
        words = squeezed(Redactor().text(text))
        own = f"{self.host}:provisional:{digest(self.session, self.role, words)[:32]}"
        return f"{own}:{repeat}" if repeat else own


def squeezed(text: str) -> str:
    """A host's event and its transcript space the same words differently."""
    # A stretch at a time, since a list of words takes many times their size.
    stretches = (text[start : start + 2**16] for start in range(0, len(text), 2**16))
    return "".join("".join(each.split()) for each in stretches)


def read_conversations(host: Host, path: Path, *, is_upload: bool = False) -> Read:
    return records_of(read_turns(host, path, is_upload=is_upload))


def records_of(read: Iterable[Turn | Work | Problem]) -> Read:
    """A summary would only repeat the turns that are imported beside it."""
    for each in read:
        if isinstance(each, Problem):
            yield each
        elif isinstance(each, Turn) and each.role != Role.SUMMARY:
            yield from each.records()


def read_turns(
    host: Host,
    path: Path,
    *,
    session: str = "",
    position: int = 0,
    wanted: Wanted = lambda metadata: True,
    root: Path | None = None,
    worktrees: Sequence[Path] = (),
    with_sub_agents: bool = True,
    is_upload: bool = False,
) -> Iterator[Turn | Work | Problem]:
    """`session` and `wanted` spare the reading of a database's other conversations.

    Files are named from the project's `root`, or from one of the `worktrees` that it once had.
    """
    pieces: edits.Pieces
    if host is opencode.HOST:
        pieces = opencode_database.pieces(path, session, position, wanted)
    else:
        pieces = _pieces_of_file(host, path, position)
        if with_sub_agents:
            pieces = edits.with_delegated(pieces, partial(_pieces_below, host, path))
    return _as_turns(host, path, edits.named(pieces, root, worktrees, is_upload=is_upload))


def opened(path: Path) -> IO[bytes]:
    if path.suffix != ".zst":
        return path.open("rb")
    # Codex compresses its older transcripts. A file chooses the window that unpacking it holds.
    window = min(_LEAST_WINDOW_BYTES + 4 * path.stat().st_size, 2**27)
    file: IO[bytes] = zstandard.open(path, dctx=zstandard.ZstdDecompressor(max_window_size=window))
    return file


def _pieces_of_file(host: Host, path: Path, position: int) -> Iterator[Piece | Work | Problem]:
    problems: list[Problem] = []

    def lines() -> Iterator[Line]:
        if path.suffix.lower() == ".json":
            yield 1, folded(json_object(text_of(path)))
            return
        with opened(path) as file:
            for read in json_lines(file, str(path), path.stat().st_size, resume_at=position):
                if not isinstance(read, Problem):
                    yield int(read[0].rpartition(":")[2]), folded(read[1])
                elif len(problems) < _PROBLEMS_IN_A_ROW:
                    problems.append(read)
                else:
                    # They wait here for the next piece, so they cannot all be kept.
                    cause = "unreadable, like other lines before it that are not listed"
                    problems[-1] = Problem(read.where, cause)

    for piece in host.pieces(path, lines()):
        yield from problems
        problems.clear()
        yield piece
    yield from problems


def _pieces_below(host: Host, path: Path, session: str, since: str) -> edits.Pieces:
    for each in host.transcripts_below(path, session):
        # Its conversation is worth having without it.
        with suppress(OSError, ValueError):
            if moment(each.stat().st_mtime + _CLOCK_SECONDS) >= since:
                yield from _pieces_of_file(host, each, 0)


def _as_turns(
    host: Host, path: Path, pieces: Iterable[Piece | Work | Problem]
) -> Iterator[Turn | Work | Problem]:
    turn: Turn | None = None
    time = ""
    # The pieces of the present turn, and the ids of all that came before.
    texts: dict[str, str] = {}
    seen: set[str] = set()
    files: dict[str, None] = {}
    held, most = 0, at_once(path.stat().st_size)
    for piece in pieces:
        if isinstance(piece, Work):
            files |= dict.fromkeys(piece.files)
        if not isinstance(piece, Piece):
            yield piece
            continue
        own_id = digest(piece.role, *piece.key)[:32] if piece.key else ""
        if own_id in texts:
            texts[own_id] = piece.text or texts[own_id]
        if (own_id and own_id in seen) or not (piece.text or piece.role == Role.HOST):
            continue
        where = f"{path}:{piece.place}"
        try:
            time = moment(piece.time) if piece.text else time
        except ValueError as error:
            time = time or moment(path.stat().st_mtime)
            yield Problem(where, f"timestamp: {error}, so a time near it stands in", skipped=False)
        seen.add(own_id)
        answering = turn and (turn.role, turn.session) == (Role.ASSISTANT, piece.session)
        if answering and piece.role == Role.SUMMARY:
            # A compaction does not end the answer that it interrupts.
            yield _begun(host, piece, own_id, time, where)
            continue
        held += len(piece.text)
        # An answer that would outgrow what may be held goes on as another.
        if turn and not (answering and piece.role == Role.ASSISTANT and held <= most):
            is_over = turn.role == Role.ASSISTANT or piece.role == Role.USER
            yield replace(turn, texts=tuple(texts.values()), files=[*files] if is_over else ())
            turn, texts, held, files = None, {}, len(piece.text), {} if is_over else files
        elif piece.role == Role.USER:
            files = {}
        if piece.text:
            turn = turn or _begun(host, piece, own_id, time, where)
            # An answer is on the branch where it ended.
            if (head := Head(piece.commit, piece.branch)) != turn.head:
                turn = replace(turn, head=head)
            texts[own_id or where] = piece.text
    if turn:
        yield replace(turn, texts=tuple(texts.values()), files=[*files])


def _begun(host: Host, piece: Piece, own_id: str, time: str, where: str) -> Turn:
    metadata = {name: x for name, x in piece.metadata.items() if isinstance(x, str) and x}
    return Turn(
        host.name,
        piece.session,
        piece.role,
        (piece.text,),
        time,
        metadata,
        where,
        id=own_id and f"{host.name}:{own_id}",
        former_id=piece.former_id,
        position=piece.position,
    )
