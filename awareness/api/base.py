"""What every REST view shares: authentication, JSON in and out, and the error shape."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar

from django.http import HttpRequest, HttpResponse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from awareness.accounts.callers import Caller, Right
from awareness.core.errors import Internal, Invalid, MethodNotAllowed, NotFound
from awareness.core.middleware import refusal_response
from awareness.protocol.fields import Input
from awareness.protocol.requests import header, identify, json_body, named_memory, query_parameters
from memories.catalog import access_memory
from memories.models import Memory

Method = TypeVar("Method", bound=Callable[..., Any])

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="A retry with the same key, within 24 hours, gets the first reply.",
)
IF_MATCH = OpenApiParameter("If-Match", int, OpenApiParameter.HEADER, description="As `version`.")


class ErrorDetail(TypedDict):
    code: str
    message: str


class ErrorReply(TypedDict):
    detail: str
    error: ErrorDetail


REFUSALS: dict[Any, Any] = {"4XX": resolve_type_hint(ErrorReply)}  # type: ignore[no-untyped-call]


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        return None, identify(request._request)


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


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

    def memory(self, need: Right = Right.READ) -> Memory:
        return access_memory(self.caller, self.memory_id, need)

    @property
    def memory_id(self) -> object:
        return named_memory(self.kwargs["memory_id"])

    def body(self) -> Any:
        return json_body(self.request._request)

    def versioned_body(self) -> Any:
        body, version = self.body(), header(self.request._request, "If-Match").strip('"*')
        return {**body, "version": version} if isinstance(body, dict) and version else body

    def parameters(self) -> dict[str, str]:
        return query_parameters(self.request._request)

    def query(self, shape: type[Input]) -> dict[str, Any]:
        return shape.parse(self.parameters())

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        allowed = ", ".join(name for name in self.allowed_methods if name != "OPTIONS")
        raise MethodNotAllowed(f"This route takes {allowed}.")


class PublicEndpoint(Endpoint):
    authentication_classes = []


def documented(
    summary: str, *, reply: Any, status: int = 200, **details: Any
) -> Callable[[Method], Method]:
    """Describe an operation. `reply` is the TypedDict that the view's reply is checked against."""
    responses = {status: resolve_type_hint(reply), **REFUSALS}  # type: ignore[no-untyped-call]
    return extend_schema(summary=summary, responses=responses, **{"request": None, **details})


def page_of(item: Any, key: str) -> Any:
    """The reply type of a list."""
    return TypedDict("Page", {key: list[item], "total": int})  # type: ignore[operator]


def paged(key: str, found: tuple[Sequence[Any], int]) -> Response:
    return Response({key: found[0], "total": found[1]})


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_response(NotFound("No such route. The reference is at /api/docs."))


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusal_response(Invalid("The request could not be read. Check its URL and headers."))


def server_error(request: HttpRequest) -> HttpResponse:
    return refusal_response(Internal("The server failed. Its log has the cause."))
