"""What every request passes through: a trace id, a check of its Host, and JSON for outages."""

import logging
import re
from collections.abc import Callable
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from redis import RedisError

from awareness.core import courtesy
from awareness.core.errors import Forbidden, Refusal, Unavailable

logger = logging.getLogger(__name__)

_TRACE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


def refusal_response(refusal: Refusal) -> JsonResponse:
    return JsonResponse(refusal.body(), status=refusal.status, headers=refusal.headers())


class EdgeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        refusal = _foreign_request(request)
        with courtesy.serving(int(request.META.get("CONTENT_LENGTH") or 0)):
            response = refusal_response(refusal) if refusal else self.get_response(request)
        given = request.META.get("HTTP_X_TRACE_ID", "")
        response["X-Trace-Id"] = given if _TRACE_ID.fullmatch(given) else uuid4().hex
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | InterfaceError | RedisError):
            logger.warning("A backing service failed: %s", type(error).__name__)
            error = Unavailable("The service is briefly unavailable. Try again.", retry_after=2)
        return refusal_response(error) if isinstance(error, Refusal) else None


def _foreign_request(request: HttpRequest) -> Refusal | None:
    try:
        host = request.get_host()
    except DisallowedHost:
        hint = "use localhost" if settings.LOCAL_PROJECT else "set AWARENESS_PUBLIC_URL"
        return Forbidden(f"Host: this server does not answer under that name; {hint}.")
    # With no key to ask for, this is all that keeps a web page out of the memory.
    if settings.LOCAL_PROJECT and request.META.get("HTTP_ORIGIN") not in (None, f"http://{host}"):
        return Forbidden("Origin: local mode does not answer other sites' pages.")
    return None
