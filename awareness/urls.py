from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import include, path

from awareness.api import base as api
from awareness.dashboard import pages

urlpatterns = [
    path("", include("awareness.api.urls")),
    path("", include("awareness.mcp.urls")),
    path("", include("awareness.supermemory.urls")),
    path("", include("awareness.dashboard.urls")),
    path("admin/", admin.site.urls),
]


def not_found(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    accepts_pages = "text/html" in request.headers.get("Accept", "")
    for_a_person = accepts_pages and not request.path.startswith(("/api/", "/k/", "/mcp"))
    return pages.not_found(request) if for_a_person else api.not_found(request)


handler400 = api.bad_request
handler404 = not_found
handler500 = api.server_error
