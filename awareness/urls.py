from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from awareness.api import base as api
from awareness.dashboard import refusals
from awareness.dashboard.replies import by_script

urlpatterns = [
    path("", include("awareness.api.urls")),
    path("", include("awareness.api.oauth")),
    path("", include("awareness.mcp.urls")),
    path("", include("awareness.supermemory.urls")),
    path("", include("awareness.dashboard.urls")),
    path("admin/", admin.site.urls),
]


def _is_for_a_person(request: HttpRequest) -> bool:
    accepts_pages = "text/html" in request.headers.get("Accept", "") or by_script(request)
    return accepts_pages and not request.path.startswith(("/api/", "/k/", "/mcp"))


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return refusals.not_found(request) if _is_for_a_person(request) else api.not_found(request)


def server_error(request: HttpRequest) -> HttpResponse:
    return (
        refusals.server_error(request) if _is_for_a_person(request) else api.server_error(request)
    )


handler400 = api.bad_request
handler404 = not_found
handler500 = server_error
