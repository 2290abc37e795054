"""How views describe themselves in the OpenAPI document."""

import copy
import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypedDict, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerExtension
from drf_spectacular.plumbing import resolve_type_hint
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers

from awareness.api.base import KeyAuthentication
from awareness.protocol.fields import Input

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


class Error(serializers.Serializer):
    """Stands for ErrorReply, so that the document has it once and not in every operation."""


class ErrorScheme(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    target_class = Error

    def map_serializer(self, auto_schema: Any, direction: Any) -> Any:
        return schema_of(ErrorReply)


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def described(
    summary: str, responses: dict[Any, Any], **details: Any
) -> Callable[[Method], Method]:
    """Describe an operation by its responses, to which those of every operation are added."""
    refusals = {
        "4XX": OpenApiResponse(Error, "Refused. `detail` says why."),
        "503": OpenApiResponse(Error, "Briefly unavailable. See `Retry-After`."),
    }
    details["request"] = _for_openapi(details.get("request"))
    details["parameters"] = [_for_openapi(each) for each in details.get("parameters", [])]
    return extend_schema(summary=summary, responses=responses | refusals, **details)


def documented(
    summary: str, *, reply: Any, statuses: Sequence[int] = (200,), **details: Any
) -> Callable[[Method], Method]:
    """Describe an operation that answers in JSON. `reply` is the type of its answer."""
    return described(summary, dict.fromkeys(statuses, schema_of(reply)), **details)


def page_of(item: Any, key: str) -> Any:
    """The reply type of a list."""
    return TypedDict("Page", {key: list[item], "total": int})  # type: ignore[operator]


def schema_of(hint: Any) -> Any:
    return resolve_type_hint(hint)  # type: ignore[no-untyped-call]


@cache
def _serializer(shape: type) -> type[serializers.Serializer]:
    """drf-spectacular reads only serializers."""
    assert issubclass(shape, Input)
    fields = shape.fields
    members = {
        "__doc__": inspect.getdoc(shape),
        "get_fields": lambda self: {name: copy.copy(field) for name, field in fields.items()},
    }
    return type(shape.__name__, (serializers.Serializer,), members)


def _for_openapi(part: object) -> object:
    return _serializer(part) if isinstance(part, type) else part
