"""Take an upload in, part by part. Any request may be sent twice, and to any web process."""

import json
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.crypto import salted_hmac

from awareness.accounts.callers import Caller, Right
from awareness.accounts.models import Workspace
from awareness.archive.models import Upload
from awareness.archive.uploads import queue
from awareness.archive.uploads.listing import Listed
from awareness.core.encryption import encrypt_bytes
from awareness.core.errors import Conflict, Invalid, NotFound, TooLarge
from awareness.core.ids import parse_id
from awareness.core.text import clip
from awareness.core.wake_ups import wake
from memories.models import Memory

# Small enough to arrive within a request's time, on a slow link too.
PART_BYTES = 2 * 2**20
# Of all of a workspace's unfinished uploads together.
MOST_BYTES = 2 * 2**30
MOST_FILES = 20_000
MOST_AT_ONCE = 20


def own_uploads(caller: Caller, memory: Memory) -> QuerySet[Upload]:
    """The newest first. They name files on a person's machine, so nobody else sees them."""
    return memory.rows(Upload).filter(member=caller.member_id).order_by("-created_at")


def own_upload(caller: Caller, memory: Memory, upload_id: object) -> Upload:
    return _named(own_uploads(caller, memory), upload_id)


@transaction.atomic
def begin(
    caller: Caller, memory: Memory, files: Sequence[Listed], zone: str, *, dry_run: bool
) -> Upload:
    """If these very files are on their way already, that upload is returned, to go on with."""
    caller.require(Right.WRITE)
    listing = json.dumps(files).encode()
    digest = salted_hmac("upload listing", listing, algorithm="sha256").digest()
    same = {"fingerprint": UUID(bytes=digest[:16]), "dry_run": dry_run}
    # So that two at once neither double nor get past the limits together.
    Workspace.objects.select_for_update(no_key=True).filter(id=caller.workspace_id).first()
    if begun := own_uploads(caller, memory).filter(state__in=Upload.UNFINISHED, **same).first():
        return begun
    _require_room(caller, len(files), size := sum(each.size for each in files))
    upload = Upload(**memory.columns, **same, member_id=caller.member_id, zone=zone, size=size)
    upload.title, upload.listing = _title(memory, files), encrypt_bytes(listing)
    _hand_over_if_whole(upload)
    upload.save(force_insert=True)
    return upload


@transaction.atomic
def add_part(
    caller: Caller,
    memory: Memory,
    upload_id: object,
    start: int,
    data: bytes,
    unreadable: Sequence[int] = (),
) -> Upload:
    """A part that is not the next is passed over. The upload's `received` says which is."""
    upload = _locked(caller, memory, upload_id)
    if upload.state == Upload.State.STOPPED:
        raise Conflict(f"This upload has ended. {upload.stopped_because}")
    if upload.state != Upload.State.ARRIVING or start != upload.received:
        return upload
    if len(data) != (wanted := min(PART_BYTES, upload.size - start)):
        raise Invalid(f"A part arrived with {len(data):,} bytes, in place of {wanted:,}.")
    queue.parts_of(upload).create(
        **memory.columns, upload=upload, start=start, sealed=encrypt_bytes(data)
    )
    upload.received, upload.touched_at = start + len(data), timezone.now()
    upload.unreadable = sorted({*upload.unreadable, *(x for x in unreadable if x < MOST_FILES)})
    _hand_over_if_whole(upload)
    upload.save(update_fields=["received", "touched_at", "unreadable", "state"])
    return upload


@transaction.atomic
def stop(caller: Caller, memory: Memory, upload_id: object) -> Upload:
    """Returns it as it was before."""
    upload = _locked(caller, memory, upload_id)
    queue.end(upload, stopped_because="You stopped it.")
    return upload


def _locked(caller: Caller, memory: Memory, upload_id: object) -> Upload:
    caller.require(Right.WRITE)
    return _named(own_uploads(caller, memory).select_for_update(), upload_id)


def _named(uploads: QuerySet[Upload], upload_id: object) -> Upload:
    if upload := uploads.filter(id=parse_id(upload_id)).defer("listing").first():
        return upload
    raise NotFound("There is no such upload, or it is too long ago.")


def _require_room(caller: Caller, files: int, size: int) -> None:
    way_out = "Choose fewer at a time, or use the command `awareness import`, which has no limit."
    if not files:
        raise Invalid("Choose some files, or a folder.")
    if files > MOST_FILES:
        raise TooLarge(f"That is more than {MOST_FILES:,} files. {way_out}")
    if size > MOST_BYTES:
        raise TooLarge(f"That is more than {MOST_BYTES // 2**30} GiB. {way_out}")
    others = Upload.objects.of(caller.workspace_id).filter(state__in=Upload.UNFINISHED)
    held = others.aggregate(size=Sum("size", default=0))["size"]
    if held + size > MOST_BYTES or others.count() >= MOST_AT_ONCE:
        raise Conflict(
            "This workspace has too much on its way in already. Try again when one of its "
            "imports has ended, or stop one of yours."
        )


def _title(memory: Memory, files: Sequence[Listed]) -> str:
    first, *others = dict.fromkeys("".join(each.name.partition("/")[:2]) for each in files)
    more = f" and {len(others):,} more" if others else ""
    return clip(memory.redactor().text(first), 100) + more


def _hand_over_if_whole(upload: Upload) -> None:
    if upload.received == upload.size:
        upload.state = Upload.State.WAITING
        transaction.on_commit(lambda: wake(queue.JOB))
