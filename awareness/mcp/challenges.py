"""Tell a client that is refused how it can sign in, or ask for more (RFC 6750 and RFC 9728)."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from awareness.accounts.oauth import resources, tokens
from awareness.core.errors import InsufficientScope, Unauthenticated
from awareness.core.middleware import refusal_response
from awareness.protocol.requests import bearer_key

View = Callable[..., HttpResponse]


def challenging(view: View) -> View:
    @wraps(view)
    def serve(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, **kwargs)
        except (Unauthenticated, InsufficientScope) as refusal:
            # No sign-in mends a URL token, and local mode has none.
            if settings.LOCAL_PROJECT or "token" in kwargs:
                raise
            response = refusal_response(refusal)
            response["WWW-Authenticate"] = _challenge(request, refusal.status)
            return response

    return serve


def _challenge(request: HttpRequest, status: int) -> str:
    origin = resources.origin_for(request.get_host())
    parts = {
        "resource_metadata": origin + resources.METADATA_PATH + request.path_info,
        # Both, so that the person has the choice.
        "scope": f"{tokens.READ} {tokens.WRITE}",
    }
    if bearer_key(request):
        parts["error"] = "invalid_token" if status == 401 else "insufficient_scope"
    return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parts.items())
