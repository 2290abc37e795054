"""What every REST view shares: authentication, JSON in and out, and the error shape."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypedDict, TypeVar

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from awareness.accounts import bound_keys
from awareness.accounts.callers import Caller, Right
from awareness.core.cleaning import dump_json
from awareness.core.errors import Forbidden, Internal, Invalid, MethodNotAllowed, NotFound
from awareness.core.middleware import refusal_response
from awareness.protocol.fields import Input
from awareness.protocol.requests import (
    header,
    identify,
    json_body,
    named_memory,
    query_parameters,
    require_own_user,
)
from awareness.protocol.waiting import hold_of
from memories.catalog import access_memory
from memories.models import Memory

Shape = TypeVar("Shape", bound=Input)
Row = TypeVar("Row")


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        return None, identify(request._request)


class AlwaysJson(BaseContentNegotiation):
    """Clients send any Accept header, or none."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    authentication_classes = [KeyAuthentication]
    content_negotiation_class = AlwaysJson
    parser_classes = [JSONParser]
    renderer_classes = [JSONRenderer]
    metadata_class = None

    @property
    def caller(self) -> Caller:
        caller: Any = self.request.auth
        assert isinstance(caller, Caller)
        return caller

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        handler = getattr(self, str(request.method).lower(), None)
        if isinstance(request.auth, Caller) and request.auth.only_user_id and handler:
            bound_keys.admit(self.caller, handler, "this route")
            require_own_user(self.caller, self.parameters())

    def memory(self, need: Right = Right.READ) -> Memory:
        return access_memory(self.caller, self.memory_id, need)

    @property
    def memory_id(self) -> object:
        return named_memory(self.kwargs["memory_id"])

    def body(self) -> Any:
        body = json_body(self.request._request)
        if isinstance(self.request.auth, Caller):
            require_own_user(self.caller, body)
        return body

    def versioned_body(self) -> Any:
        body, version = self.body(), header(self.request._request, "If-Match").strip('"*')
        return {**body, "version": version} if isinstance(body, dict) and version else body

    def parameters(self) -> dict[str, str]:
        return query_parameters(self.request._request)

    def query(self, shape: type[Shape]) -> Shape:
        return shape.parse(self.parameters())

    def handle_exception(self, exc: Exception) -> Response:
        # allauth raises this, which DRF would answer in a shape of its own.
        raise Forbidden(str(exc)) if isinstance(exc, PermissionDenied) else exc

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        allowed = ", ".join(name for name in self.allowed_methods if name != "OPTIONS")
        raise MethodNotAllowed(f"This route takes {allowed}.")


class PublicEndpoint(Endpoint):
    authentication_classes = []


class DeletedReply(TypedDict):
    id: str
    deleted: bool


def paged(
    key: str, found: tuple[Iterable[Row], int], describe: Callable[[Row], object]
) -> Response:
    rows, total = found
    return Response({key: [describe(row) for row in rows], "total": total})


def streamed(
    request: HttpRequest,
    key: str,
    found: tuple[Iterable[Row], int],
    describe: Callable[[Row], object],
) -> StreamingHttpResponse:
    """Like `paged`, for a page that shows long rows whole."""
    rows, total = found

    def pieces() -> Iterator[str]:
        yield f'{{"{key}":['
        for n, row in enumerate(rows):
            yield "," * bool(n) + dump_json(describe(row))
        yield f'],"total":{total}}}'

    hold_of(request).spool = True
    return StreamingHttpResponse(pieces(), content_type="application/json")


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_response(NotFound("No such route. The reference is at /api/docs."))


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_response(Invalid("The request could not be read. Check its URL and headers."))


def server_error(request: HttpRequest) -> HttpResponse:
    return refusal_response(Internal("The server failed. Its log has the cause."))
