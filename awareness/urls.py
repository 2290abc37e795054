from django.urls import include, path

urlpatterns = [
    path("", include("awareness.api.urls")),
    path("", include("awareness.mcp.urls")),
    path("", include("awareness.dashboard.urls")),
]

handler400 = "awareness.api.base.bad_request"
handler404 = "awareness.api.base.not_found"
handler500 = "awareness.api.base.server_error"
