"""Probes for clients and for operators."""

from django.http import HttpRequest, JsonResponse

from awareness.accounts.authentication import authenticate
from memories.health import check_health


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def alive_for_token(request: HttpRequest, token: str) -> JsonResponse:
    authenticate(token, from_url=True)
    return alive(request)


def ready(request: HttpRequest) -> JsonResponse:
    """Only Postgres is needed to serve. Without any other part, service is degraded."""
    health = check_health()
    parts = vars(health)
    status = "ok" if all(parts.values()) else "degraded" if health.database else "unavailable"
    return JsonResponse({"status": status, **parts}, status=200 if health.database else 503)
