"""What an agent would be told now. It takes the routes' own steps, and leaves no record."""

import json
import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpResponse
from django.utils import timezone

from awareness.core.ids import new_id
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.context import opening
from awareness.protocol.context.injection import InjectInput, describe_injection
from awareness.workflows import preferences
from awareness.workflows.context import brief
from awareness.workflows.injection import inject
from memories.search.budget import BYTES_PER_TOKEN, size_of


@dataclass(frozen=True)
class Text:
    occasion: str
    text: str
    tokens: int


@memory_page
def preview(visit: MemoryVisit) -> HttpResponse:
    by_hooks = visit.query.get("form") not in ("json", "context")
    texts = _by_hooks(visit) if by_hooks else [_on_request(visit)]
    return visit.render("history/preview", texts=texts, by_hooks=by_hooks)


def _by_hooks(visit: MemoryVisit) -> list[Text]:
    """A new conversation of the viewer's own, or of a key that is bound to the end user."""
    wanted = opening.ContextInput.parse({x: visit.query.get(x) for x in ("query", "user_id")})
    caller, memory = preferences.as_themselves(visit.caller), copy(visit.memory)
    if wanted.user_id:
        memory.only_user_id = wanted.user_id
        caller = replace(visit.caller, only_user_id=wanted.user_id)
    now = timezone.now().astimezone(visit.zone).isoformat()
    conversation: dict[str, Any] = {"session_id": str(new_id()), "as_of": now}

    def ask(occasion: str, **fields: str) -> Text:
        given = InjectInput.parse(conversation | fields)
        reply, record = describe_injection(
            given, inject(caller, memory, given.moment(), given.show)
        )
        conversation["told"] = reply["told"]
        return Text(occasion, reply["text"], record.tokens)

    start = ask("At the start", opening="start")
    return [start, *([ask("Beside the prompt", prompt=wanted.query)] if wanted.query else [])]


def _on_request(visit: MemoryVisit) -> Text:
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
    return Text("At the start", text, math.ceil(size / BYTES_PER_TOKEN))
