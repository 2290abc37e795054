"""What every request passes through: a trace id, a check of its Host, and JSON for outages."""

import logging
import time
from collections.abc import Callable
from http import HTTPMethod

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from psycopg.errors import DiskFull, LockNotAvailable, ReadOnlySqlTransaction
from redis import RedisError

from awareness.core import metrics, tracing
from awareness.core.errors import Forbidden, Refusal, Unavailable
from awareness.core.tracing import Trace

logger = logging.getLogger(__name__)
access_log = logging.getLogger("awareness.requests")

# Load balancers and Prometheus ask each process for these, by its address.
PROBES = ("/healthz", "/readyz", "/metrics")


def refusal_response(refusal: Refusal) -> JsonResponse:
    return JsonResponse(refusal.body(), status=refusal.status, headers=refusal.headers())


def report(trace: Trace, method: str, status: int) -> None:
    """Count and log a request's first answer. A held client's view gives many."""
    if trace.is_answered:
        return
    trace.is_answered = True
    seconds = time.monotonic() - trace.began
    method = method if method in HTTPMethod.__members__ else "OTHER"
    metrics.REQUESTS.labels(trace.route, method, status).inc()
    metrics.DURATION.labels(trace.route).observe(seconds)
    facts = {"method": method, "status": status, "ms": round(1000 * seconds, 1)}
    level = logging.DEBUG if trace.route in PROBES else logging.INFO
    access_log.log(level, "Answered.", extra={"facts": facts})


class EdgeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        trace = request.META.get("asgi.scope", {}).get(tracing.SCOPE_KEY)
        trace = trace or Trace.begin(request.META.get("HTTP_X_TRACE_ID", ""))
        tracing.current.set(trace)
        # Only a proxy can know that a client came by plain HTTP, and not every proxy says.
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        refusal = _foreign_request(request)
        response = refusal_response(refusal) if refusal else self.get_response(request)
        response["X-Trace-Id"] = trace.id
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        if not trace.is_blocked:
            report(trace, request.method or "", response.status_code)
        return response

    def process_view(self, request: HttpRequest, *view: object) -> None:
        note_route(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return explained(error)


def note_route(request: HttpRequest) -> None:
    if (trace := tracing.current.get()) and request.resolver_match:
        trace.route = f"/{request.resolver_match.route}"


def explained(error: Exception) -> HttpResponse | None:
    refusal = refusal_for(error)
    return refusal_response(refusal) if refusal else None


def refusal_for(error: Exception) -> Refusal | None:
    """The answer to a refusal or an outage. Any other error is a fault of the server's."""
    cause, trace = error.__cause__ or error, tracing.current.get()
    if isinstance(cause, LockNotAvailable) and trace and trace.patience and trace.locks:
        trace.is_blocked = True
        error = Unavailable("Another write holds a lock that this one needs.", retry_after=2)
    elif isinstance(cause, DiskFull | ReadOnlySqlTransaction):
        logger.error("Postgres cannot write: %s", type(cause).__name__)
        error = Unavailable(
            "The database has no room left, or is read-only. Ask whoever runs this server.",
            retry_after=30,
        )
    elif isinstance(error, OperationalError | InterfaceError | RedisError):
        logger.warning("A backing service failed: %s", type(cause).__name__)
        error = Unavailable("The service is briefly unavailable. Try again.", retry_after=2)
    return error if isinstance(error, Refusal) else None


def _foreign_request(request: HttpRequest) -> Refusal | None:
    if request.path in PROBES and not settings.LOCAL_PROJECT:
        return None
    try:
        host = request.get_host()
    except DisallowedHost:
        hint = "use localhost" if settings.LOCAL_PROJECT else "set AWARENESS_PUBLIC_URL"
        return Forbidden(f"Host: this server does not answer under that name; {hint}.")
    # With no key to ask for, this is all that keeps a web page out of the memory.
    if settings.LOCAL_PROJECT and request.META.get("HTTP_ORIGIN") not in (None, f"http://{host}"):
        return Forbidden("Origin: local mode does not answer other sites' pages.")
    return None
