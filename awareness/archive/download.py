from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.text import slugify

from awareness.accounts.callers import Caller
from awareness.archive.export import export
from awareness.protocol.waiting import hold_of
from memories.models import Memory


def download(request: HttpRequest, caller: Caller, memory: Memory) -> StreamingHttpResponse:
    pieces = export(caller, memory)
    hold_of(request).spool = True
    # An SDK uses the name as a path, unchecked.
    name = f"{slugify(memory.name)[:60] or 'memory'}-{timezone.now():%Y-%m-%d}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingHttpResponse(pieces, content_type="application/zip", headers=headers)
