"""Send records to a memory in batches, so that a bad one costs no other."""

import json
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import Any

from awareness.client.connections import Refused
from awareness.client.importers.records import Problem, Read, Record
from awareness.core import limits

# The memory's other writers wait for a batch, so it is short.
BATCH_RECORDS = 200
# A note is a card and its relations, which are written one by one.
_FEWER_RECORDS = {"note": 25}
BATCH_BYTES = 2**20
# With these, something in a request, such as JSON nested too deeply, has spoilt all of it.
SPOILT = (400, 413)

Post = Callable[[dict[str, Any]], Any]
Get = Callable[[str], Any]


@dataclass(frozen=True)
class Settled(Record):
    """A record whose outcome is known without sending it."""

    outcome: str = "known"


def batches(read: Read) -> Iterator[tuple[list[Record], int] | Problem]:
    """Each with its size in bytes."""
    batch: list[Record] = []
    size = 0
    for each in read:
        if isinstance(each, Problem):
            yield each
        elif (own := len(json.dumps(each.fields))) > limits.REQUEST_BYTES - 1000:
            yield Problem(each.where, f"larger than {limits.REQUEST_BYTES // 2**20} MiB")
        else:
            if batch and (
                each.type != batch[0].type
                or len(batch) == _FEWER_RECORDS.get(each.type, BATCH_RECORDS)
                or size + own > BATCH_BYTES
            ):
                yield batch, size
                batch, size = [], 0
            batch.append(each)
            size += own
    if batch:
        yield batch, size


def send(
    post: Post, batch: list[Record], spoilt: Container[int] = SPOILT
) -> Iterator[tuple[Record, dict[str, Any]]]:
    """Each record with its result. Sending one twice is harmless."""
    try:
        reply = post({"type": batch[0].type, "records": [each.fields for each in batch]})
    except Refused as refusal:
        if refusal.status not in spoilt:
            raise
        if len(batch) == 1:
            yield batch[0], {"outcome": "skipped", "reason": str(refusal), "status": refusal.status}
        else:
            middle = len(batch) // 2
            for half in (batch[:middle], batch[middle:]):
                yield from send(post, half, spoilt)
        return
    yield from zip(batch, reply["results"], strict=True)
