"""The way from Django's handler to a view that programs call."""

from collections.abc import Callable
from functools import lru_cache, partial

from django.http import HttpRequest, HttpResponse
from django.template.response import SimpleTemplateResponse
from django.urls import ResolverMatch, resolve

from awareness.core import lock_waits
from awareness.core.middleware import explained, note_route
from awareness.mcp import endpoint as mcp
from awareness.serving import retries

# These routes know their caller by a key, and use no cookie.
FOR_PROGRAMS = ("/api/v1/", "/mcp", "/k/", "/v3/", "/v4/", "/ns/")

# A program asks for the same few paths again and again.
_resolve_short = lru_cache(maxsize=2048)(resolve)


class ProgramsMiddleware:
    """Call a program's view directly. The middleware after this one is for people's pages."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        path = request.path_info
        if not path.startswith(FOR_PROGRAMS):
            return self.get_response(request)
        match = request.resolver_match = _resolve_short(path) if len(path) < 200 else resolve(path)
        note_route(request)
        if match.func is mcp.endpoint and request.body.lstrip().startswith(b"["):
            # The first calls of an MCP batch may have had their effect when a later one is blocked.
            lock_waits.cannot_start_over()
        try:
            return retries.answer_once(request, match, partial(_call_view, request, match))
        except Exception as error:
            if response := explained(error):
                return response
            raise


def _call_view(request: HttpRequest, match: ResolverMatch) -> HttpResponse:
    response: HttpResponse = match.func(request, *match.args, **match.kwargs)
    return response.render() if isinstance(response, SimpleTemplateResponse) else response
