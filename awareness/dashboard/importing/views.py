"""Import in the browser. The page's script sends the files in parts, and a worker reads them."""

from contextlib import suppress

from django.http import HttpResponse, JsonResponse
from django.views.decorators.http import require_POST

from awareness.archive.models import Upload
from awareness.archive.uploads import queue, receiving
from awareness.client.importers import uploaded
from awareness.core.redis import RedisDown
from awareness.dashboard.importing.inputs import BeginInput, PartInput
from awareness.dashboard.importing.status import Status
from awareness.dashboard.pages import by_htmx, memory_page
from awareness.dashboard.visits import MemoryVisit
from memories.health import has_worker

UPLOADS_SHOWN = 5


@memory_page
def import_page(visit: MemoryVisit) -> HttpResponse:
    own = receiving.own_uploads(visit.caller, visit.memory).defer("listing")
    page = visit.paged(own, size=UPLOADS_SHOWN)
    is_waiting = any(each.state in (Upload.State.WAITING, Upload.State.RUNNING) for each in page)
    return visit.render(
        "importing/uploads" if by_htmx(visit.request) else "importing/import",
        page=page,
        uploads=[*map(Status, page)],
        is_live=any(each.is_unfinished for each in page),
        no_worker=is_waiting and not _has_worker(),
        patterns={"read": uploaded.READ, "unread": uploaded.UNREAD_FOLDERS},
        most_bytes=receiving.MOST_BYTES,
        most_files=receiving.MOST_FILES,
        days_kept=queue.REPORTED_FOR.days,
    )


@require_POST
@memory_page
def begin_upload(visit: MemoryVisit) -> HttpResponse:
    given = BeginInput.parse(visit.form)
    files, zone = given.listed(), visit.zone.key
    return _next_part(
        receiving.begin(visit.caller, visit.memory, files, zone, dry_run=given.dry_run)
    )


@require_POST
@memory_page
def add_part(visit: MemoryVisit, upload_id: str) -> HttpResponse:
    given, part = PartInput.parse(visit.form), visit.request.FILES.get("part")
    data, unreadable = b"".join(part.chunks()) if part else b"", given.unreadable_files()
    upload = receiving.add_part(
        visit.caller, visit.memory, upload_id, given.start, data, unreadable
    )
    return _next_part(upload)


@require_POST
@memory_page
def stop_upload(visit: MemoryVisit, upload_id: str) -> HttpResponse:
    before = receiving.stop(visit.caller, visit.memory, upload_id)
    if not before.is_unfinished:
        return visit.done("It had ended already, so nothing was stopped.", "import", warns=True)
    has_begun = before.attempts and not before.dry_run
    outcome = "What it had imported stays." if has_begun else "Nothing was imported."
    return visit.done(f"Stopped. {outcome}", "import")


@memory_page
def whole_report(visit: MemoryVisit, upload_id: str) -> HttpResponse:
    report = receiving.own_upload(visit.caller, visit.memory, upload_id).report
    saved_as = {"Content-Disposition": 'attachment; filename="import-report.json"'}
    return JsonResponse(report, json_dumps_params={"indent": 2}, headers=saved_as)


def _next_part(upload: Upload) -> JsonResponse:
    """Once all has arrived, it is empty."""
    end = min(upload.received + receiving.PART_BYTES, upload.size)
    return JsonResponse({"id": upload.id, "start": upload.received, "end": end})


def _has_worker() -> bool:
    with suppress(RedisDown):
        return has_worker()
    return False
