"""Hand uploads to workers, one at a time, and see that no upload's bytes are kept for long."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from awareness.archive.models import Upload, UploadPart

JOB = "awareness.dashboard.jobs.import_uploads"
# With no sign of life for this long, its worker is taken to have died.
SILENCE = timedelta(minutes=3)
MOST_ATTEMPTS = 3
ARRIVING_FOR = timedelta(hours=1)
WAITING_FOR = timedelta(days=1)
REPORTED_FOR = timedelta(days=7)

State = Upload.State


def parts_of(upload: Upload) -> QuerySet[UploadPart]:
    return upload.home.rows(UploadPart).filter(upload=upload.id)


@transaction.atomic
def take_next() -> Upload | None:
    """The smallest first, so that a few notes do not wait behind other people's archives."""
    due = Upload.across_tenants.filter(Q(state=State.WAITING) | _is_deserted())
    upload = due.order_by("size", "id").select_for_update(skip_locked=True).first()
    if upload:
        _row(upload).update(state=State.RUNNING, attempts=F("attempts") + 1, touched_at=Now())
        upload.attempts += 1
    return upload


def note_progress(upload: Upload, **progress: Any) -> bool:
    """Returns whether to go on. It may have been stopped, deleted or given to another worker."""
    return bool(_running(upload).update(touched_at=Now(), **progress))


def put_back(upload: Upload, report: dict[str, Any]) -> None:
    """If it was stopped instead, the report says how far it had come."""
    _row(upload).update(report=report)
    _running(upload).update(state=State.WAITING, touched_at=Now())


@transaction.atomic
def end(upload: Upload, *, stopped_because: str = "", report: dict[str, Any] | None = None) -> None:
    if report:
        _row(upload).update(report=report)
    state = State.STOPPED if stopped_because else State.DONE
    unfinished = _row(upload).filter(state__in=Upload.UNFINISHED)
    if unfinished.update(
        state=state, stopped_because=stopped_because, listing=b"", touched_at=Now()
    ):
        parts_of(upload).delete()


def expire() -> None:
    now, uploads = timezone.now(), Upload.across_tenants.only("workspace", "memory", "attempts")
    given_up = {
        "Its files did not all arrive.": Q(state=State.ARRIVING, touched_at__lt=now - ARRIVING_FOR),
        "No worker took it up.": Q(state=State.WAITING, touched_at__lt=now - WAITING_FOR),
        "The server's worker failed on it several times.": _is_deserted()
        & Q(attempts__gte=MOST_ATTEMPTS),
    }
    for cause, condition in given_up.items():
        for upload in uploads.filter(condition):
            end(upload, stopped_because=cause)
    uploads.filter(touched_at__lt=now - REPORTED_FOR).delete()


def _is_deserted() -> Q:
    return Q(state=State.RUNNING, touched_at__lt=Now() - SILENCE)


def _row(upload: Upload) -> QuerySet[Upload]:
    return upload.home.rows(Upload).filter(id=upload.id, attempts=upload.attempts)


def _running(upload: Upload) -> QuerySet[Upload]:
    return _row(upload).filter(state=State.RUNNING)
