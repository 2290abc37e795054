"""A preview of what an agent is told."""

import json
import math

from django.http import HttpResponse

from awareness.dashboard.pages import MemoryVisit, memory_page
from awareness.protocol.context import opening
from awareness.workflows.context import brief
from memories.search.budget import BYTES_PER_TOKEN, size_of


@memory_page
def preview(visit: MemoryVisit) -> HttpResponse:
    as_json = visit.query.get("form") == "json"
    asked = {name: visit.query.get(name) for name in ("query", "user_id")}
    shape = opening.SessionInput if as_json else opening.ContextInput
    given = shape.parse({**asked, "render": not as_json})
    briefing = brief(visit.caller, visit.memory, given.wanted())
    if as_json:
        reply = opening.describe_start(visit.memory.id, given, briefing)
        text, size = json.dumps(reply, indent=2, ensure_ascii=False), size_of(reply)
    else:
        text = opening.describe_context(visit.memory.id, given, briefing)["rendered_context"]
        size = len(text.encode())
    return visit.render("preview", text=text, tokens=math.ceil(size / BYTES_PER_TOKEN))
