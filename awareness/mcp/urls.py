from django.urls import path

from awareness.mcp.endpoint import endpoint

urlpatterns = [
    path("mcp", endpoint),
    path("k/<token>/localhost/mcp", endpoint),
]
