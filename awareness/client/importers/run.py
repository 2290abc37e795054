"""One import: send what the readers give, and count what became of it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from awareness.client.importers.notes.syncing import NOTE, NoteSync
from awareness.client.importers.records import Problem, Read
from awareness.client.importers.sending import Post, Settled, batches, send
from awareness.client.importers.sources import Source
from awareness.client.importers.tally import Tally, listed


class Run:
    """`advance` is told by how many bytes the work has moved on."""

    def __init__(self, post: Post, tally: Tally, advance: Callable[[int], None]) -> None:
        self._to_server, self.tally, self._advance = post, tally, advance
        self._barred_notes: list[str] = []
        self._sent = 0

    def bring(self, sources: list[Source]) -> None:
        self.deliver(self._through(sources))

    def sync(self, sync: NoteSync, notes: list[Source]) -> None:
        self._barred_notes = []
        self.deliver(sync.read(notes))
        self.deliver(sync.retirements(self._barred_notes))

    def deliver(self, read: Read, *, by_size: bool = True) -> None:
        for batch in batches(self._unsettled(read)):
            if isinstance(batch, Problem):
                self.tally.note(batch)
                continue
            for record, result in send(self._post, batch[0]):
                self.tally.count(record, result)
                if (record.type, result["outcome"]) == (NOTE, "deleted"):
                    self._barred_notes.append(record.where)
            self._move(batch[1] * by_size)

    def _through(self, sources: list[Source]) -> Read:
        """What is sent of a file is seldom its size, so the count is put right after each."""
        done = self._sent
        for source in sources:
            yield from source.read()
            done += source.size
            self._move(done - self._sent)

    def _move(self, size: int) -> None:
        self._sent += size
        self._advance(size)

    def _post(self, body: dict[str, Any]) -> Any:
        reply = self._to_server({**body, "dry_run": self.tally.dry_run})
        self.tally.redactions.update(reply["redactions"])
        return reply

    def _unsettled(self, read: Read) -> Read:
        for each in read:
            if isinstance(each, Settled):
                self.tally.count(each, {"outcome": each.outcome})
            else:
                yield each


def found_in(sources: list[Source]) -> str:
    return listed(Counter(kind for kind, _ in dict.fromkeys((x.kind, x.path) for x in sources)))
