"""What every route of the dialect shares: its caller, its container tags and its errors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from awareness.accounts.callers import Caller, Right
from awareness.core.cleaning import clean_text, dump_json
from awareness.core.errors import Conflict, Forbidden, Invalid, MethodNotAllowed, NotFound, Refusal
from awareness.protocol.fields import Input, Strings, Text
from awareness.protocol.requests import identify, json_body, query_parameters
from billing import quotas
from memories import catalog
from memories.knowledge.origin import KnowledgeWriter
from memories.models import Memory

DEFAULT_TAG = "sm_project_default"
MOST_TAGS = 20
_TAG = re.compile(r"[A-Za-z0-9_:.-]{1,100}")


class TagsInput(Input):
    containerTag = Text()
    containerTags = Strings(MOST_TAGS)


@dataclass(frozen=True)
class Call:
    request: HttpRequest
    caller: Caller
    body: Any

    @property
    def tags(self) -> list[str]:
        return tags_in(self.body)

    def readable(self, tags: Sequence[str] = ()) -> list[Memory]:
        """A tag that is unknown, or outside the key's reach, is simply not among them."""
        return catalog.find_by_name(self.caller, tags or self.tags or [self._default_tag])

    def writer(self, tags: Sequence[str] = ()) -> KnowledgeWriter:
        """The memory is made if need be, in the write's own transaction."""
        caller = self.caller
        caller.require(Right.WRITE)
        tag, *others = tags or self.tags or [self._default_tag]
        if others:
            raise Invalid("containerTags: a write takes one tag, since tags never share data.")
        if found := catalog.find_by_name(caller, [tag]):
            return KnowledgeWriter(caller, found[0])
        if caller.only_memory_id:
            own = tag_of(catalog.access_memory(caller, None))
            raise Forbidden(
                f"This key is limited to one memory, so it cannot write to the tag {tag}. Set "
                f'"containerTag" and "projectContainerTag" to "{own}" in supermemory.json.'
            )
        return KnowledgeWriter(caller, catalog.create_memory(caller, name=tag, external_id=tag))

    @property
    def _default_tag(self) -> str:
        return str(self.caller.only_memory_id or DEFAULT_TAG)


Handler = Callable[..., Any]


def tags_in(body: Any) -> list[str]:
    given = TagsInput.parse_untyped(body)
    tags = list(
        dict.fromkeys(filter(None, [given.get("containerTag"), *given.get("containerTags", [])]))
    )
    return [checked_tag(tag) for tag in tags]


def checked_tag(tag: str) -> str:
    if not _TAG.fullmatch(tag):
        raise Invalid("containerTag: use up to 100 letters, digits and the signs _ : . -")
    return tag


def tag_of(memory: Memory) -> str:
    return memory.external_id if _TAG.fullmatch(memory.external_id) else str(memory.id)


def writing(handler: Handler) -> Handler:
    """All of it or none, with a notice if the plan's limit has been passed."""

    def write(call: Call, **arguments: str) -> Any:
        with transaction.atomic():
            reply = handler(call, **arguments)
        notice = reply and quotas.grace_notice(call.caller.workspace_id)
        return {**reply, "notice": notice} if notice else reply

    return write


def route(**handlers: Handler) -> Callable[..., HttpResponse]:
    @csrf_exempt
    def view(request: HttpRequest, **arguments: str) -> HttpResponse:
        try:
            caller = identify(request)
            if (handler := handlers.get(str(request.method))) is None:
                raise MethodNotAllowed(f"This route takes {', '.join(handlers)}.")
            call = Call(request, caller, _body(request))
            reply = handler(call, **{name: clean_text(x) for name, x in arguments.items()})
        except Refusal as refusal:
            return _refuse(refusal)
        return HttpResponse(status=204) if reply is None else _json(reply)

    view.methods = tuple(handlers)  # type: ignore[attr-defined]
    return view


@csrf_exempt
def unsupported(request: HttpRequest, **_: str) -> HttpResponse:
    return _refuse(NotFound("This server does not offer this part of Supermemory's API."))


def _body(request: HttpRequest) -> Any:
    if request.content_type == "multipart/form-data":
        return {}
    body = json_body(request)
    return {**query_parameters(request), **body} if isinstance(body, dict) else body


def _refuse(refusal: Refusal) -> HttpResponse:
    # The SDKs repeat a 409, and one sleeps through any Retry-After while the user's prompt waits.
    status = 400 if isinstance(refusal, Conflict) else refusal.status
    body = {**refusal.body(), "error": refusal.message, "details": refusal.code}
    del body["detail"]
    response = _json(body, status)
    for name, value in (refusal.headers() | {"x-should-retry": str(status >= 500).lower()}).items():
        response[name] = value
    return response


def _json(body: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(dump_json(body), content_type="application/json", status=status)
