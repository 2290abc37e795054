"""What every route of the dialect shares: its caller, its container tags and its errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.views.decorators.csrf import csrf_exempt

from awareness.accounts import bound_keys
from awareness.accounts.callers import Caller
from awareness.core.cleaning import clean_text, dump_json
from awareness.core.errors import Conflict, Invalid, MethodNotAllowed, Refusal
from awareness.protocol.fields import Input
from awareness.protocol.requests import identify, json_body, query_parameters
from awareness.supermemory import unoffered
from awareness.supermemory.filters import parse_condition
from awareness.supermemory.inputs import TagsInput
from awareness.supermemory.shapes import Json
from awareness.supermemory.store.tags import Tags
from billing import quotas

Shape = TypeVar("Shape", bound=Input)
Handler = Callable[..., Any]


@dataclass(frozen=True)
class Call:
    request: HttpRequest
    caller: Caller
    # JSON with the URL's parameters, or the fields of a form.
    body: object

    def parse(self, shape: type[Shape]) -> Shape:
        return shape.parse(self.body)

    def tags(self) -> Tags:
        return Tags(self.caller, self.parse(TagsInput).names())

    def condition(self) -> Q:
        return parse_condition(self.body)

    def with_notice(self, reply: Json) -> Json:
        """The reply to a write says so if the plan's limit has been passed."""
        notice = quotas.grace_notice(self.caller.workspace_id)
        return {**reply, "notice": notice} if notice else reply


def writing(handler: Handler) -> Handler:
    """For a write to one tag: all of it or none."""

    def write(call: Call, **arguments: str) -> Any:
        with transaction.atomic():
            reply = handler(call, **arguments)
        return reply and call.with_notice(reply)

    return write


def route(**handlers: Handler) -> Callable[..., HttpResponse]:
    @csrf_exempt
    def view(request: HttpRequest, **arguments: str) -> HttpResponse:
        try:
            caller = identify(request)
            if (handler := handlers.get(str(request.method))) is None:
                if reason := unoffered.reason_for(request.path_info):
                    raise unoffered.refusal(reason)
                raise MethodNotAllowed(f"This route takes {', '.join(handlers)}.")
            bound_keys.admit(caller, handler, "this route")
            call = Call(request, caller, _body(request))
            reply = handler(call, **{name: clean_text(x) for name, x in arguments.items()})
        except Refusal as refusal:
            return _refuse(refusal)
        return HttpResponse(status=204) if reply is None else _json(reply)

    view.methods = tuple(handlers)  # type: ignore[attr-defined]
    return view


@csrf_exempt
def unsupported(request: HttpRequest, **_: str) -> HttpResponse:
    return _refuse(unoffered.refusal(unoffered.reason_for(request.path_info)))


def _body(request: HttpRequest) -> object:
    if request.content_type == "multipart/form-data":
        return _form(request)
    body = json_body(request)
    return {**query_parameters(request), **body} if isinstance(body, dict) else body


def _form(request: HttpRequest) -> dict[str, str]:
    # Django reads the form and the files of a POST alone, and keeps them from then on.
    method, request.method = request.method, "POST"
    try:
        return {clean_text(name): clean_text(str(x)) for name, x in request.POST.items()}
    except MultiPartParserError:
        raise Invalid("body: not a well-formed multipart form.") from None
    finally:
        request.method = method


def _refuse(refusal: Refusal) -> HttpResponse:
    # The SDKs repeat a 409, and one sleeps through any Retry-After while the user's prompt waits.
    status = 400 if isinstance(refusal, Conflict) else refusal.status
    body = {**refusal.body(), "error": refusal.message, "details": refusal.code}
    del body["detail"]
    response = _json(body, status)
    for name, value in (refusal.headers() | {"x-should-retry": str(status >= 500).lower()}).items():
        response[name] = value
    return response


def _json(reply: object, status: int = 200) -> HttpResponse:
    return HttpResponse(dump_json(reply), content_type="application/json", status=status)
